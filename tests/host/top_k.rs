//! Top-k against a stable sort.

use cuda_minmax_host::testing::{self, TopKStrategy as Strategy, take_last_plan};
use cuda_minmax_host::*;
use cuda_minmax_testkit::stable_sort::{get_identity, sort_best_first};
use cuda_minmax_testkit::value::{ELEMENTS, Type};
use fastrand::Rng;

use crate::backend::*;
use crate::emulated_and_on_gpu;
use crate::test_outputs::*;
use crate::test_view::{TestView, pick_log_uniform};

emulated_and_on_gpu!(
    the_contract_cases_pass_with_every_strategy,
    lists_that_overflow_stay_exact,
    random_short_rows,
    random_trees,
    random_radix_selections,
    random_calls_with_the_default_plan,
    a_long_list_is_merged_in_several_passes,
    a_bad_row_length_is_reported,
);

const STRATEGIES: [Strategy; 6] = [
    Strategy::ShortRows,
    Strategy::TreeInBlock,
    Strategy::TreeWithOneLevel,
    Strategy::TreeWithTwoLevels,
    Strategy::Radix,
    Strategy::WideRadix,
];

/// A call. The axis is the last of `view`.
#[derive(Clone, Debug)]
struct Case {
    type_name: &'static str,
    view: TestView,
    k: usize,
    nan: Nan,
    outputs: OutputSelection,
    row_lengths: Option<Vec<usize>>,
    length_type: DType,
    strategy: Option<Strategy>,
    tuning: Tuning,
}

impl Case {
    /// The largest `k` of one contiguous row.
    fn new(type_name: &'static str, length: usize, k: usize, strategy: Strategy) -> Self {
        Self {
            type_name,
            view: TestView::dense(&[length]),
            k,
            nan: Nan::Propagate,
            outputs: OutputSelection::new([false, true], [false, true]),
            row_lengths: None,
            length_type: DType::U32,
            strategy: Some(strategy),
            tuning: Tuning::default(),
        }
    }

    /// Rows of up to `max_length`, in up to three axes that may be transposed, padded or broadcast.
    fn random(
        rng: &mut Rng,
        max_length: usize,
        max_k: usize,
        max_row_count: usize,
        strategy: Option<Strategy>,
    ) -> Self {
        let length = pick_log_uniform(rng, max_length).max(pick_log_uniform(rng, max_length));
        let outer = pick_log_uniform(rng, max_row_count);
        let shape = [outer, pick_log_uniform(rng, max_row_count / outer), length];
        let pick_length = |rng: &mut Rng| {
            [0, length, rng.usize(..=length), pick_log_uniform(rng, length)][rng.usize(..4)]
        };
        let Overrides { threads, blocks, .. } = Overrides::random(rng, 1);
        Self {
            type_name: ELEMENTS[rng.usize(..ELEMENTS.len())],
            view: TestView::random_mostly_dense(rng, &shape),
            k: if rng.u32(..8) == 0 {
                length.min(max_k)
            } else {
                pick_log_uniform(rng, length.min(max_k))
            },
            nan: if rng.bool() { Nan::Propagate } else { Nan::Ignore },
            outputs: OutputSelection::random(rng),
            length_type: pick_index_type(rng),
            row_lengths: (rng.u32(..4) == 0)
                .then(|| (0..shape[0] * shape[1]).map(|_| pick_length(rng)).collect()),
            tuning: Tuning { threads, blocks },
            strategy,
        }
    }

    /// Makes the call on the elements `bits`, checks every output and the strategy, and returns the
    /// indices of the last output.
    fn check(&self, backend: &mut Backend, bits: &[u64]) -> Vec<u64> {
        let _context = PrintOnPanic(self);
        let (ty, dtype) = (Type::named(self.type_name), parse_dtype(self.type_name));
        let (view, axis) = (&self.view, self.view.shape.len() - 1);
        let row_offsets = view.list_offsets(|other| other != axis);
        let input = backend.upload(dtype, &ty.bytes(bits.to_vec()), 0);
        let lengths = self.row_lengths.as_ref().map(|lengths| {
            let bytes = get_type(self.length_type).bytes(lengths.iter().map(|&it| it as u64));
            backend.upload(self.length_type, &bytes, 0)
        });
        let mut arrays = self.outputs.allocate(backend, dtype, row_offsets.len() * self.k);

        let (reduction, outputs) = (view.to_reduction(&[axis]).nan(self.nan), arrays.as_outputs());
        let Tuning { threads, blocks } = self.tuning;
        let queue = backend.configure(Overrides {
            threads,
            blocks,
            strategy: self.strategy.map(|strategy| strategy as u8),
        });
        match &lengths {
            None => queue.top_k(&input, reduction, self.k, outputs),
            Some(lengths) => queue
                .top_k_with_lengths::<_, AnyScalar>(&input, reduction, lengths, self.k, outputs),
        }
        .unwrap();
        if let Some(expected) = self.strategy {
            assert_eq!(identify_strategy(&take_last_plan()), expected);
        }
        queue.synchronize().unwrap();

        let entries = arrays.assert_matches(self.nan, |Side { rule, .. }| {
            let ranks = row_offsets.iter().enumerate().flat_map(|(row, row_offset)| {
                let length =
                    self.row_lengths.as_ref().map_or(view.shape[axis], |lengths| lengths[row]);
                let read_entry = |index| {
                    let bits = bits[view.offset + row_offset + index * view.strides[axis]];
                    (ty.of_bits(bits), index as u64)
                };
                let mut ranks = sort_best_first(rule, (0..length).map(read_entry));
                ranks.resize(self.k, (get_identity(rule, ty), MISSING_INDEX));
                ranks
            });
            ranks.collect()
        });
        entries.into_iter().map(|(_, index)| index).collect()
    }
}

