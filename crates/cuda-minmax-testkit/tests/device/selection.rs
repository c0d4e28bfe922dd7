//! Sorting networks and top-k, against a stable sort.

use std::sync::LazyLock;

use cuda_minmax_probes::Kernel;
use cuda_minmax_probes::selection::{RECORDED, TOP_K, TOP_K_ITEMS};
use cuda_minmax_testkit::oracle::{self, RULES, Rule};
use cuda_minmax_testkit::runner::Runner;
use cuda_minmax_testkit::stable_sort::{get_identity, sort_best_first};
use cuda_minmax_testkit::value::{Type, Value};
use fastrand::Rng;

static GPUS: LazyLock<Vec<Runner>> = LazyLock::new(|| Runner::gpus("selection"));

crate::emulated_and_on_gpu!(
    &super::GPUS =>
    networks_sort_and_find_medians,
    sorting_with_indices_is_stable,
    top_k_matches_a_stable_sort,
    top_k_passes_the_contract_cases
);

const THREAD_COUNT: usize = 128;
const PADDING: u32 = u32::MAX;

fn run_block(
    runner: &Runner,
    kernel: &Kernel,
    thread_count: usize,
    buffers: [&mut [u8]; 2],
    numbers: [u32; 4],
) {
    let shape = ([1; 3], [thread_count as u32, 1, 1]);
    // SAFETY: each caller sizes both buffers for `thread_count` threads of `kernel`.
    unsafe { runner.run(kernel, shape, &mut { buffers }, numbers) };
}

/// The kernels named `{prefix}__{type}`, each with its lane type and lane count.
fn find_kernels(prefix: &str) -> Vec<(&'static Kernel, Type, usize)> {
    let parse = |kernel: &'static Kernel| {
        let (ty, lane_count) =
            Type::with_lanes(kernel.name.strip_prefix(prefix)?.strip_prefix("__")?);
        Some((kernel, ty, lane_count))
    };
    let kernels: Vec<_> =
        RECORDED.iter().chain(TOP_K).copied().flatten().filter_map(parse).collect();
    assert!(!kernels.is_empty(), "no kernel is named {prefix}");
    kernels
}

fn check_network<const N: usize>(runner: &Runner, function: &str) {
    let rng = &mut Rng::with_seed(N as u64);
    for (kernel, ty, lane_count) in find_kernels(&format!("{function}{N}")) {
        let mut bytes = ty.bytes((0..THREAD_COUNT).flat_map(|_| ty.sample(rng, N * lane_count)));
        let inputs = ty.read_all(&bytes);
        run_block(runner, kernel, THREAD_COUNT, [&mut bytes, &mut [0]], [0; 4]);
        let outputs = ty.read_all(&bytes);
        for (thread, lane) in
            (0..THREAD_COUNT).flat_map(|thread| (0..lane_count).map(move |lane| (thread, lane)))
        {
            let [input, output]: [[Value; N]; 2] = [&inputs, &outputs].map(|values| {
                std::array::from_fn(|item| values[(thread * N + item) * lane_count + lane])
            });
            let sorted = oracle::sorted(input);
            if function == "sort" {
                assert_eq!(output, sorted, "{} of {input:?} on {runner}", kernel.name);
            } else {
                let has_nan = sorted[N - 1] == Value::Float(f64::NAN);
                let expected = sorted[if has_nan { N - 1 } else { N / 2 }];
                assert_eq!(output[0], expected, "{} of {input:?} on {runner}", kernel.name);
            }
        }
    }
}

fn networks_sort_and_find_medians(runner: &Runner) {
    check_network::<8>(runner, "sort");
    check_network::<32>(runner, "sort");
    check_network::<9>(runner, "median");
    check_network::<25>(runner, "median");
}

#[test]
fn short_and_padded_arrays_sort() {
    assert_eq!(cuda_minmax::sort([0i32; 0]), [0i32; 0]);
    assert_eq!(cuda_minmax::sort([7]), [7]);
    assert_eq!(cuda_minmax::sort([5, i32::MAX, 3]), [3, 5, i32::MAX]);
    assert_eq!(cuda_minmax::median([[3u8, 1], [2, 9], [1, 5]]), [2, 5]);
}

/// `count` distinct indices in random order, which differ in their low 16 bits and use the top bit
/// of a `u16` and of a `u32`.
fn create_indices(rng: &mut Rng, count: usize) -> Vec<u32> {
    let mut indices: Vec<_> =
        (0..count as u32).map(|index| index | rng.u32(..) & 0x8000_8000).collect();
    rng.shuffle(&mut indices);
    indices
}

