//! The largest `k` of each row of a matrix, as values and 32-bit indices.

use std::cmp::Reverse;

use anyhow::Result;
use cuda_minmax_host::{DType, Queue, Reduction};
use fastrand::Rng;

use super::STANDARD_DTYPES;
use super::random::RANDOM_CASE_COUNT;
use crate::sampling::sample_size;
use crate::selection::case::{Arguments, Case, Operation, OutputSet};
use crate::selection::native::Problem;
use crate::selection::samples::Sample;
use crate::selection::values::Values;

/// Rows, their length, and k.
const STANDARD_SHAPES: [[usize; 3]; 15] = [
    [16, 256, 8],
    [4096, 256, 8],
    [65_536, 256, 8],
    [65_536, 64, 4],
    [16_384, 1024, 32],
    [4096, 4096, 64],
    [1, 128_256, 50],
    [32, 128_256, 50],
    [256, 128_256, 50],
    [64, 151_936, 20],
    [64, 65_536, 2048],
    [1024, 100_000, 10],
    [1, 1 << 20, 100],
    [1, 1 << 24, 1024],
    [1, 1 << 28, 256],
];

struct TopK {
    row_count: usize,
    row_length: usize,
    k: usize,
}

fn create_case(dtype: DType, [row_count, row_length, k]: [usize; 3]) -> Case {
    Case::new(dtype, OutputSet::with_indices(DType::U32), TopK { row_count, row_length, k })
}

pub fn list_standard_cases() -> Vec<Case> {
    let list_shapes = |dtype| STANDARD_SHAPES.map(|shape| create_case(dtype, shape));
    STANDARD_DTYPES.into_iter().flat_map(list_shapes).collect()
}

/// Lengths from 8 to 2^22, k up to 2^14, and up to 2^17 rows or 2^26 elements, each log-uniform.
/// Every other length is a multiple of 8.
pub fn list_random_cases(rng: &mut Rng) -> Vec<Case> {
    let sample_case = |number: usize| {
        let row_length = sample_size(rng, 8, 1 << 22).next_multiple_of([1, 8][number % 2]);
        let row_count = sample_size(rng, 1, ((1 << 26) / row_length).min(1 << 17));
        let k = sample_size(rng, 1, row_length.min(1 << 14));
        let dtype = STANDARD_DTYPES[number * STANDARD_DTYPES.len() / RANDOM_CASE_COUNT];
        create_case(dtype, [row_count, row_length, k])
    };
    (0..RANDOM_CASE_COUNT).map(sample_case).collect()
}

impl Operation for TopK {
    fn get_shape(&self) -> Vec<usize> {
        vec![self.row_count, self.row_length]
    }

    fn format_setting(&self) -> String {
        format!("k={}", self.k)
    }

    fn count_results(&self) -> usize {
        self.row_count * self.k
    }

    fn get_pattern_period(&self) -> Option<usize> {
        Some(self.row_length)
    }

    fn enqueue(&self, queue: &mut Queue, arguments: Arguments) -> Result<()> {
        let rows = Reduction::rows(self.row_count, self.row_length);
        Ok(queue.top_k(arguments.input, rows, self.k, arguments.outputs)?)
    }

    /// Every rank of the last row.
    fn compute_samples(&self, values: &Values, _: &[u32]) -> Vec<Sample> {
        let (row, mut best, mut threshold) = (self.row_count - 1, Vec::new(), None);
        let keep_first_k = |best: &mut Vec<(Reverse<u64>, usize)>| {
            best.sort_unstable();
            best.truncate(self.k);
        };
        for position in 0..self.row_length {
            let key = values.get_key(row * self.row_length + position);
            if threshold.is_none_or(|threshold| key > threshold) {
                best.push((Reverse(key), position));
                if best.len() == 2 * self.k {
                    keep_first_k(&mut best);
                    threshold = best.last().map(|&(Reverse(key), _)| key);
                }
            }
        }
        keep_first_k(&mut best);
        let create_sample = |((_, position), output_index)| Sample {
            output_index,
            extremes: values.find_extremes([(row * self.row_length + position, position)]),
        };
        best.into_iter().zip(row * self.k..).map(create_sample).collect()
    }

    fn are_peer_results_unordered(&self) -> bool {
        true
    }

    fn create_native_problem(&self, _: OutputSet, _: &[u32]) -> Option<Problem> {
        Some(Problem { k: self.k, ..Problem::new(c"topk", [self.row_count, self.row_length]) })
    }

    fn format_python_call(&self, _: OutputSet) -> Option<(&'static str, String)> {
        Some(("topk", self.k.to_string()))
    }
}
