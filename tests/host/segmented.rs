//! Segmented reductions against a loop over each segment.

use cuda_minmax_host::*;
use cuda_minmax_testkit::oracle::Rule;
use cuda_minmax_testkit::stable_sort::get_identity;
use fastrand::Rng;

use crate::backend::*;
use crate::emulated_and_on_gpu;
use crate::test_call::{IndexFormat, TestCall};
use crate::test_outputs::*;
use crate::test_view::{TestView, pick_log_uniform};

emulated_and_on_gpu!(
    the_contract_cases_pass,
    the_default_fill_is_never_nan,
    an_empty_axis_gives_the_fill,
    one_offset_gives_no_output,
    random_segments_match_the_oracle,
    segments_span_many_blocks,
    segments_span_groups_of_partitions,
    a_transposed_input_is_packed_in_tiles,
    the_contracts_bad_offsets_are_reported,
    random_bad_offsets_are_reported,
);

#[derive(Clone, Copy, Debug)]
enum Lengths {
    Random,
    Equal,
    /// Long runs of empty segments.
    MostlyEmpty,
    /// Segments of up to 3 positions, and a few long ones.
    Skewed,
}

#[derive(Clone, Debug)]
struct Case {
    call: TestCall,
    offset_format: IndexFormat,
    segment_count: usize,
    lengths: Lengths,
    fill_bits: Option<u64>,
}

impl Case {
    fn new(call: TestCall, offset_type: DType, segment_count: usize) -> Self {
        let offset_format = IndexFormat::aligned(offset_type);
        Self { call, offset_format, segment_count, lengths: Lengths::Random, fill_bits: None }
    }

    fn random(rng: &mut Rng, call: TestCall) -> Self {
        use Lengths::*;
        let [length, line_count] = call.count_positions_and_lines();
        let max_segment_count = length + 2 + 2000 / line_count;
        Self {
            offset_format: IndexFormat::random(rng),
            segment_count: match rng.u32(..4) {
                0 => pick_log_uniform(rng, max_segment_count),
                1 => length.div_ceil(pick_log_uniform(rng, 40)),
                _ => pick_log_uniform(rng, length),
            },
            lengths: [Random, Equal, MostlyEmpty, Skewed][rng.usize(..4)],
            fill_bits: rng.bool().then(|| call.get_type().sample(rng, 1)[0]),
            call,
        }
    }

    fn create_offsets(&self, rng: &mut Rng) -> Vec<u64> {
        let [length, _] = self.call.count_positions_and_lines();
        let (length, count) = (length as u64, self.segment_count as u64);
        let start = if rng.u32(..4) == 0 { rng.u64(..=length) } else { 0 };
        let end = if rng.u32(..4) == 0 { rng.u64(start..=length) } else { length };
        let mut anchors = Vec::from_iter((0..rng.u32(1..6)).map(|_| rng.u64(start..=end)));
        let mut offsets = Vec::from_iter((1..count).map(|segment| {
            let anchor = rng.choice(&mut anchors).unwrap();
            match self.lengths {
                Lengths::Random => rng.u64(start..=end),
                Lengths::Equal => start + (end - start) * segment / count,
                Lengths::MostlyEmpty => *anchor,
                Lengths::Skewed => {
                    *anchor = end.min(*anchor + rng.u64(..4));
                    *anchor
                }
            }
        }));
        offsets.extend([start, end]);
        offsets.sort_unstable();
        offsets
    }

    /// At least one of them is out of range or decreases.
    fn create_bad_offsets(&self, rng: &mut Rng) -> Vec<u64> {
        let [length, _] = self.call.count_positions_and_lines();
        loop {
            let mut offsets = self.create_offsets(rng);
            let last = self.segment_count;
            let position = [0, last, rng.usize(..=last), rng.usize(..=last)][rng.usize(..4)];
            match rng.u32(..8) {
                0 => offsets.fill_with(|| rng.u64(..)),
                1 => offsets.fill_with(|| rng.u64(..=length as u64)),
                2 => offsets.reverse(),
                3 => offsets[position] = rng.u64(..=length as u64),
                4 => offsets[position] = offsets[position.saturating_sub(1)].wrapping_sub(1),
                _ => offsets[position] = self.offset_format.pick_out_of_range(rng, length + 1),
            }
            if !self.list_valid_errors(&offsets).is_empty() {
                return offsets;
            }
        }
    }

