//! Scatter reductions against a loop over the elements.

use cuda_minmax_host::*;
use fastrand::Rng;

use crate::backend::*;
use crate::emulated_and_on_gpu;
use crate::test_call::{IndexFormat, TestCall};
use crate::test_data::Pattern;
use crate::test_outputs::*;
use crate::test_view::{TestView, pick_log_uniform};

emulated_and_on_gpu!(
    the_contract_cases_pass,
    an_element_wins_a_tie_with_an_old_value,
    random_scatters_match_the_oracle,
    identities_replace_excluded_old_values,
    groups_span_many_blocks,
    many_groups_match_the_oracle,
    the_contracts_bad_indices_are_reported,
    random_bad_indices_are_skipped_and_reported,
    every_index_is_bad_without_groups,
);

#[derive(Clone, Copy, Debug)]
enum Distribution {
    Uniform,
    Sorted,
    /// Adjacent elements are in different groups.
    Cyclic,
    /// A few groups get most elements.
    Skewed,
    /// Unsorted runs of one group.
    Runs,
}

#[derive(Clone, Debug)]
struct Case {
    call: TestCall,
    index_format: IndexFormat,
    has_group_per_element: bool,
    group_count: usize,
    distribution: Distribution,
    old_values: OldValues,
}

/// The bits of each buffer before the call.
struct Data {
    input: Vec<u64>,
    index: Vec<u64>,
    /// Of the min output and the max output.
    old_values: [Vec<u64>; 2],
}

impl Case {
    fn new(call: TestCall, group_count: usize, old_values: OldValues) -> Self {
        Self {
            call,
            index_format: IndexFormat::aligned(DType::I64),
            has_group_per_element: false,
            group_count,
            distribution: Distribution::Uniform,
            old_values,
        }
    }

    fn random(rng: &mut Rng, mut call: TestCall) -> Self {
        use Distribution::*;
        let [length, line_count] = call.count_positions_and_lines();
        let old_values = if rng.bool() { OldValues::Include } else { OldValues::Exclude };
        if old_values == OldValues::Include {
            let OutputSelection { has_values, has_indices, .. } = &mut call.outputs;
            *has_values = [0, 1].map(|side| has_values[side] || has_indices[side]);
        }
        Self {
            call,
            index_format: IndexFormat::random(rng),
            has_group_per_element: rng.u32(..3) == 0,
            group_count: pick_log_uniform(rng, length + 2 + 1000 / line_count),
            distribution: [Uniform, Sorted, Cyclic, Skewed, Runs][rng.usize(..5)],
            old_values,
        }
    }

    fn count_outputs(&self) -> usize {
        self.group_count * self.call.count_positions_and_lines()[1]
    }

    fn convert_to_data(&self, input: &[f64], index: &[i64], old_values: &[f64]) -> Data {
        Data {
            input: self.call.convert_to_bits(input),
            index: index.iter().map(|&group| group as u64).collect(),
            old_values: [(); 2].map(|()| self.call.convert_to_bits(old_values)),
        }
    }

    fn create_data(&self, rng: &mut Rng) -> Data {
        let [length, line_count] = self.call.count_positions_and_lines();
        let index_length = if self.has_group_per_element { length * line_count } else { length };
        let (group_count, run_length) = (self.group_count as u64, pick_log_uniform(rng, 300));
        let frequent_groups = [(); 3].map(|()| rng.u64(..group_count));
        let mut group = frequent_groups[0];
        let mut index = Vec::from_iter((0..index_length as u64).map(|position| {
            group = match self.distribution {
                Distribution::Cyclic => position % group_count,
                Distribution::Skewed if rng.u32(..10) != 0 => frequent_groups[rng.usize(..3)],
                Distribution::Runs if rng.usize(..run_length) != 0 => group,
                _ => rng.u64(..group_count),
            };
            group
        }));
        if matches!(self.distribution, Distribution::Sorted) {
            index.sort_unstable();
        }

        let input = self.call.create_input(rng);
        let old_values = [(); 2].map(|()| match rng.bool() {
            true => self.call.get_type().sample(rng, self.count_outputs()),
            // Copies of elements give ties.
            false => (0..self.count_outputs()).map(|_| input[rng.usize(..input.len())]).collect(),
        });
        Data { input, index, old_values }
    }

