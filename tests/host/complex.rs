//! Complex numbers, ranked by `|re| + |im|`.

use cuda_minmax_host::{DType, HasMagnitude, Vector};
use cuda_minmax_testkit::value::{Type, Value};
use fastrand::Rng;

use crate::backend::{Backend, Overrides};
use crate::emulated_and_on_gpu;

emulated_and_on_gpu!(random_vectors, the_contracts_examples);

/// `iamin` and `iamax`: apart, or in one pass.
fn find_indices(
    backend: &mut Backend,
    (name, (bytes, misalignment)): (&str, (&[u8], usize)),
    vector: Vector,
    one_pass: bool,
    overrides: Overrides,
) -> [u64; 2] {
    fn run<T: HasMagnitude>(
        backend: &mut Backend,
        bytes: &[u8],
        misalignment: usize,
        vector: Vector,
        one_pass: bool,
    ) -> [u64; 2] {
        let x = backend.upload(T::DTYPE, bytes, misalignment);
        let [mut least, mut greatest] = [(); 2].map(|()| backend.create_output(DType::U64, 1));
        if one_pass {
            backend.queue.iaminmax::<T>(&x, vector, &mut least, 0, &mut greatest, 0).unwrap();
        } else {
            backend.queue.iamin::<T>(&x, vector, &mut least, 0).unwrap();
            backend.queue.iamax::<T>(&x, vector, &mut greatest, 0).unwrap();
        }
        [least, greatest].map(|output| bytemuck::pod_read_unaligned(&output.download()))
    }
    backend.configure(overrides);
    (if name == "c32" { run::<[f32; 2]> } else { run::<[f64; 2]> })(
        backend,
        bytes,
        misalignment,
        vector,
        one_pass,
    )
}

/// The rounded sum. Those that overflow come after all others, in the order of their halves' sums.
fn rank(part: Type, [re, im]: [Value; 2]) -> (u8, f64) {
    let (Value::Float(re), Value::Float(im)) = (re, im) else { unreachable!() };
    let add =
        |a: f64, b: f64| if part == Type::F32 { f64::from(a as f32 + b as f32) } else { a + b };
    let sum = add(re.abs(), im.abs());
    if sum.is_infinite() { (1, add(re.abs() / 2.0, im.abs() / 2.0)) } else { (0, sum) }
}

fn random_vectors(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(30);
    for (name, part) in [("c32", Type::F32), ("c64", Type::F64)].repeat(150) {
        let n =
            if rng.bool() { rng.usize(1..70) } else { rng.usize(1..backend.effort(1500, 50_000)) };
        let vector = Vector { n, offset: rng.usize(..3), stride: rng.usize(1..4) };
        let mut bits = part.sample(rng, 2 * (vector.offset + (n - 1) * vector.stride + 1));
        if rng.u32(..4) == 0 {
            // Finite, and so large that most sums overflow.
            let infinity = part.bits_of(f64::INFINITY);
            bits.fill_with(|| infinity - rng.u64(1..3 << infinity.trailing_zeros()));
        }
        let (bytes, shift) = (part.bytes(bits), rng.usize(..2) * part.size());
        let parts = part.read_all(&bytes);
        let ranks: Vec<_> = parts.as_chunks().0[vector.offset..]
            .iter()
            .step_by(vector.stride)
            .map(|&z| rank(part, z))
            .collect();

        let expected = match ranks.iter().position(|rank| rank.1.is_nan()) {
            Some(first_nan) => [first_nan; 2],
            None => [
                (0..n).fold(0, |best, next| if ranks[next] < ranks[best] { next } else { best }),
                (0..n).fold(0, |best, next| if ranks[next] > ranks[best] { next } else { best }),
            ],
        };
        let found = find_indices(
            backend,
            (name, (&bytes, shift)),
            vector,
            rng.bool(),
            Overrides::random(rng, 2),
        );
        assert_eq!(found.map(|index| index as usize), expected, "{name}, {vector:?}");
    }
}

fn the_contracts_examples(backend: &mut Backend) {
    let mut both = |name, bytes: &[u8], vector| {
        find_indices(backend, (name, (bytes, 0)), vector, true, Overrides::default())
    };
    assert_eq!(both("c32", bytemuck::bytes_of(&[3.0f32, 3.0, 5.0, 0.0]), Vector::dense(2)), [1, 0]);
    assert_eq!(
        both("c32", bytemuck::bytes_of(&[2e38f32, 2e38, 3e38, 3e38]), Vector::dense(2)),
        [0, 1]
    );
    assert_eq!(
        both("c64", bytemuck::bytes_of(&[1.5e308, 1.5e308, 1e308, 1e308]), Vector::dense(2)),
        [1, 0]
    );

    let mut numbers = [[5.0f64, -5.0]; 127];
    (numbers[2 * 17], numbers[2 * 63]) = ([0.0, 1.0], [-9.0, 9.0]);
    (numbers[1], numbers[3]) = ([0.0; 2], [99.0; 2]);
    assert_eq!(
        both("c64", bytemuck::bytes_of(&numbers), Vector { n: 64, offset: 0, stride: 2 }),
        [17, 63]
    );
}