fn sorting_with_indices_is_stable(runner: &Runner) {
    let rng = &mut Rng::with_seed(1);
    for (kernel, ty, _) in find_kernels("sort_with_indices8") {
        let mut bytes = ty.bytes((0..THREAD_COUNT).flat_map(|_| ty.sample(rng, 8)));
        let mut indices: Vec<_> =
            create_indices(rng, 8 * THREAD_COUNT).iter().map(|&index| index as u16).collect();
        let read_entries = |bytes: &[u8], indices: &[u16]| -> Vec<_> {
            ty.read_all(bytes)
                .into_iter()
                .zip(indices.iter().map(|&index| u64::from(index)))
                .collect()
        };
        let inputs = read_entries(&bytes, &indices);
        run_block(
            runner,
            kernel,
            THREAD_COUNT,
            [&mut bytes, bytemuck::cast_slice_mut(&mut indices)],
            [0; 4],
        );
        for (input, output) in inputs.chunks(8).zip(read_entries(&bytes, &indices).chunks(8)) {
            let expected =
                sort_best_first(Rule { greatest: false, nan_wins: false }, input.to_vec());
            assert_eq!(output, expected, "{} on {runner}", kernel.name);
        }
    }
}

/// Each thread's result, from `TOP_K_ITEMS` values and indices for each thread.
fn run_top_k(
    runner: &Runner,
    (kernel, ty): (&Kernel, Type),
    bits: &[u64],
    indices: &[u32],
    k: usize,
    is_block: bool,
) -> Vec<(Value, u64)> {
    let (mut bytes, mut indices) = (ty.bytes(bits.to_vec()), indices.to_vec());
    let buffers = [&mut *bytes, bytemuck::cast_slice_mut(&mut indices)];
    run_block(runner, kernel, bits.len() / TOP_K_ITEMS, buffers, [k as u32, is_block.into(), 0, 0]);
    ty.read_all(&bytes)
        .into_iter()
        .zip(indices.into_iter().map(u64::from))
        .step_by(TOP_K_ITEMS)
        .collect()
}

fn top_k_matches_a_stable_sort(runner: &Runner) {
    let rng = &mut Rng::with_seed(2);
    for (operator, rule) in RULES {
        for (kernel, ty, _) in find_kernels(&format!("top_k__{operator}")) {
            for is_block in [false, false, false, true, true] {
                let (thread_count, k) = (rng.usize(1..=80), rng.usize(..=40));
                let bits = ty.sample(rng, thread_count * TOP_K_ITEMS);
                let mut indices = create_indices(rng, bits.len());
                let padding_density = [0.0, 0.3, 0.95][rng.usize(..3)];
                indices
                    .iter_mut()
                    .filter(|_| rng.f32() < padding_density)
                    .for_each(|index| *index = PADDING);

                let (group_size, no_index) =
                    if is_block { (thread_count, PADDING) } else { (32, 0xffff) };
                let entries: Vec<_> = (bits.iter().zip(&indices))
                    .map(|(&bits, &index)| (ty.of_bits(bits), u64::from(index & no_index)))
                    .collect();
                let padding = (get_identity(rule, ty), u64::from(no_index));
                let expected = entries.chunks(group_size * TOP_K_ITEMS).flat_map(|group| {
                    let mut ranks = sort_best_first(
                        rule,
                        group.iter().copied().filter(|entry| entry.1 != padding.1),
                    );
                    ranks.truncate(k);
                    ranks.resize(group.len() / TOP_K_ITEMS, padding);
                    ranks
                });
                assert_eq!(
                    run_top_k(runner, (kernel, ty), &bits, &indices, k, is_block),
                    expected.collect::<Vec<_>>(),
                    "{}, k = {k}, is_block = {is_block}, on {runner}",
                    kernel.name
                );
            }
        }
    }
}

fn top_k_passes_the_contract_cases(runner: &Runner) {
    let mut one_finite = vec![f64::NEG_INFINITY; 777];
    one_finite[40] = 2.0;
    let cases: [(&str, &[f64], &[u64]); 5] = [
        ("maximum", &[6.0, 4.0, 6.0, 4.0, 1.0], &[0, 2, 1]),
        ("maximum", &[f64::NAN; 96], &[0, 1, 2, 3, 4, 5]),
        ("maximum", &one_finite, &[40, 0, 1]),
        ("maximum", &[-4.0, -f64::NAN, 9.0], &[1]),
        ("max", &[-4.0, -f64::NAN, 9.0], &[2]),
    ];
    for (operator, values, expected) in cases {
        let kernels = find_kernels(&format!("top_k__{operator}"));
        for (kernel, ty, _) in kernels.into_iter().filter(|(_, ty, _)| ty.is_float()) {
            for is_block in [false, true] {
                // The padding holds the value that would win.
                let length = values.len().next_multiple_of(32 * TOP_K_ITEMS);
                let (bits, indices): (Vec<_>, Vec<_>) = (0..length)
                    .map(|index| {
                        values
                            .get(index)
                            .map_or((f64::INFINITY, PADDING), |&value| (value, index as u32))
                    })
                    .map(|(value, index)| (ty.bits_of(value), index))
                    .unzip();
                let ranks =
                    run_top_k(runner, (kernel, ty), &bits, &indices, expected.len(), is_block);
                let found: Vec<_> = ranks[..expected.len()].iter().map(|rank| rank.1).collect();
                assert_eq!(found, expected, "{}, is_block = {is_block}, on {runner}", kernel.name);
            }
        }
    }
}