    /// One for each bad offset. The queue may return any of them.
    fn list_valid_errors(&self, offsets: &[u64]) -> Vec<Error> {
        let [length, _] = self.call.count_positions_and_lines();
        let offsets = self.offset_format.decode_all(offsets);
        let is_bad = |&position: &usize| {
            !(0..=length as i128).contains(&offsets[position])
                || position > 0 && offsets[position] < offsets[position - 1]
        };
        let create_error = |position: usize| Error::BadDeviceData {
            kind: BadData::Offset,
            position: position as u64,
            value: offsets[position],
        };
        (0..offsets.len()).filter(is_bad).map(create_error).collect()
    }

    fn allocate_outputs(&self, backend: &Backend) -> OutputArrays {
        let [_, line_count] = self.call.count_positions_and_lines();
        self.call.outputs.allocate(backend, self.call.dtype, self.segment_count * line_count)
    }

    fn enqueue(
        &self,
        queue: &mut Queue<RawStream>,
        [input, offsets]: [&DeviceArray; 2],
        arrays: &mut OutputArrays,
    ) -> Result<(), Error> {
        let fill = self.fill_bits.map(|bits| {
            let unused_bits = 64 - 8 * self.call.dtype.size();
            AnyScalar { dtype: self.call.dtype, bits: bits << unused_bits >> unused_bits }
        });
        let (reduction, outputs) = (self.call.get_reduction(), arrays.as_outputs());
        queue.reduce_segments::<_, AnyScalar>(input, reduction, offsets, fill, outputs)
    }

    /// Waits for the call, and checks its outputs or its error. Returns the last side's entries.
    fn verify(
        &self,
        backend: &mut Backend,
        bits: &[u64],
        offsets: &[u64],
        arrays: &OutputArrays,
    ) -> Vec<Entry> {
        let _context = PrintOnPanic(("the first offsets", &offsets[..offsets.len().min(40)]));
        let (result, valid_errors) = (backend.queue.synchronize(), self.list_valid_errors(offsets));
        if let Some(example) = valid_errors.first() {
            let is_valid = result.as_ref().is_err_and(|error| valid_errors.contains(error));
            assert!(is_valid, "got {result:?}, expected an error such as {example:?}");
            assert_eq!(backend.queue.synchronize(), Ok(()));
            arrays.assert_guards_intact();
            return Vec::new();
        }
        assert_eq!(result, Ok(()));

        let (ty, elements) = (self.call.get_type(), self.call.read_elements(bits));
        arrays.assert_matches(self.call.nan, |side| {
            let identity = get_identity(Rule { nan_wins: true, ..side.rule }, ty);
            let fill = self.fill_bits.map_or(identity, |bits| ty.of_bits(bits));
            let mut entries = Vec::new();
            for &[start, end] in offsets.array_windows() {
                for get_index in self.call.iter_lines(self.call.axes[0]) {
                    let segment = (start..end).map(|it| (elements[get_index(it as usize)], it));
                    let best = segment.reduce(|a, b| side.pick_entry(a, b));
                    entries.push(best.unwrap_or((fill, MISSING_INDEX)));
                }
            }
            entries
        })
    }

    fn check(&self, backend: &mut Backend, bits: &[u64], offsets: &[u64]) -> Vec<Entry> {
        let _context = PrintOnPanic(self);
        let inputs =
            [self.call.upload_input(backend, bits), self.offset_format.upload(backend, offsets)];
        let mut arrays = self.allocate_outputs(backend);
        self.enqueue(backend.configure(self.call.overrides), inputs.each_ref(), &mut arrays)
            .unwrap();
        self.verify(backend, bits, offsets, &arrays)
    }