/// The strategy of the first side of `plan`.
pub fn identify_strategy(plan: &testing::Plan) -> Strategy {
    let stages = Vec::from_iter(
        plan.launches.iter().map(|launch| launch.kernel.name.split("__").nth(1).unwrap()),
    );
    match stages[..] {
        ["Descend", ..] => Strategy::TreeInBlock,
        ["GroupMaxima", "Descend", ..] => Strategy::TreeWithOneLevel,
        ["GroupMaxima", "GroupMaxima", "Descend", ..] => Strategy::TreeWithTwoLevels,
        ["RadixSelect", ..] => Strategy::Radix,
        ["WideRadixSelect", ..] => Strategy::WideRadix,
        [first, ..] if first.starts_with("ShortRows") => Strategy::ShortRows,
        _ => panic!("no strategy launches {stages:?}"),
    }
}

const PATTERN_COUNT: usize = 7;

/// Data that defeat a threshold or a histogram, by their `pattern` below [`PATTERN_COUNT`].
fn create_pattern(rng: &mut Rng, ty: Type, count: usize, pattern: usize) -> Vec<u64> {
    let outlier_index = rng.usize(..count);
    let create_value = |index: usize| match pattern {
        0 => 1.0 + 0.01 * rng.f64(),
        1 => 1.0,
        2 => index as f64,
        3 => -(index as f64),
        4 if rng.u32(..100) == 0 => rng.f64(),
        4 => f64::NEG_INFINITY,
        5 if index == outlier_index => 1e30,
        5 => 1.0 + 0.01 * rng.f64(),
        _ => 100.0 * (rng.f64() + rng.f64() - 1.0),
    };
    (0..count).map(create_value).map(|value| ty.bits_of(value)).collect()
}

fn check_random_cases(
    backend: &mut Backend,
    seed: u64,
    count: usize,
    create_case: impl Fn(&mut Rng) -> Case,
) {
    let rng = &mut Rng::with_seed(seed);
    for _ in 0..count {
        let mut case = create_case(rng);
        let (ty, count) = (Type::named(case.type_name), case.view.count_buffer_elements());
        if case.strategy == Some(Strategy::Radix) && ty.size() == 8 {
            case.strategy = Some(Strategy::WideRadix);
        }
        let pattern = rng.usize(..2 * PATTERN_COUNT);
        let bits = if pattern < PATTERN_COUNT {
            create_pattern(rng, ty, count, pattern)
        } else {
            ty.sample(rng, count)
        };
        case.check(backend, &bits);
    }
}

fn random_short_rows(backend: &mut Backend) {
    check_random_cases(backend, 1, backend.effort(300, 3000), |rng| {
        let case = Case::random(rng, 1024, 32, 40, Some(Strategy::ShortRows));
        // Every width has a kernel for 256 elements, and only these have one for more.
        let type_name = ["bf16", "f16", "i16", "f32", "u32"][rng.usize(..5)];
        if case.view.shape[2] > 256 { Case { type_name, ..case } } else { case }
    });
}

fn random_trees(backend: &mut Backend) {
    let max_length = backend.effort(8000, 100_000);
    check_random_cases(backend, 2, backend.effort(200, 1000), |rng| {
        let strategy = STRATEGIES[rng.usize(1..4)];
        Case::random(rng, max_length, 3000, 3, Some(strategy))
    });
}

fn random_radix_selections(backend: &mut Backend) {
    let max_length = backend.effort(20_000, 200_000);
    check_random_cases(backend, 3, backend.effort(40, 400), |rng| {
        let strategy = STRATEGIES[rng.usize(4..6)];
        Case::random(rng, max_length, max_length, 2, Some(strategy))
    });
}

