//! The kernels' parameters, and the constants that the planner shares with them.

use crate::common::order::KeyOrder;
use crate::common::{DeviceAddress, Divisor, IndexInput, IndexOutput, StridedIndexer};

/// Independent 16-byte loads that a thread has in flight.
pub const VECTORS_PER_THREAD: usize = 4;
/// Histogram bins for each thread of a block.
pub const BINS_PER_THREAD: u32 = 4;
/// The shared memory before the bins: a counter, the bin that a search found, and each warp's total.
pub const HISTOGRAM_HEADER_BYTES: u32 = 16 + 16 + 32 * 4;

/// The shared memory of the histogram of a block of `thread_count` threads, a multiple of 16 bytes.
#[inline(always)]
pub const fn count_histogram_bytes(thread_count: u32) -> u32 {
    HISTOGRAM_HEADER_BYTES + 4 * BINS_PER_THREAD * thread_count
}

/// The input and the outputs, as every kernel sees them.
///
/// A *position* is an index within a row plus the row's skew: the elements between the 16-byte
/// boundary before a contiguous row and its start. So vectors at multiples of their length are
/// aligned.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Problem {
    /// The first element of the first row.
    pub input: *const u8,
    /// From a row's number to its offset in bytes.
    pub row_offsets: StridedIndexer<1>,
    /// The number of rows.
    pub row_count: u64,
    /// The length of the axis.
    pub axis_length: u64,
    /// Bytes between consecutive elements of a row.
    pub axis_stride: u64,
    /// Results for each row, at least 1.
    pub k: u32,
    /// Elements in a vector, as a value that the compiler cannot see.
    pub vector_length: u32,
    /// The ranking.
    pub order: KeyOrder,
    /// The length of each row, if not `axis_length`.
    pub row_lengths: IndexInput,
    /// `k` elements for each row, or null.
    pub values: DeviceAddress,
    /// `k` indices for each row, or null.
    pub indices: IndexOutput,
    /// The bits of the value for ranks past a row's length.
    pub identity: u64,
}

/// For `short_rows`. A block is whole warps, with a tile of lanes for each row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ShortRowsParams {
    /// The input and the outputs.
    pub problem: Problem,
    /// The logarithm of the tile's width, which is from `k` to 32, and holds `axis_length` elements.
    pub log2_tile_width: u32,
}

/// One level of a row's tree. Level 0 is the row, and each entry of a higher level is the greatest
/// key of a group of consecutive entries of the level below.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Level {
    /// Where the first row's keys lie in the workspace, a multiple of 16. Unused for level 0.
    pub offset: u64,
    /// Bytes from one row's keys to the next row's, a multiple of 16. Unused for level 0.
    pub row_pitch: u32,
    /// The logarithm of the positions that one entry covers.
    pub log2_span: u32,
    /// The logarithm of the vectors of this level that make one entry of the next.
    pub log2_group_vectors: u32,
}

/// For `group_maxima`, which computes one level from the level below. A block is whole warps, with
/// one chunk of a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GroupMaximaParams {
    /// The input.
    pub problem: Problem,
    /// The level that is read.
    pub source: Level,
    /// The level that is written.
    pub destination: Level,
    /// The blocks for each row.
    pub chunks_per_row: Divisor,
    /// Vectors of `source` in a chunk: whole groups.
    pub chunk_vectors: u32,
}

/// For `descend`. A block has one row, and a power of two of at least 32 threads.
///
/// Its shared memory is a histogram, a list of `capacity` candidates, and then a second list or the
/// whole vectors of `top`, whichever is larger.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DescendParams {
    /// The input and the outputs.
    pub problem: Problem,
    /// The levels below `top`. The second is used only if two levels are stored.
    pub levels: [Level; 2],
    /// The highest level.
    pub top: Level,
    /// The levels in the workspace. If there is none, `top` is level 1 and the block computes it.
    pub stored_level_count: u32,
    /// The shift of a position in a candidate. Adding any level's `log2_span` leaves it below the
    /// width of half a candidate.
    pub position_shift: u32,
    /// A threshold is accepted once at most this many candidates reach it; at least `k`.
    pub accepted_count: u32,
    /// The length of a list: even, and at least `accepted_count`.
    pub capacity: u32,
    /// A final list of up to this length is ranked by comparing all pairs.
    pub max_counted_length: u32,
}

/// The block size of `radix_select` and `merge_sort`.
pub const RADIX_THREADS: u32 = 512;
/// The bins of each pass of `radix_select`.
pub const RADIX_BINS: usize = (RADIX_THREADS * BINS_PER_THREAD) as usize;
/// Candidates that a block of `radix_select` collects in shared memory, after its histogram.
pub const RADIX_STAGED_CANDIDATES: u32 = 1024;
/// Candidates that a block of `merge_sort` sorts in shared memory, which holds twice as many.
pub const SORT_TILE_LENGTH: u32 = 1024;
/// Sorted runs that one later pass of `merge_sort` merges.
pub const MERGE_WAYS: usize = 4;

/// What the passes of `radix_select` keep for each row, at the start of the workspace.
#[repr(C, align(16))]
pub struct RadixState {
    /// The counts of three consecutive passes: one is read, one is added to and one is cleared.
    pub(super) histograms: [[u64; RADIX_BINS]; 3],
    /// The bounds of the candidates that each of the last two passes visited.
    pub(super) bounds: [[u128; 2]; 2],
    /// For each of those passes, the candidates above its bounds and its phase.
    pub(super) progress: [[u32; 2]; 2],
    /// The length of the row's list.
    pub(super) collected_count: u32,
}

/// For `radix_select` and `merge_sort`. A block has one chunk of a row or of its list.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RadixParams {
    /// The input and the outputs.
    pub problem: Problem,
    /// The blocks for each row.
    pub chunks_per_row: Divisor,
    /// For `radix_select`, the positions in a chunk: whole vectors, and at most 2^30.
    pub chunk_length: u32,
    /// The number of this launch among those of its kernel, from 0.
    pub pass: u32,
    /// For `merge_sort`, non-zero if this pass writes the outputs.
    pub is_last_pass: u32,
    /// The shift of a position in a candidate.
    pub position_shift: u32,
    /// The most candidates in a row's list; at least `k`.
    pub capacity: u32,
    /// Where the lists lie in the workspace, a multiple of 16. Each row has two in a row.
    pub lists_offset: u64,
}