    fn check_random_data(&self, backend: &mut Backend, rng: &mut Rng) {
        self.check(backend, &self.call.create_input(rng), &self.create_offsets(rng));
    }
}

fn the_contract_cases_pass(backend: &mut Backend) {
    // Runs of 3, so that the offset type is not in phase with the 4 variants of an element type.
    let offset_types = INDEX_TYPES.into_iter().flat_map(|dtype| [dtype; 3]).cycle();
    for (call, offset_type) in TestCall::iter_variants(3).zip(offset_types) {
        let ty = call.get_type();
        let identity = get_identity(Rule { greatest: true, nan_wins: true }, ty);
        let (bits, has_indices) =
            (call.convert_to_bits(&[4.0, 8.0, 6.0]), call.outputs.has_indices[1]);
        let case = Case::new(call.clone(), offset_type, 4);
        let (values, indices): (Vec<_>, Vec<_>) =
            case.check(backend, &bits, &[0, 0, 2, 2, 3]).into_iter().unzip();
        assert_eq!(values, [identity, ty.value(8.0), identity, ty.value(6.0)], "{case:?}");
        if has_indices {
            assert_eq!(indices, [MISSING_INDEX, 1, MISSING_INDEX, 2], "{case:?}");
        }

        let case = Case::new(TestCall { view: TestView::dense(&[0]), ..call }, offset_type, 1);
        assert_eq!(case.check(backend, &[], &[0, 0]), [(identity, MISSING_INDEX)], "{case:?}");
    }
}

/// An ignored NaN is the operator's identity, but only a segment of NaNs gives it.
fn the_default_fill_is_never_nan(backend: &mut Backend) {
    for call in TestCall::iter_variants(3).filter(|call| call.get_type().is_float()) {
        let numbers = [f64::NEG_INFINITY, f64::NAN, f64::NAN];
        let (ty, bits) = (call.get_type(), call.convert_to_bits(&numbers));
        let case = Case::new(TestCall { nan: Nan::Ignore, ..call }, DType::U32, 2);
        let entries = case.check(backend, &bits, &[1, 1, 3]);
        assert_eq!([entries[0].0, entries[1].0], [ty.value(numbers[0]), ty.value(f64::NAN)]);

        // Neither does a segment whose extreme is the identity count as empty.
        let case = Case { fill_bits: Some(ty.bits_of(7.0)), segment_count: 3, ..case };
        let entries = case.check(backend, &bits, &[0, 1, 1, 3]);
        let expected = [f64::NEG_INFINITY, 7.0, f64::NAN].map(|number| ty.value(number));
        assert_eq!(Vec::from_iter(entries.iter().map(|entry| entry.0)), expected);
    }
}

fn an_empty_axis_gives_the_fill(backend: &mut Backend) {
    backend.run_cases(1, 30, |backend, rng| {
        let call = TestCall::random_along_axis(rng, 60);
        let mut case = Case::random(rng, call);
        case.call.view.shape[case.call.axes[0]] = 0;
        case.check(backend, &[], &vec![0; case.segment_count + 1]);
    });
}

fn one_offset_gives_no_output(backend: &mut Backend) {
    backend.run_cases(2, 20, |backend, rng| {
        let call = TestCall::random_along_axis(rng, 500);
        let case = Case { segment_count: 0, ..Case::random(rng, call) };
        let offset = rng.usize(..=case.call.count_positions_and_lines()[0]);
        assert_eq!(case.check(backend, &case.call.create_input(rng), &[offset as u64]), []);
    });
}

fn random_segments_match_the_oracle(backend: &mut Backend) {
    let max_count = backend.effort(5000, 50_000);
    backend.run_cases(3, backend.effort(300, 800), |backend, rng| {
        let call = TestCall::random_along_axis(rng, max_count);
        Case::random(rng, call).check_random_data(backend, rng);
    });
}