fn random_calls_with_the_default_plan(backend: &mut Backend) {
    let (max_length, max_row_count) = (backend.effort(40_000, 1_000_000), backend.effort(30, 3000));
    check_random_cases(backend, 4, backend.effort(40, 150), |rng| {
        let max_row_count = pick_log_uniform(rng, max_row_count);
        Case::random(rng, max_length / max_row_count, max_length, max_row_count, None)
    });
}

fn the_contract_cases_pass_with_every_strategy(backend: &mut Backend) {
    let mut one_finite = vec![f64::NEG_INFINITY; 777];
    one_finite[40] = 2.0;
    let cases: [(&[f64], Nan, &[u64]); 6] = [
        (&[6.0, 4.0, 6.0, 4.0, 1.0], Nan::Propagate, &[0, 2, 1]),
        (&[f64::NAN; 96], Nan::Propagate, &[0, 1, 2, 3, 4, 5]),
        (&one_finite, Nan::Propagate, &[40, 0, 1]),
        (&[-4.0, -f64::NAN, 9.0], Nan::Propagate, &[1]),
        (&[-4.0, -f64::NAN, 9.0], Nan::Ignore, &[2]),
        (&[-0.0, 0.0, -1.0, -0.0], Nan::Ignore, &[0, 1, 3]),
    ];
    for (values, nan, expected) in cases {
        for (strategy, type_name) in STRATEGIES
            .into_iter()
            .flat_map(|strategy| ["f16", "bf16", "f32", "f64"].map(|name| (strategy, name)))
        {
            let is_too_long = strategy == Strategy::ShortRows && values.len() > 256;
            if type_name == "f64" && (strategy == Strategy::Radix || is_too_long) {
                continue;
            }
            let bits =
                Vec::from_iter(values.iter().map(|&value| Type::named(type_name).bits_of(value)));
            let case = Case { nan, ..Case::new(type_name, values.len(), expected.len(), strategy) };
            assert_eq!(case.check(backend, &bits), expected, "{case:?}");
        }
    }
}

fn lists_that_overflow_stay_exact(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(5);
    for (strategy, pattern) in STRATEGIES[1..5]
        .iter()
        .flat_map(|&strategy| (0..PATTERN_COUNT).map(move |pattern| (strategy, pattern)))
    {
        for type_name in ["bf16", "f32"] {
            let bits = create_pattern(rng, Type::named(type_name), 20_001, pattern);
            Case::new(type_name, bits.len(), 1024, strategy).check(backend, &bits);
        }
    }
}

fn a_long_list_is_merged_in_several_passes(backend: &mut Backend) {
    let bits =
        create_pattern(&mut Rng::with_seed(6), Type::F32, backend.effort(25_000, 3_000_000), 6);
    for k in [bits.len(), bits.len() * 3 / 4] {
        Case { strategy: None, ..Case::new("f32", bits.len(), k, Strategy::Radix) }
            .check(backend, &bits);
        let plan = take_last_plan();
        assert!(
            plan.launches.iter().filter(|launch| launch.kernel.name.contains("MergeSort")).count()
                >= 4
        );
    }
}

