//! Sliding windows against a monotonic queue along each axis in turn.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use cuda_minmax_host::*;
use cuda_minmax_testkit::oracle::{RULES, Rule, list_offsets};
use cuda_minmax_testkit::value::Value;
use fastrand::Rng;

use crate::backend::*;
use crate::emulated_and_on_gpu;
use crate::test_call::TestCall;
use crate::test_data::Pattern;
use crate::test_outputs::*;
use crate::test_view::{TestView, pick_log_uniform};

emulated_and_on_gpu!(
    the_contract_cases_pass,
    every_origin_matches_the_oracle,
    random_windows_along_one_axis_match_the_oracle,
    random_windows_along_several_axes_match_the_oracle,
    long_windows_match_the_oracle,
    large_images_match_the_oracle,
    small_images_share_tiles,
);

/// A [`Window`] whose fields the oracle can read.
#[derive(Clone, Copy, Debug)]
struct TestWindow {
    size: usize,
    origin: isize,
}

fn get_legal_origins(size: usize) -> RangeInclusive<isize> {
    -((size / 2) as isize)..=((size - 1) / 2) as isize
}

impl TestWindow {
    fn random(rng: &mut Rng, axis_length: usize) -> Self {
        let size = match rng.u32(..16) {
            0..5 => rng.usize(1..=7),
            5..8 => rng.usize(14..=17),
            8 => rng.usize(8..70),
            9 => (axis_length * rng.usize(1..=2) + rng.usize(..4)).saturating_sub(2).max(1),
            10 => [usize::MAX, usize::MAX - 1, 1 << 32, (1 << 32) + 3, 1 << 31][rng.usize(..5)],
            _ => pick_log_uniform(rng, 2 * axis_length),
        };
        Self::with_random_origin(rng, size, axis_length)
    }

    fn with_random_origin(rng: &mut Rng, size: usize, axis_length: usize) -> Self {
        let (lowest, highest) = get_legal_origins(size).into_inner();
        // Even a window far longer than the axis can have one end within it.
        let distance = rng.usize(..size.min(axis_length)) as isize;
        let any = rng.isize(lowest..=highest);
        let origins = [0, 0, lowest, highest, lowest + distance, highest - distance, any];
        Self { size, origin: origins[rng.usize(..origins.len())] }
    }

    fn to_window(self) -> Window {
        match self.origin {
            0 => Window::centered(self.size),
            origin if origin == *get_legal_origins(self.size).end() => Window::trailing(self.size),
            origin => Window::centered(self.size).origin(origin),
        }
    }

    /// The positions in `0..axis_length` that it covers at `position`.
    fn get_range(self, position: usize, axis_length: usize) -> Range<usize> {
        let start = position as i128 - (self.size / 2) as i128 - self.origin as i128;
        start.max(0) as usize..(start + self.size as i128).min(axis_length as i128) as usize
    }
}

#[derive(Clone, Debug)]
struct Case {
    call: TestCall,
    windows: Vec<TestWindow>,
}

impl Case {
    /// Replaces each index output with that side's value output.
    fn new(mut call: TestCall, windows: Vec<TestWindow>) -> Self {
        let OutputSelection { has_values, has_indices, .. } = &mut call.outputs;
        *has_values = [0, 1].map(|side| has_values[side] || has_indices[side]);
        *has_indices = [false; 2];
        Self { call, windows }
    }

    fn random(rng: &mut Rng, call: TestCall) -> Self {
        let windows = call.axes.iter().map(|&axis| TestWindow::random(rng, call.view.shape[axis]));
        let windows = windows.collect();
        Self::new(call, windows)
    }

    /// Up to 3 of up to 4 axes in any order, with about `max_count` elements at most.
    fn random_with_several_axes(rng: &mut Rng, max_count: usize) -> Self {
        let (rank, mut remaining) = (rng.usize(2..=4), max_count as f64);
        let mut shape = Vec::from_iter((1..=rank).rev().map(|axis_count| {
            let exponent = (0.2 + 1.3 * rng.f64()) / axis_count as f64;
            let size = remaining.powf(exponent.min(1.0)).floor();
            remaining /= size;
            size as usize
        }));
        rng.shuffle(&mut shape);
        let mut axes = Vec::from_iter(0..rank);
        rng.shuffle(&mut axes);
        axes.truncate([0, 1, 2, 2, 2, 2, 3, 3][rng.usize(..8)]);
        let call = TestCall::random(rng, &shape, &axes);
        Self::random(rng, call)
    }