fn segments_span_many_blocks(backend: &mut Backend) {
    let max_count = backend.effort(30_000, 2_000_000);
    backend.run_cases(4, backend.effort(30, 24), |backend, rng| {
        let count = max_count / pick_log_uniform(rng, backend.effort(2, 20));
        let call = TestCall::random_with_long_axis(rng, count);
        Case::random(rng, call).check_random_data(backend, rng);
    });
}

fn list_launched_kernels() -> Vec<&'static str> {
    testing::take_last_plan().launches.iter().map(|launch| launch.kernel.name).collect()
}

fn segments_span_groups_of_partitions(backend: &mut Backend) {
    backend.run_cases(7, 12, |backend, rng| {
        let shape = [rng.usize(2000..5000), rng.usize(2..4)];
        let mut call = TestCall::random(rng, &shape, &[0]);
        call.view = TestView::dense(&shape);
        call.overrides = Overrides { strategy: Some(0), ..Overrides::default() };
        let case = Case { segment_count: rng.usize(1..5), ..Case::random(rng, call) };
        case.check_random_data(backend, rng);
        let kernels = list_launched_kernels();
        assert!(
            kernels[1..3].iter().all(|name| name.starts_with("segmented__Finish")),
            "{kernels:?}"
        );
    });
}

fn a_transposed_input_is_packed_in_tiles(backend: &mut Backend) {
    backend.run_cases(8, 20, |backend, rng| {
        let shape = [rng.usize(1..4), rng.usize(16..70), rng.usize(16..70)];
        let mut call = TestCall::random(rng, &shape, &[2]);
        call.view = TestView::dense(&[shape[0], shape[1] + 1, shape[2]]);
        call.view.shape = shape.into();
        Case::random(rng, call).check_random_data(backend, rng);
        assert!(list_launched_kernels()[0].starts_with("staging__Transpose"));
    });
}

fn the_contracts_bad_offsets_are_reported(backend: &mut Backend) {
    let offset_types = INDEX_TYPES.into_iter().flat_map(|dtype| [dtype; 3]).cycle();
    for (call, offset_type) in TestCall::iter_variants(3).zip(offset_types) {
        let bits = call.convert_to_bits(&[4.0, 8.0, 6.0]);
        for (offsets, position, value) in [(&[0, 3, 1][..], 2, 1), (&[0, 9], 1, 9)] {
            let case = Case::new(call.clone(), offset_type, offsets.len() - 1);
            let expected = Error::BadDeviceData { kind: BadData::Offset, position, value };
            assert_eq!(case.list_valid_errors(offsets), [expected]);
            case.check(backend, &bits, offsets);
        }
    }
}

fn random_bad_offsets_are_reported(backend: &mut Backend) {
    let max_count = backend.effort(3000, 40_000);
    backend.run_cases(5, backend.effort(120, 500), |backend, rng| {
        let call = TestCall::random_along_axis(rng, max_count);
        let case = Case::random(rng, call);
        case.check(backend, &case.call.create_input(rng), &case.create_bad_offsets(rng));
        // The failed call must leave no state in the queue.
        case.check_random_data(backend, rng);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_replays_with_new_offsets_and_data() {
    Backend::gpu().run_cases(6, 24, |backend, rng| {
        let count = rng.usize(1..100_000);
        let call = TestCall::random_with_long_axis(rng, count);
        let case = Case::random(rng, call);
        let _context = PrintOnPanic(&case);
        let mut input = case.call.upload_input(backend, &case.call.create_input(rng));
        let mut offset_array = case.offset_format.upload(backend, &case.create_offsets(rng));
        let mut arrays = case.allocate_outputs(backend);
        let graph = backend.capture_graph(case.call.overrides, |queue| {
            case.enqueue(queue, [&input, &offset_array], &mut arrays)
        });
        for is_bad in [false, false, true, false] {
            let bits = case.call.create_input(rng);
            let offsets =
                if is_bad { case.create_bad_offsets(rng) } else { case.create_offsets(rng) };
            case.call.overwrite_input(&mut input, &bits);
            case.offset_format.overwrite(&mut offset_array, &offsets);
            graph.launch().unwrap();
            case.verify(backend, &bits, &offsets, &arrays);
        }
    });
}