fn a_bad_row_length_is_reported(backend: &mut Backend) {
    let input = backend.upload(DType::I32, bytemuck::cast_slice(&[1, 2, 3, 4, 5, 6]), 0);
    let bad_lengths =
        [(DType::I32, -1), (DType::U32, 4), (DType::I64, i64::MIN.into()), (DType::U64, 1 << 32)];
    for (strategy, (dtype, value)) in
        STRATEGIES.into_iter().flat_map(|strategy| bad_lengths.map(|length| (strategy, length)))
    {
        let lengths =
            backend.upload(dtype, &Type::Unsigned(dtype.size()).bytes([1, value as u64]), 0);
        let mut indices = backend.create_output(DType::I32, 4);
        let queue =
            backend.configure(Overrides { strategy: Some(strategy as u8), ..Overrides::default() });
        let outputs = Outputs::<i32, _>::new().argmax::<i32>(&mut indices);
        queue
            .top_k_with_lengths::<_, AnyScalar>(&input, Reduction::rows(2, 3), &lengths, 2, outputs)
            .unwrap();
        assert_eq!(identify_strategy(&take_last_plan()), strategy);
        assert_eq!(
            queue.synchronize(),
            Err(Error::BadDeviceData { kind: BadData::RowLength, position: 1, value })
        );
        assert_eq!(queue.synchronize(), Ok(()));
        assert_eq!(indices.download(), bytemuck::bytes_of(&[0, -1, -1, -1]));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn older_builds_match_a_stable_sort() {
    std::thread::scope(|scope| {
        for build in [75, 80] {
            scope.spawn(move || {
                let backend = &mut Backend::gpu();
                assert_eq!(testing::select_build(&mut backend.queue, build), Ok(build));
                check_random_cases(backend, build.into(), 600, |rng| {
                    let strategy = STRATEGIES[rng.usize(..STRATEGIES.len())];
                    let (max_length, max_k) =
                        if strategy == Strategy::ShortRows { (256, 32) } else { (20_000, 3000) };
                    Case::random(rng, max_length, max_k, 4, Some(strategy))
                });
            });
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_blocking_call_returns_values_and_indices() {
    let scores = open(0).unwrap().default_stream().clone_htod(&[6.0, 4.0, f32::NAN, 6.0]).unwrap();
    assert_eq!(top_k(op::Max, &scores, 3), Ok((vec![6.0, 6.0, 4.0], vec![0, 3, 1])));
    assert_eq!(top_k(op::Minimum, &scores, 2).unwrap().1, [2, 1]);
    assert_eq!(top_k(op::Min, &scores, 0), Ok((vec![], vec![])));
    assert_eq!(
        top_k(op::Min, &scores, usize::MAX),
        Err(Error::KExceedsAxis { k: usize::MAX, len: 4 })
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_replays_with_new_data() {
    use cudarc::driver::DevicePtr;

    let (backend, length) = (&mut Backend::gpu(), 50_000);
    let stream = backend.stream.clone().unwrap();
    let mut storage = stream.alloc_zeros::<u32>(length as usize).unwrap();
    // SAFETY: `storage` outlives the graphs, and only this stream uses it.
    let input = unsafe { Raw::<u32>::new(storage.device_ptr(&stream).0, storage.len()) };
    for (strategy, k) in [(Strategy::TreeWithOneLevel, 40), (Strategy::Radix, 20_000)] {
        let mut indices = backend.create_output(DType::U32, k);
        let outputs = Outputs::new().argmin::<u32>(&mut indices);
        let graph = backend.capture_graph(Overrides::default(), |queue| {
            queue.top_k(&input, Reduction::all(length as usize), k, outputs)
        });
        assert_eq!(identify_strategy(&take_last_plan()), strategy);
        for factor in [7, 49_999] {
            let permute = |index: u32| index * factor % length;
            stream.memcpy_htod(&Vec::from_iter((0..length).map(permute)), &mut storage).unwrap();
            graph.launch().unwrap();
            let bytes = indices.download();
            let found = bytes.chunks(4).map(bytemuck::pod_read_unaligned);
            assert!(found.map(permute).eq(0..k as u32), "{strategy:?}, factor {factor}");
        }
    }
}

/// It takes 9 GiB of device memory.
#[test]
#[ignore = "needs a GPU"]
fn inputs_pass_32_bits() {
    let stream = open(0).unwrap().new_stream().unwrap();
    let mut queue = Queue::new(stream.clone()).unwrap();
    let length = (1 << 32) + 1024;
    let (mut data, mut indices) = (
        stream.alloc_zeros::<bf16>(length).unwrap(),
        stream.alloc_zeros::<u64>(4 * (length / 256)).unwrap(),
    );
    for (index, value) in [(length - 1, 3.0), ((3 << 30) - 1, 2.0), (5, 2.0)] {
        stream.memcpy_htod(&[bf16::from_f32(value)], &mut data.slice_mut(index..=index)).unwrap();
    }
    let cases = [
        (1, length, Strategy::WideRadix, [length - 1, 5, (3 << 30) - 1, 0]),
        (1, 1 << 32, Strategy::Radix, [5, (3 << 30) - 1, 0, 1]),
        (1, 3 << 30, Strategy::TreeWithTwoLevels, [5, (3 << 30) - 1, 0, 1]),
        (2, length / 2, Strategy::TreeWithTwoLevels, [length / 2 - 1, (1 << 30) - 513, 0, 1]),
        (length / 256, 256, Strategy::ShortRows, [255, 0, 1, 2]),
    ];
    for (row_count, row_length, strategy, last_row) in cases {
        queue
            .top_k(
                &data,
                Reduction::rows(row_count, row_length),
                4,
                Outputs::new().argmax(&mut indices),
            )
            .unwrap();
        assert_eq!(identify_strategy(&take_last_plan()), strategy);
        let found = stream.clone_dtoh(&indices.slice(4 * row_count - 4..4 * row_count)).unwrap();
        assert_eq!(found, last_row.map(|index| index as u64), "{row_count} x {row_length}");
    }
}
