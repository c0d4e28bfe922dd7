//! Scans against a sequential loop along each line.

use cuda_minmax_host::*;
use fastrand::Rng;

use crate::backend::*;
use crate::emulated_and_on_gpu;
use crate::test_call::TestCall;
use crate::test_data::Pattern;
use crate::test_outputs::*;

emulated_and_on_gpu!(
    the_contract_case_passes,
    ties_follow_the_index_in_both_directions,
    random_scans_match_the_oracle,
    lengths_around_powers_of_two_match_the_oracle,
    carries_cross_many_tiles_of_a_row,
    carries_cross_many_tiles_of_few_lines,
);

#[derive(Clone, Debug)]
struct Case {
    call: TestCall,
    is_backward: bool,
    prefers_highest_index: bool,
}

impl Case {
    fn random(rng: &mut Rng, call: TestCall) -> Self {
        Self { call, is_backward: rng.bool(), prefers_highest_index: rng.bool() }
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
        let scan = if self.is_backward { Scan::backward() } else { Scan::forward() };
        let scan = if self.prefers_highest_index { scan.last_among_equals() } else { scan };
        queue.scan(input, self.call.get_reduction(), scan, arrays.as_outputs())
    }

    /// Waits for the call, and checks its outputs. Returns the last side's entries.
    fn verify(&self, backend: &mut Backend, bits: &[u64], arrays: &OutputArrays) -> Vec<Entry> {
        backend.queue.synchronize().unwrap();
        let elements = self.call.read_elements(bits);
        let [length, _] = self.call.count_positions_and_lines();
        // The oracle prefers the lowest index, and a complement reverses the order.
        let index_mask = if self.prefers_highest_index { u64::MAX } else { 0 };
        arrays.assert_matches(self.call.nan, |side| {
            let mut entries = Vec::from_iter(elements.iter().map(|&value| (value, MISSING_INDEX)));
            for get_index in self.call.iter_lines(self.call.axes[0]) {
                let mut previous = None;
                for step in 0..length {
                    let position = if self.is_backward { length - 1 - step } else { step };
                    let entry = (elements[get_index(position)], position as u64 ^ index_mask);
                    let best = previous.map_or(entry, |best| side.pick_entry(best, entry));
                    entries[get_index(position)] = (best.0, best.1 ^ index_mask);
                    previous = Some(best);
                }
            }
            entries
        })
    }

    fn check(&self, backend: &mut Backend, bits: &[u64]) -> Vec<Entry> {
        let _context = PrintOnPanic(self);
        let (input, mut arrays) =
            (self.call.upload_input(backend, bits), self.allocate_outputs(backend));
        self.enqueue(backend.configure(self.call.overrides), &input, &mut arrays).unwrap();
        self.verify(backend, bits, &arrays)
    }

    /// Checks the call, and that max and any argmax are the elements at `expected_indices`.
    fn check_example(&self, backend: &mut Backend, numbers: &[f64], expected_indices: &[u64]) {
        let (values, indices): (Vec<_>, Vec<_>) =
            self.check(backend, &self.call.convert_to_bits(numbers)).into_iter().unzip();
        let get_value = |&index: &u64| self.call.get_type().value(numbers[index as usize]);
        assert_eq!(values, Vec::from_iter(expected_indices.iter().map(get_value)), "{self:?}");
        if self.call.outputs.has_indices[1] {
            assert_eq!(indices, expected_indices, "{self:?}");
        }
    }
}

fn the_contract_case_passes(backend: &mut Backend) {
    for mut call in TestCall::iter_variants(5) {
        // Integers get the prefix before the NaN.
        let length = if call.get_type().is_float() { 5 } else { 3 };
        call.view.shape = vec![length];
        let case = Case { call, is_backward: false, prefers_highest_index: false };
        let (numbers, indices) = ([2.0, 2.0, 7.0, f64::NAN, 9.0], [0, 0, 2, 3, 3]);
        case.check_example(backend, &numbers[..length], &indices[..length]);
    }
}

fn ties_follow_the_index_in_both_directions(backend: &mut Backend) {
    for call in TestCall::iter_variants(4).filter(|call| call.outputs.has_indices[1]) {
        let mut inputs = vec![(Nan::Propagate, [7.0, 2.0, 7.0, 7.0])];
        if call.get_type().is_float() {
            inputs.push((Nan::Ignore, [-0.0, f64::NAN, 0.0, -0.0]));
            inputs.push((Nan::Propagate, [f64::NAN, 2.0, -f64::NAN, f64::NAN]));
        }
        for (nan, numbers) in inputs {
            for (is_backward, prefers_highest_index, indices) in [
                (false, false, [0, 0, 0, 0]),
                (false, true, [0, 0, 2, 3]),
                (true, false, [0, 2, 2, 3]),
                (true, true, [3, 3, 3, 3]),
            ] {
                let call = TestCall { nan, ..call.clone() };
                let case = Case { call, is_backward, prefers_highest_index };
                case.check_example(backend, &numbers, &indices);
            }
        }
    }
}

fn check_random_case(backend: &mut Backend, rng: &mut Rng, call: TestCall) {
    let case = Case::random(rng, call);
    case.check(backend, &case.call.create_input(rng));
}

fn random_scans_match_the_oracle(backend: &mut Backend) {
    let max_count = backend.effort(5000, 40_000);
    backend.run_cases(1, backend.effort(300, 800), |backend, rng| {
        let call = TestCall::random_along_axis(rng, max_count);
        check_random_case(backend, rng, call);
    });
}

/// The ends of a vector, a warp and a tile.
fn lengths_around_powers_of_two_match_the_oracle(backend: &mut Backend) {
    let max_exponent = backend.effort(11, 14);
    backend.run_cases(2, backend.effort(150, 600), |backend, rng| {
        let length = (1 << rng.usize(1..=max_exponent)) + rng.usize(..3) - 1;
        let shape = [rng.usize(1..=3), length, [1, 1, 1, 2, 3][rng.usize(..5)]];
        let call = TestCall::random(rng, &shape, &[1]);
        check_random_case(backend, rng, call);
    });
}

/// Over 32 tiles in the emulator and over 1,024 on the GPU, at 32 threads of 16 elements.
fn carries_cross_many_tiles_of_a_row(backend: &mut Backend) {
    let min_length = backend.effort(34, 1030) * 32 * 16;
    backend.run_cases(3, backend.effort(24, 12), |backend, rng| {
        let length = rng.usize(min_length..2 * min_length);
        let mut call = TestCall::random(rng, &[length], &[0]);
        call.overrides.threads = Some(32);
        // On a ramp one side always changes, and the other keeps a carry from the first tile.
        if rng.bool() {
            call.pattern = if rng.bool() { Pattern::Ascending } else { Pattern::Descending };
        }
        check_random_case(backend, rng, call);
    });
}

fn carries_cross_many_tiles_of_few_lines(backend: &mut Backend) {
    let max_count = backend.effort(30_000, 2_000_000);
    backend.run_cases(4, backend.effort(24, 16), |backend, rng| {
        let count = max_count >> rng.usize(..backend.effort(1, 4));
        let call = TestCall::random_with_long_axis(rng, count);
        check_random_case(backend, rng, call);
    });
}

/// A replay must not see the carries of the one before.
#[test]
#[ignore = "needs a GPU"]
fn a_graph_replays_with_new_data() {
    Backend::gpu().run_cases(5, 24, |backend, rng| {
        let count = rng.usize(1..150_000);
        let call = TestCall::random_with_long_axis(rng, count);
        let case = Case::random(rng, call);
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
