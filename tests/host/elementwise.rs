//! Clamp with every kind of bound and every alignment.

use cuda_minmax_host::{AnyScalar, Bound, Nan};
use cuda_minmax_testkit::oracle::Rule;
use cuda_minmax_testkit::value::{ELEMENTS, Type, Value};
use fastrand::Rng;

use crate::backend::{Backend, Overrides, UNTOUCHED, parse_dtype};
use crate::emulated_and_on_gpu;

emulated_and_on_gpu!(every_short_length_and_some_long, the_contracts_examples);

/// An array's bytes, and by how many bytes it is out of alignment.
type Array<'a> = (&'a [u8], usize);

#[derive(Clone, Copy, Debug)]
enum TestBound<'a> {
    None,
    Value(&'a [u8]),
    OnDevice(&'a [u8]),
    Each(Array<'a>),
}

/// In place if `output_misalignment` is `None`.
fn run_clamp(
    backend: &mut Backend,
    (name, (bytes, misalignment)): (&str, Array),
    bounds: [TestBound; 2],
    nan: Nan,
    output_misalignment: Option<usize>,
    overrides: Overrides,
) -> Vec<u8> {
    let dtype = parse_dtype(name);
    let input = output_misalignment.map(|_| backend.upload(dtype, bytes, misalignment));
    let mut output = match output_misalignment {
        Some(misalignment) => {
            backend.upload_guarded(dtype, &vec![UNTOUCHED; bytes.len()], misalignment)
        }
        None => backend.upload_guarded(dtype, bytes, misalignment),
    };
    let arrays = bounds.map(|bound| match bound {
        TestBound::Each((bytes, misalignment)) => backend.upload(dtype, bytes, misalignment),
        TestBound::OnDevice(bytes) => backend.upload(dtype, bytes, dtype.size()),
        TestBound::None | TestBound::Value(_) => backend.create_output(dtype, 0),
    });
    let [lo, hi] = [0, 1].map(|side| match bounds[side] {
        TestBound::None => Bound::None,
        TestBound::Value(bytes) => Bound::Value(AnyScalar {
            dtype,
            bits: bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)),
        }),
        TestBound::OnDevice(_) => Bound::OnDevice(&arrays[side]),
        TestBound::Each(_) => Bound::Each(&arrays[side]),
    });
    let queue = backend.configure(overrides);
    match (&input, nan) {
        (Some(input), Nan::Propagate) => queue.clamp::<AnyScalar>(input, lo, hi, &mut output),
        (Some(input), Nan::Ignore) => queue.clamp_number::<AnyScalar>(input, lo, hi, &mut output),
        (None, Nan::Propagate) => queue.clamp_in_place::<AnyScalar>(&mut output, lo, hi),
        (None, Nan::Ignore) => queue.clamp_number_in_place::<AnyScalar>(&mut output, lo, hi),
    }
    .unwrap();
    output.download()
}

fn every_short_length_and_some_long(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(20);
    for (name, round) in
        ELEMENTS.into_iter().flat_map(|name| (0..140).map(move |round| (name, round)))
    {
        let (ty, len) = (
            Type::named(name),
            if round < 100 { round } else { rng.usize(..backend.effort(5000, 100_000)) },
        );
        let misalignment = |rng: &mut Rng| if rng.bool() { 0 } else { rng.usize(..16) * ty.size() };
        let [input, lo, hi] = [len, len + 1, len + 1].map(|count| ty.bytes(ty.sample(rng, count)));
        let bounds = [&lo, &hi].map(|bytes| match rng.u32(..4) {
            0 => TestBound::None,
            1 => TestBound::Value(&bytes[..ty.size()]),
            2 => TestBound::OnDevice(&bytes[..ty.size()]),
            _ => TestBound::Each((&bytes[ty.size()..], misalignment(rng))),
        });
        let nan = if rng.bool() { Nan::Propagate } else { Nan::Ignore };
        let (shift, output_shift) = (misalignment(rng), rng.bool().then(|| misalignment(rng)));
        let output = run_clamp(
            backend,
            (name, (&input, shift)),
            bounds,
            nan,
            output_shift,
            Overrides::random(rng, 1),
        );

        assert_eq!(output.len(), input.len());
        for (index, (mut x, found)) in
            ty.read_all(&input).into_iter().zip(ty.read_all(&output)).enumerate()
        {
            for (greatest, bound) in [true, false].into_iter().zip(bounds) {
                let bound = match bound {
                    TestBound::None => x,
                    TestBound::Value(bytes) | TestBound::OnDevice(bytes) => ty.read(bytes),
                    TestBound::Each((bytes, _)) => ty.read(&bytes[index * ty.size()..]),
                };
                x = Rule { greatest, nan_wins: nan == Nan::Propagate }.pick(x, bound);
            }
            assert_eq!(
                found, x,
                "element {index} of {len} {name}, {nan:?}, shifted by {shift} and {output_shift:?}"
            );
        }
    }
}

fn the_contracts_examples(backend: &mut Backend) {
    let mut clamp = |name: &str, input: &[u8], bounds: [TestBound; 2]| {
        let size = Type::named(name).size();
        Type::named(name).read_all(&run_clamp(
            backend,
            (name, (input, size)),
            bounds,
            Nan::Propagate,
            Some(0),
            Overrides::default(),
        ))
    };
    let bytes = |name: &str, numbers: &[f64]| {
        Type::named(name).bytes(numbers.iter().map(|&x| Type::named(name).bits_of(x)))
    };
    for name in ["f16", "bf16", "f32", "f64"] {
        let [zero, one] = [0.0, 1.0].map(|bound| bytes(name, &[bound]));
        let found = clamp(
            name,
            &bytes(name, &[f64::NAN, -3.0, 7.0]),
            [&zero, &one].map(|bound| TestBound::Value(bound)),
        );
        assert_eq!(found, [f64::NAN, 0.0, 1.0].map(Value::Float));
        let lows = bytes(name, &[0.0, f64::NAN]);
        let found = clamp(
            name,
            &bytes(name, &[0.5; 2]),
            [TestBound::Each((&lows, 0)), TestBound::Value(&one)],
        );
        assert_eq!(found, [0.5, f64::NAN].map(Value::Float));
    }
    for name in ELEMENTS {
        let [seven, two] = [7.0, 2.0].map(|bound| bytes(name, &[bound]));
        let digits = bytes(name, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]);
        assert_eq!(
            clamp(name, &digits, [&seven, &two].map(|bound| TestBound::Value(bound))),
            [Type::named(name).value(2.0); 10]
        );
    }
    let [odd, zero, most] = [(1 << 53) + 1, 0, i64::MAX].map(i64::to_le_bytes);
    assert_eq!(
        clamp("i64", &odd, [TestBound::Value(&zero), TestBound::Value(&most)]),
        [Value::Integer((1 << 53) + 1)]
    );
}