    /// At least one element of the index is out of range.
    fn create_bad_data(&self, rng: &mut Rng) -> Data {
        let mut data = self.create_data(rng);
        let last = data.index.len() - 1;
        if rng.u32(..8) == 0 {
            data.index.fill_with(|| rng.u64(..));
        }
        for _ in 0..if rng.bool() { 1 } else { pick_log_uniform(rng, last + 1) } {
            let position = [0, last].get(rng.usize(..6)).copied().unwrap_or(rng.usize(..=last));
            data.index[position] = self.index_format.pick_out_of_range(rng, self.group_count);
        }
        data
    }

    fn enqueue(
        &self,
        queue: &mut Queue<RawStream>,
        [input, index]: [&DeviceArray; 2],
        arrays: &mut OutputArrays,
    ) -> Result<(), Error> {
        queue.scatter_reduce::<_, AnyScalar>(
            input,
            self.call.get_reduction(),
            index,
            self.group_count,
            self.old_values,
            arrays.as_outputs(),
        )
    }

    /// Waits for the call, and checks its outputs and any error. Returns the last side's entries.
    fn verify(&self, backend: &mut Backend, data: &Data, arrays: &OutputArrays) -> Vec<Entry> {
        let index = self.index_format.decode_all(&data.index);
        let is_in_range = |group: &i128| (0..self.group_count as i128).contains(group);
        match backend.queue.synchronize() {
            Ok(()) => {
                let position = index.iter().position(|group| !is_in_range(group));
                assert_eq!(position, None, "a bad index was not reported");
            }
            Err(Error::BadDeviceData { kind: BadData::ScatterIndex, position, value }) => {
                assert_eq!(index.get(position as usize), Some(&value), "index[{position}]");
                assert!(!is_in_range(&value), "index[{position}] = {value} is in range");
                assert_eq!(backend.queue.synchronize(), Ok(()));
            }
            Err(error) => panic!("unexpected {error:?}"),
        }

        let (ty, elements) = (self.call.get_type(), self.call.read_elements(&data.input));
        let [length, line_count] = self.call.count_positions_and_lines();
        arrays.assert_matches(self.call.nan, |side| {
            let mut best_entries = vec![None; self.count_outputs()];
            for (line, get_index) in self.call.iter_lines(self.call.axes[0]).enumerate() {
                for position in 0..length {
                    let group = match self.has_group_per_element {
                        true => index[position * line_count + line],
                        false => index[position],
                    };
                    if is_in_range(&group) {
                        let best = &mut best_entries[group as usize * line_count + line];
                        let entry = (elements[get_index(position)], position as u64);
                        *best = Some(best.map_or(entry, |best| side.pick_entry(best, entry)));
                    }
                }
            }
            let old_values = &data.old_values[usize::from(side.rule.greatest)];
            let old_entries = old_values.iter().map(|&bits| (ty.of_bits(bits), MISSING_INDEX));
            let merge_entries = |(best, old)| match (best, self.old_values) {
                (None, _) => old,
                (Some(best), OldValues::Exclude) => best,
                (Some(best), OldValues::Include) => side.pick_entry(best, old),
            };
            best_entries.into_iter().zip(old_entries).map(merge_entries).collect()
        })
    }

    fn upload(&self, backend: &Backend, data: &Data) -> ([DeviceArray; 2], OutputArrays) {
        let input = self.call.upload_input(backend, &data.input);
        let mut arrays = self.call.outputs.allocate(backend, self.call.dtype, self.count_outputs());
        if self.group_count != 0 {
            arrays.overwrite_values(&data.old_values);
        }
        ([input, self.index_format.upload(backend, &data.index)], arrays)
    }

    fn check(&self, backend: &mut Backend, data: &Data) -> Vec<Entry> {
        let _context = PrintOnPanic(self);
        let (inputs, mut arrays) = self.upload(backend, data);
        self.enqueue(backend.configure(self.call.overrides), inputs.each_ref(), &mut arrays)
            .unwrap();
        self.verify(backend, data, &arrays)
    }