    /// In linear time: `rule` is a total order, so the axes are separable.
    fn compute_expected(&self, rule: Rule, mut values: Vec<Value>) -> Vec<Value> {
        for (&axis, window) in self.call.axes.iter().zip(&self.windows) {
            let (source, length) = (values.clone(), self.call.view.shape[axis]);
            // Positions in the window, each of which beats all later ones.
            let mut candidates = VecDeque::new();
            for get_index in self.call.iter_lines(axis) {
                let (read_value, mut next) = (|position| source[get_index(position)], 0);
                candidates.clear();
                for position in 0..length {
                    let range = window.get_range(position, length);
                    for added in next..range.end {
                        let value = read_value(added);
                        let is_beaten =
                            |old: &mut usize| rule.pick(read_value(*old), value) == value;
                        while candidates.pop_back_if(is_beaten).is_some() {}
                        candidates.push_back(added);
                    }
                    next = range.end;
                    candidates.pop_front_if(|first| *first < range.start);
                    values[get_index(position)] = read_value(candidates[0]);
                }
            }
        }
        values
    }

    fn allocate_outputs(&self, backend: &Backend) -> OutputArrays {
        self.call.outputs.allocate(backend, self.call.dtype, self.call.count_elements())
    }

    fn enqueue(
        &self,
        queue: &mut Queue<RawStream>,
        input: &DeviceArray,
        arrays: &mut OutputArrays,
    ) -> Result<(), Error> {
        let windows = Vec::from_iter(self.windows.iter().map(|window| window.to_window()));
        queue.reduce_window(input, self.call.get_reduction(), &windows, arrays.as_outputs())
    }

    /// Waits for the call, and checks its outputs. Returns the last side's values.
    fn verify(&self, backend: &mut Backend, bits: &[u64], arrays: &OutputArrays) -> Vec<Value> {
        backend.queue.synchronize().unwrap();
        let entries = arrays.assert_matches(self.call.nan, |side| {
            let values = self.compute_expected(side.rule, self.call.read_elements(bits));
            values.into_iter().map(|value| (value, MISSING_INDEX)).collect()
        });
        entries.into_iter().map(|(value, _)| value).collect()
    }

    fn check(&self, backend: &mut Backend, bits: &[u64]) -> Vec<Value> {
        let _context = PrintOnPanic(self);
        let (input, mut arrays) =
            (self.call.upload_input(backend, bits), self.allocate_outputs(backend));
        self.enqueue(backend.configure(self.call.overrides), &input, &mut arrays).unwrap();
        self.verify(backend, bits, &arrays)
    }

    fn check_random_data(&self, backend: &mut Backend, rng: &mut Rng) {
        self.check(backend, &self.call.create_input(rng));
    }
}

#[test]
fn the_oracle_matches_a_reduction_of_each_window() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..300 {
        let case = Case::random_with_several_axes(rng, 150);
        let (call, (_, rule)) = (&case.call, RULES[rng.usize(..RULES.len())]);
        let elements = call.read_elements(&call.create_input(rng));
        let TestView { shape, strides, .. } = TestView::dense(&call.view.shape);
        let reduce_window = |index: usize| {
            let mut ranges = Vec::from_iter(shape.iter().zip(&strides).map(|(size, stride)| {
                let position = index / stride % size;
                position..position + 1
            }));
            for (&axis, window) in call.axes.iter().zip(&case.windows) {
                ranges[axis] = window.get_range(ranges[axis].start, shape[axis]);
            }
            let axes = ranges.iter().zip(&strides);
            let first: usize = axes.clone().map(|(range, stride)| range.start * stride).sum();
            let offsets = list_offsets(axes.map(|(range, &stride)| (range.len(), stride)));
            rule.reduce(offsets.into_iter().map(|offset| elements[first + offset]))
        };
        let expected = Vec::from_iter((0..elements.len()).map(reduce_window));
        assert_eq!(case.compute_expected(rule, elements), expected, "{case:?}");
    }
}

