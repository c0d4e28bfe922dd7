//! Extremes of groups that an index assigns.

use anyhow::Result;
use cuda_minmax_host::{DType, OldValues, Queue, Reduction};
use fastrand::Rng;

use super::STANDARD_DTYPES;
use super::random::{sample_grouping, sample_width};
use super::segments::{choose_results, list_standard_groupings};
use crate::selection::case::{Arguments, Case, Operation, OutputSet};
use crate::selection::groups::{Encoding, Grouping};
use crate::selection::native::Problem;
use crate::selection::outputs::CLEARED_BYTE;
use crate::selection::parallel::map_in_parallel;
use crate::selection::samples::{Sample, compute_samples};
use crate::selection::values::Values;

const CHUNK_LENGTH: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Scatter {
    /// It has an entry for each row, or for each element.
    grouping: Grouping,
    row_count: usize,
    width: usize,
}

pub fn list_standard_cases() -> Vec<Case> {
    // With only 16 groups, the peers' atomics would take too long.
    let groupings = list_standard_groupings(Encoding::Index).filter(|it| it.0.group_count > 16);
    let list_types = |(grouping, width): (Grouping, usize)| {
        let scatter = Scatter { grouping, row_count: grouping.entry_count, width };
        STANDARD_DTYPES.map(|dtype| Case::new(dtype, OutputSet::MAX, scatter))
    };
    groupings.flat_map(list_types).collect()
}

pub fn sample_operation(rng: &mut Rng, element_count: usize) -> Scatter {
    let width = sample_width(rng, element_count / 8);
    let encoding = if rng.u32(..4) == 0 { Encoding::SortedIndex } else { Encoding::Index };
    let row_count = element_count / width;
    let mut grouping = sample_grouping(rng, row_count, encoding);
    if rng.u32(..5) == 0 {
        grouping.entry_count *= width;
    }
    Scatter { grouping, row_count, width }
}

impl Scatter {
    fn has_index_per_element(&self) -> bool {
        self.grouping.entry_count != self.row_count
    }

    /// For each chunk of `index`, the entries of each of `groups`. It takes one pass.
    fn list_entries(&self, index: &[u32], groups: &[usize]) -> Vec<Vec<Vec<u32>>> {
        let mut slots = vec![u8::MAX; self.grouping.group_count];
        groups.iter().zip(0..u8::MAX).for_each(|(&group, slot)| slots[group] = slot);
        map_in_parallel(index.chunks(CHUNK_LENGTH).enumerate(), |(number, chunk)| {
            let mut entries = vec![Vec::new(); groups.len()];
            for (&group, entry) in chunk.iter().zip(number * CHUNK_LENGTH..) {
                if let Some(list) = entries.get_mut(usize::from(slots[group as usize])) {
                    list.push(entry as u32);
                }
            }
            entries
        })
    }
}

impl Operation for Scatter {
    fn get_shape(&self) -> Vec<usize> {
        vec![self.row_count, self.width]
    }

    fn format_setting(&self) -> String {
        self.grouping.format_setting()
            + if self.has_index_per_element() { " per-element" } else { "" }
    }

    fn count_results(&self) -> usize {
        self.grouping.group_count * self.width
    }

    fn get_grouping(&self) -> Option<Grouping> {
        Some(self.grouping)
    }

    fn get_empty_bits(&self) -> u64 {
        u64::from_le_bytes([CLEARED_BYTE; 8])
    }

    /// Like a peer's fill, `Exclude` makes a call's work independent of the previous call's results.
    fn enqueue(&self, queue: &mut Queue, arguments: Arguments) -> Result<()> {
        let Arguments { input, groups, outputs, .. } = arguments;
        let (columns, group_count) =
            (Reduction::columns(self.row_count, self.width), self.grouping.group_count);
        Ok(queue.scatter_reduce(
            input,
            columns,
            groups,
            group_count,
            OldValues::Exclude,
            outputs,
        )?)
    }

    fn compute_samples(&self, values: &Values, index: &[u32]) -> Vec<Sample> {
        let (width, results) = (self.width, choose_results(&self.grouping, self.width));
        let mut groups = Vec::from_iter(results.iter().map(|result| result / width));
        groups.sort_unstable();
        groups.dedup();
        let chunks = self.list_entries(index, &groups);
        compute_samples(results, |result| {
            let (slot, column) =
                (groups.partition_point(|&it| it < result / width), result % width);
            let entries = chunks.iter().flat_map(|chunk| &chunk[slot]).map(|&entry| entry as usize);
            if self.has_index_per_element() {
                let elements = entries.filter(|element| element % width == column);
                values.find_extremes(elements.map(|element| (element, element / width)))
            } else {
                values.find_extremes(entries.map(|row| (row * width + column, row)))
            }
        })
    }

    fn create_native_problem(&self, outputs: OutputSet, _: &[u32]) -> Option<Problem> {
        let Grouping { group_count, dtype, .. } = self.grouping;
        (outputs == OutputSet::MAX && dtype == DType::I32 && !self.has_index_per_element()).then(
            || Problem { group_count, ..Problem::new(c"scatter", [self.row_count, self.width]) },
        )
    }

    fn format_python_call(&self, _: OutputSet) -> Option<(&'static str, String)> {
        Some(("scatter", self.grouping.format_python_arguments()?))
    }
}
