//! The kernels' parameters, and the constants that the planner shares with them.

use crate::common::ranking::ScoreKind;
use crate::common::side::Sides;
use crate::common::{Columns, DeviceAddress, Divisor, IndexInput};

/// The 16-byte vectors that a thread of `flat` has in each chunk: up to 32 elements, or 16 with indices.
pub const fn count_flat_vectors(kind: ScoreKind, element_size: usize) -> u32 {
    let limit = element_size as u32 * if matches!(kind, ScoreKind::Value) { 2 } else { 1 };
    if limit < 4 { limit } else { 4 }
}

/// Scores from one row of a warp's table to the next. It is odd, so a column has no bank conflict.
pub const TABLE_PITCH: u32 = 33;

/// The shared memory of a warp of `flat`: a word of flags for each thread, then a table with a row for
/// each of a thread's elements and one more.
#[inline(always)]
pub const fn count_warp_shared_bytes(elements_per_thread: u32, score_bytes: u32) -> u32 {
    (4 * 32 + (elements_per_thread + 1) * TABLE_PITCH * score_bytes).next_multiple_of(16)
}

/// The partial results of one thread of a row: two for each partition, and one for each group of 32.
#[inline(always)]
pub const fn count_partial_results(partition_count: u64) -> u64 {
    2 * partition_count + partition_count.div_ceil(32)
}

/// With many partitions, one warp would take too long over the tails of a segment that spans them. An
/// earlier launch of `finish` then reduces the tails of each group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum GroupTails {
    /// There is no such launch.
    Unused,
    /// This is that launch.
    Stored,
    /// This launch follows it.
    Loaded,
}

/// For all three kernels. A block is whole warps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Params {
    /// Each `temporary` has [`count_partial_results`] for each thread of a row.
    pub sides: Sides,
    /// The first element. It is readable even if there are no rows.
    pub input: DeviceAddress,
    /// The rows of the input.
    pub row_count: u64,
    /// The columns of the input and the outputs.
    pub columns: Columns,
    /// The boundaries of the segments.
    pub offsets: IndexInput,
    /// Their number, at least 1.
    pub offset_count: u64,
    /// Rows and offsets in a partition.
    pub partition_length: Divisor,
    /// The number of partitions.
    pub partition_count: u64,
    /// The logarithm of the partitions that a warp of `finish` has for one thread of a row: 5, unless
    /// there are fewer in all.
    pub log2_group_length: u32,
    /// How `finish` uses the tails of whole groups.
    pub group_tails: GroupTails,
    /// The index of the first offset of each partition, as `u64`.
    pub first_offsets: DeviceAddress,
}
