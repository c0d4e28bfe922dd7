//! Extremes of ragged runs of rows.

use anyhow::Result;
use cuda_minmax_host::{AnyScalar, DType, Queue, Reduction};
use fastrand::Rng;

use super::STANDARD_DTYPES;
use super::random::{sample_grouping, sample_width};
use crate::selection::case::{Arguments, Case, Operation, OutputSet};
use crate::selection::groups::{Distribution, Encoding, Grouping};
use crate::selection::native::Problem;
use crate::selection::samples::{Sample, choose_indices, compute_samples};
use crate::selection::values::Values;

/// Rows, their width, and groups.
const STANDARD_SHAPES: [[usize; 3]; 6] = [
    [1 << 26, 1, 1 << 23],
    [1 << 26, 1, 1 << 19],
    [1 << 26, 1, 8192],
    [1 << 26, 1, 16],
    [1 << 18, 1, 4096],
    [1 << 21, 64, 1 << 17],
];

#[derive(Clone, Copy)]
pub struct Segments {
    grouping: Grouping,
    width: usize,
}

/// Each with its width. Scatter has them too.
pub fn list_standard_groupings(encoding: Encoding) -> impl Iterator<Item = (Grouping, usize)> {
    STANDARD_SHAPES.into_iter().flat_map(move |[entry_count, width, group_count]| {
        [Distribution::Uniform, Distribution::Skewed].map(|distribution| {
            (
                Grouping { entry_count, group_count, distribution, encoding, dtype: DType::I32 },
                width,
            )
        })
    })
}

fn list_standard_operations() -> impl Iterator<Item = Segments> {
    list_standard_groupings(Encoding::Offsets).map(|(grouping, width)| Segments { grouping, width })
}

pub fn list_max_cases() -> Vec<Case> {
    let list_types = |it| STANDARD_DTYPES.map(|dtype| Case::new(dtype, OutputSet::MAX, it));
    list_standard_operations().flat_map(list_types).collect()
}

pub fn list_argmax_cases() -> Vec<Case> {
    let create_case = |it| Case::new(DType::F32, OutputSet::with_indices(DType::I32), it);
    list_standard_operations().filter(|it| it.width == 1).map(create_case).collect()
}

pub fn sample_operation(rng: &mut Rng, element_count: usize) -> Segments {
    let width = sample_width(rng, element_count / 8);
    Segments { grouping: sample_grouping(rng, element_count / width, Encoding::Offsets), width }
}

/// Some indices into the results, among them some of groups that are likely to be large.
pub fn choose_results(grouping: &Grouping, width: usize) -> Vec<usize> {
    let mut results = choose_indices(grouping.group_count * width);
    for uniform in [0.0, 0.2, 0.4, 0.6, 0.8] {
        results.extend([0, width - 1].map(|column| grouping.get_group(uniform) * width + column));
    }
    results
}

impl Operation for Segments {
    fn get_shape(&self) -> Vec<usize> {
        vec![self.grouping.entry_count, self.width]
    }

    fn format_setting(&self) -> String {
        self.grouping.format_setting()
    }

    fn count_results(&self) -> usize {
        self.grouping.group_count * self.width
    }

    fn get_grouping(&self) -> Option<Grouping> {
        Some(self.grouping)
    }

    fn enqueue(&self, queue: &mut Queue, arguments: Arguments) -> Result<()> {
        let Arguments { input, dtype, groups, outputs } = arguments;
        let columns = Reduction::columns(self.grouping.entry_count, self.width);
        let fill = AnyScalar { dtype, bits: self.get_empty_bits() };
        Ok(queue.reduce_segments(input, columns, groups, Some(fill), outputs)?)
    }

    fn compute_samples(&self, values: &Values, offsets: &[u32]) -> Vec<Sample> {
        compute_samples(choose_results(&self.grouping, self.width), |result| {
            let (segment, column) = (result / self.width, result % self.width);
            let rows = offsets[segment] as usize..offsets[segment + 1] as usize;
            values.find_extremes(rows.map(|row| (row * self.width + column, row)))
        })
    }

    fn create_native_problem(&self, outputs: OutputSet, offsets: &[u32]) -> Option<Problem> {
        let Grouping { entry_count, group_count, dtype, .. } = self.grouping;
        if self.width > 1 || dtype != DType::I32 {
            return None;
        }
        let operation = if outputs.index_dtype.is_some() { c"segargmax" } else { c"segmax" };
        let max_segment_length =
            offsets.array_windows().map(|[start, end]| end - start).max()? as usize;
        Some(Problem {
            group_count,
            max_segment_length,
            ..Problem::new(operation, [entry_count, 1])
        })
    }

    fn format_python_call(&self, outputs: OutputSet) -> Option<(&'static str, String)> {
        (outputs == OutputSet::MAX)
            .then_some(("segments", self.grouping.format_python_arguments()?))
    }
}