fn the_contract_cases_pass(backend: &mut Backend) {
    let spike = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    // In an unsigned type the negative numbers wrap, and keep their order.
    let examples: [(&[f64], usize, isize, &[f64]); 4] = [
        (&spike, 2, 0, &[0.0, 0.0, 0.0, 1.0, 1.0, 0.0]),
        (&[-3.0, -8.0, -5.0], 3, 0, &[-3.0, -3.0, -5.0]),
        (&spike, 3, 1, &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        (&spike, 2, -1, &[0.0, 0.0, 1.0, 1.0, 0.0, 0.0]),
    ];
    for (numbers, size, origin, expected) in examples {
        for call in TestCall::iter_variants(numbers.len()).filter(|it| !it.outputs.has_indices[1]) {
            let (ty, bits) = (call.get_type(), call.convert_to_bits(numbers));
            let expected = Vec::from_iter(expected.iter().map(|&number| ty.value(number)));
            let case = Case::new(call, vec![TestWindow { size, origin }]);
            assert_eq!(case.check(backend, &bits), expected, "{case:?}");
        }
    }
}

fn every_origin_matches_the_oracle(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(2);
    for size in (1..=7).chain(14..=17) {
        for origin in get_legal_origins(size) {
            for (shape, axis) in [([3, 45], 1), ([45, 3], 0)] {
                let mut call = TestCall::random(rng, &shape, &[axis]);
                call.pattern = Pattern::RandomWalk;
                call.outputs.has_values = [true; 2];
                Case::new(call, vec![TestWindow { size, origin }]).check_random_data(backend, rng);
            }
        }
    }
}

fn random_windows_along_one_axis_match_the_oracle(backend: &mut Backend) {
    let max_count = backend.effort(5000, 40_000);
    backend.run_cases(3, backend.effort(250, 700), |backend, rng| {
        let call = TestCall::random_along_axis(rng, max_count);
        Case::random(rng, call).check_random_data(backend, rng);
    });
}

fn random_windows_along_several_axes_match_the_oracle(backend: &mut Backend) {
    let max_count = backend.effort(4000, 30_000);
    backend.run_cases(4, backend.effort(150, 400), |backend, rng| {
        Case::random_with_several_axes(rng, max_count).check_random_data(backend, rng);
    });
}

/// Hundreds and thousands of positions, on an axis that is mostly longer.
fn long_windows_match_the_oracle(backend: &mut Backend) {
    let max_count = backend.effort(24_000, 1_000_000);
    backend.run_cases(5, backend.effort(24, 24), |backend, rng| {
        let count = max_count >> rng.usize(..backend.effort(2, 5));
        let call = TestCall::random_with_long_axis(rng, count);
        let [length, _] = call.count_positions_and_lines();
        let size = 100 * pick_log_uniform(rng, length.div_ceil(100)) + rng.usize(..100);
        let window = TestWindow::with_random_origin(rng, size, length);
        Case::new(call, vec![window]).check_random_data(backend, rng);
    });
}

/// Many tiles in both directions, with and without channels.
fn large_images_match_the_oracle(backend: &mut Backend) {
    let max_size = backend.effort(130, 700);
    backend.run_cases(6, 12, |backend, rng| {
        let [height, width] = [(); 2].map(|()| rng.usize(max_size / 2..max_size));
        let shape = [height, width, [1, 1, 1, 3][rng.usize(..4)]];
        let axes = if rng.bool() { [0, 1] } else { [1, 0] };
        let call = TestCall::random(rng, &shape, &axes);
        Case::random(rng, call).check_random_data(backend, rng);
    });
}

fn small_images_share_tiles(backend: &mut Backend) {
    backend.run_cases(8, 40, |backend, rng| {
        let shape = [rng.usize(50..200), rng.usize(2..8), rng.usize(2..8)];
        let axes = if rng.bool() { &[1, 2][..] } else { &[1] };
        let mut call = TestCall::random(rng, &shape, axes);
        call.overrides = Overrides::default();
        Case::random(rng, call).check_random_data(backend, rng);
        let last_launch = testing::take_last_plan().launches.pop().unwrap();
        assert!((last_launch.grid[0] as usize) < shape[0] / 2, "{last_launch:?}");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_replays_with_new_data() {
    Backend::gpu().run_cases(7, 30, |backend, rng| {
        let case = Case::random_with_several_axes(rng, 100_000);
        let _context = PrintOnPanic(&case);
        let mut input = case.call.upload_input(backend, &case.call.create_input(rng));
        let mut arrays = case.allocate_outputs(backend);
        let graph = backend
            .capture_graph(case.call.overrides, |queue| case.enqueue(queue, &input, &mut arrays));
        for _ in 0..3 {
            let bits = case.call.create_input(rng);
            case.call.overwrite_input(&mut input, &bits);
            graph.launch().unwrap();
            case.verify(backend, &bits, &arrays);
        }
    });
}
