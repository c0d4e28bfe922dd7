//! The stores of segments' results, and of the partial results that `finish` joins.

use core::ops::Range;

use cuda_minmax::global;

use super::merge_path::Partition;
use super::params::{Params, count_partial_results};
use crate::common::lanes::LaneLayout;
use crate::common::ranking::Ranking;
use crate::common::score::store_vectors;
use crate::common::side::{Side, Winner};
use crate::common::{BadData, Workspace};

/// The kinds of partial results.
#[derive(Clone, Copy)]
pub enum Part {
    /// Of a partition's rows before its first offset.
    Head,
    /// Of its rows after its last offset, or all if it has none.
    Tail,
    /// Of the tails of a group of partitions.
    GroupTail,
}

/// Where the results of one thread of a row go.
pub struct Results<'a> {
    pub params: &'a Params,
    pub side: &'a Side,
    pub workspace: &'a Workspace,
    pub thread_in_row: u64,
    pub first_column: u64,
    pub layout: LaneLayout,
}

impl<'a> Results<'a> {
    #[inline(always)]
    pub fn new<R: Ranking>(
        params: &'a Params,
        side: &'a Side,
        workspace: &'a Workspace,
        thread_in_row: u64,
    ) -> Self {
        let (first_column, layout) = params.columns.get_lanes::<R>(thread_in_row);
        Self { params, side, workspace, thread_in_row, first_column, layout }
    }

    #[inline(always)]
    pub fn get_partial<R: Ranking>(&self, part: Part, index: u64) -> *mut R::Scores {
        let count = self.params.partition_count;
        let index = self.thread_in_row * count_partial_results(count) + part as u64 * count + index;
        self.side.temporary.resolve::<R::Scores>(self.workspace).wrapping_add(index as usize)
    }

    /// Stores what `finish` needs of partition `index`, apart from its head.
    ///
    /// # Safety
    ///
    /// `params` describes valid device memory, and the partition exists.
    #[inline(always)]
    pub unsafe fn store_tail<R: Ranking>(
        &self,
        index: u64,
        partition: &Partition,
        tail: R::Scores,
    ) {
        // SAFETY: the caller guarantees the partition. Both sides store the same first offset.
        unsafe {
            store_vectors(self.get_partial::<R>(Part::Tail, index), tail);
            if self.thread_in_row == 0 {
                let first_offsets = self.params.first_offsets.resolve::<u64>(self.workspace);
                global::store(first_offsets.add(index as usize), partition.offsets.start);
            }
        }
    }

    /// Reports offset `index` if it is a bad end for `rows`.
    ///
    /// # Safety
    ///
    /// The plan says that it reports errors.
    #[inline(always)]
    pub unsafe fn check_segment(&self, index: u64, rows: &Range<u64>) {
        let row_count = self.params.row_count;
        // A start that is out of range has a report of its own.
        if (rows.end > row_count) | (rows.end < rows.start) & (rows.start <= row_count) {
            // SAFETY: the caller's guarantee is the same.
            unsafe { self.params.offsets.report(self.workspace, BadData::Offset, index, rows.end) };
        }
    }

    /// Stores `scores` for the segment that offset `index` ends: as the head of its partition, if that is
    /// the partition's first offset.
    ///
    /// # Safety
    ///
    /// `params` describes valid device memory, and the partition has that offset.
    #[inline(always)]
    pub unsafe fn end_segment<R: Ranking>(
        &self,
        (partition_index, partition): (u64, &Partition),
        index: u64,
        scores: R::Scores,
        is_empty: bool,
    ) {
        // SAFETY: the caller guarantees the partition and the offset, which is not 0 unless it is first.
        unsafe {
            if index == partition.offsets.start {
                store_vectors(self.get_partial::<R>(Part::Head, partition_index), scores);
            } else {
                self.store_segment::<R>(index - 1, scores, is_empty);
            }
        }
    }

    /// # Safety
    ///
    /// `params` describes valid device memory, and `segment` exists.
    #[inline(always)]
    pub unsafe fn store_segment<R: Ranking>(
        &self,
        segment: u64,
        scores: R::Scores,
        is_empty: bool,
    ) {
        let (params, layout) = (self.params, self.layout);
        let get_offset =
            |row: u64| row.wrapping_mul(params.columns.count).wrapping_add(self.first_column);
        let locate = |lane: u32, row: u64| Winner {
            exists: row < params.row_count,
            offset: get_offset(row).wrapping_add(u64::from(lane * layout.step)),
            index: row,
        };
        let input = params.input.resolve(self.workspace);
        // SAFETY: the segment exists, and so does each winner's row.
        unsafe {
            self.side.store::<R>(
                self.workspace,
                input,
                (get_offset(segment), layout),
                (scores, is_empty),
                locate,
            )
        }
    }
}