    /// Checks the call, and that max and any argmax are as `expected`.
    fn check_example(&self, backend: &mut Backend, data: &Data, expected: &[(f64, u64)]) {
        let entries = self.check(backend, data);
        assert_eq!(entries.len(), expected.len());
        for (entry, &(number, index)) in entries.into_iter().zip(expected) {
            assert_eq!(entry.0, self.call.get_type().value(number), "{self:?}");
            assert!(!self.call.outputs.has_indices[1] || entry.1 == index, "{entry:?}: {self:?}");
        }
    }
}

fn the_contract_cases_pass(backend: &mut Backend) {
    // In an unsigned type the negative numbers wrap, and keep their order.
    for call in TestCall::iter_variants(3) {
        let case = Case::new(call, 3, OldValues::Exclude);
        let data = case.convert_to_data(&[-5.0, -6.0, -7.0], &[0, 1, 0], &[2.0; 3]);
        case.check_example(backend, &data, &[(-5.0, 0), (-6.0, 1), (2.0, MISSING_INDEX)]);
    }
    for call in TestCall::iter_variants(2).filter(|call| call.get_type().is_float()) {
        for old_values in [OldValues::Exclude, OldValues::Include] {
            for (nan, expected) in [(Nan::Propagate, (f64::NAN, 0)), (Nan::Ignore, (3.0, 1))] {
                let case = Case::new(TestCall { nan, ..call.clone() }, 1, old_values);
                let data = case.convert_to_data(&[f64::NAN, 3.0], &[0, 0], &[2.0]);
                case.check_example(backend, &data, &[expected]);
            }
        }
    }
}

fn an_element_wins_a_tie_with_an_old_value(backend: &mut Backend) {
    for call in TestCall::iter_variants(4) {
        let case = Case::new(call, 3, OldValues::Include);
        let data = case.convert_to_data(&[5.0; 4], &[2, 1, 0, 1], &[4.0, 5.0, 6.0]);
        case.check_example(backend, &data, &[(5.0, 2), (5.0, 1), (6.0, MISSING_INDEX)]);
        if case.call.get_type().is_float() {
            let input = [-0.0, f64::NAN, 1.0, 0.0];
            let data = case.convert_to_data(&input, &[0, 1, 2, 2], &[0.0, -f64::NAN, f64::NAN]);
            let zero = if case.call.outputs.has_indices[1] { -0.0 } else { 0.0 };
            let expected = [(zero, 0), (f64::NAN, 1), (f64::NAN, MISSING_INDEX)];
            case.check_example(backend, &data, &expected);
        }
    }
}

fn random_scatters_match_the_oracle(backend: &mut Backend) {
    let max_count = backend.effort(5000, 50_000);
    backend.run_cases(1, backend.effort(300, 800), |backend, rng| {
        let call = TestCall::random_along_axis(rng, max_count);
        let case = Case::random(rng, call);
        case.check(backend, &case.create_data(rng));
    });
}

/// A group whose extreme is the identity is not empty.
fn identities_replace_excluded_old_values(backend: &mut Backend) {
    backend.run_cases(2, backend.effort(120, 600), |backend, rng| {
        let call = TestCall::random_along_axis(rng, 1000);
        let call = TestCall { pattern: Pattern::Identities, ..call };
        let case = Case { old_values: OldValues::Exclude, ..Case::random(rng, call) };
        let mut data = case.create_data(rng);
        let old_bits = case.call.get_type().bits_of(7.0);
        data.old_values.iter_mut().for_each(|bits| bits.fill(old_bits));
        case.check(backend, &data);
    });
}

fn groups_span_many_blocks(backend: &mut Backend) {
    let max_count = backend.effort(30_000, 2_000_000);
    backend.run_cases(3, backend.effort(24, 20), |backend, rng| {
        let count = max_count / pick_log_uniform(rng, backend.effort(2, 20));
        let mut call = TestCall::random_with_long_axis(rng, count);
        // On sorted values every element replaces one extreme, which maximizes contention.
        call.pattern = [Pattern::Ascending, Pattern::Descending, call.pattern][rng.usize(..3)];
        let case = Case { group_count: pick_log_uniform(rng, 300), ..Case::random(rng, call) };
        case.check(backend, &case.create_data(rng));
    });
}

/// Around and above 8,192 groups, and often more groups than elements.
fn many_groups_match_the_oracle(backend: &mut Backend) {
    let max_count = backend.effort(12_000, 400_000);
    backend.run_cases(4, backend.effort(24, 40), |backend, rng| {
        let inner = [1, 1, 1, 2, 3][rng.usize(..5)];
        let shape = [rng.usize(1..max_count / inner), inner];
        let call = TestCall::random(rng, &shape, &[0]);
        let max_excess = max_count / call.count_positions_and_lines()[1];
        let group_count = 8190 + pick_log_uniform(rng, max_excess);
        let case = Case { group_count, ..Case::random(rng, call) };
        case.check(backend, &case.create_data(rng));
    });
}

fn the_contracts_bad_indices_are_reported(backend: &mut Backend) {
    // Runs of 3, so that the index type is not in phase with the 4 variants of an element type.
    let index_types = INDEX_TYPES.into_iter().flat_map(|dtype| [dtype; 3]).cycle();
    for (call, index_type) in TestCall::iter_variants(3).zip(index_types) {
        let index_format = IndexFormat::aligned(index_type);
        let case = Case { index_format, ..Case::new(call, 2, OldValues::Exclude) };
        for bad_group in [-100, 2] {
            let data = case.convert_to_data(&[5.0, 9.0, 7.0], &[0, bad_group, 0], &[2.0; 2]);
            case.check_example(backend, &data, &[(7.0, 2), (2.0, MISSING_INDEX)]);
        }
    }
}

fn random_bad_indices_are_skipped_and_reported(backend: &mut Backend) {
    let max_count = backend.effort(3000, 40_000);
    backend.run_cases(5, backend.effort(100, 400), |backend, rng| {
        let call = TestCall::random_along_axis(rng, max_count);
        let case = Case::random(rng, call);
        case.check(backend, &case.create_bad_data(rng));
        // The failed call must leave no state in the queue.
        case.check(backend, &case.create_data(rng));
    });
}

fn every_index_is_bad_without_groups(backend: &mut Backend) {
    for call in TestCall::iter_variants(2).filter(|call| call.dtype == DType::F32) {
        for shape in [[2, 1], [2, 4]] {
            let call = TestCall { view: TestView::dense(&shape), ..call.clone() };
            let case = Case::new(call, 0, OldValues::Exclude);
            let input = vec![1.0; case.call.count_elements()];
            case.check_example(backend, &case.convert_to_data(&input, &[0, 0], &[]), &[]);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_replays_with_a_new_index_and_data() {
    Backend::gpu().run_cases(6, 24, |backend, rng| {
        let count = rng.usize(1..100_000);
        let call = TestCall::random_with_long_axis(rng, count);
        let case = Case::random(rng, call);
        let _context = PrintOnPanic(&case);
        let ([mut input, mut index], mut arrays) = case.upload(backend, &case.create_data(rng));
        let graph = backend.capture_graph(case.call.overrides, |queue| {
            case.enqueue(queue, [&input, &index], &mut arrays)
        });
        for is_bad in [false, true, false] {
            let data = if is_bad { case.create_bad_data(rng) } else { case.create_data(rng) };
            case.call.overwrite_input(&mut input, &data.input);
            case.index_format.overwrite(&mut index, &data.index);
            arrays.overwrite_values(&data.old_values);
            graph.launch().unwrap();
            case.verify(backend, &data, &arrays);
        }
    });
}

/// Each call reuses the cells of the one before, which may still be running and have them in L1.
#[test]
#[ignore = "needs a GPU"]
fn calls_with_no_wait_between_them_share_no_state() {
    Backend::gpu().run_cases(7, 8, |backend, rng| {
        let count = rng.usize(10_000..100_000);
        let call = TestCall::random_with_long_axis(rng, count);
        let case = Case::random(rng, call);
        let _context = PrintOnPanic(&case);
        let data = [(); 6].map(|()| case.create_data(rng));
        let mut buffers = data.each_ref().map(|data| case.upload(backend, data));
        let queue = backend.configure(case.call.overrides);
        for ([input, index], arrays) in &mut buffers {
            case.enqueue(queue, [input, index], arrays).unwrap();
        }
        for (data, (_, arrays)) in data.iter().zip(&buffers) {
            case.verify(backend, data, arrays);
        }
    });
}
