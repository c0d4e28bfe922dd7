//! The parameters and constants that only the kernel on tiles has.

use crate::common::SmallDivisor;
use crate::reduce::params::ThreadLayout;

/// How many blocks' partial results one thread waits for at once.
pub const POST_GROUP: usize = 4;

/// In how many parts a partial result is posted. Posting costs by the cell, so two small values share
/// one.
pub const fn count_post_parts(value_size: usize, is_indexed: bool, has_two_sides: bool) -> usize {
    if has_two_sides && (is_indexed || value_size > 2) { 2 } else { 1 }
}

/// The mailbox cells of each part: one if 63 bits hold it, else one for each 32.
pub const fn count_post_cells(value_size: usize, is_indexed: bool) -> usize {
    if value_size <= 4 { 1 } else { 2 + is_indexed as usize }
}

/// Elements that a thread accumulates at a time. With two indices it keeps two batches, and sixteen
/// halves in each would not fit its registers.
pub const fn get_batch_len(element_size: usize, has_two_indices: bool) -> usize {
    match element_size {
        1 => 16,
        2 if !has_two_indices => 16,
        2 | 4 => 8,
        _ => 4,
    }
}

/// Words that it accumulates at a time, where it reads four columns of bytes at once.
pub const WORD_BATCH: usize = 8;

/// The most positions that a block may then get.
pub const MAX_CHUNK_IN_WORDS: u64 = 1 << 21;

/// A tile is `slices × chunk × columns` elements, and passes through shared memory in stages. It has
/// several slices only if it has every column.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TileParams {
    /// How many tiles lie along `inner`. Block indices count those first, then chunks, then `outer`.
    pub strips: u32,
    /// Its extent along `outer`.
    pub slices: u32,
    /// With the tile's columns, and at most `rows` threads for each result.
    pub thread_layout: ThreadLayout,
    /// Positions in the first stage.
    pub rows: u32,
    /// From its first element to the end of its last.
    pub extent: Distance,
    /// The other stages.
    pub later_stages: LaterStages,
    /// Bytes from one slice to the next in shared memory.
    pub slice_pitch: u32,
    /// Bytes from one position to the next there.
    pub row_pitch: u32,
    /// How a stage gets there.
    pub copy: CopyParams,
    /// Positions from one of a result's threads to the next: 1, or a whole batch of adjacent elements.
    pub thread_step: u32,
    /// Positions from one element of a batch to the next: the threads of a result, or 1 for adjacent
    /// elements. For words, the rows that the block reads at once.
    pub lane_step: u32,
    /// Zero, unless threads read words of four columns. Then a row counts as this many columns: a
    /// multiple of 4, or its pitch. The tile is one slice, and every stage has a whole batch.
    pub word_columns: SmallDivisor,
    /// Non-zero if a thread with several 1- or 2-byte values to compute, in a tile of several slices,
    /// computes four at once.
    pub gathers: u32,
    /// Each [`get_batch_position`](Self::get_batch_position), in bytes.
    pub batch_offsets: [u32; 16],
}

impl TileParams {
    /// Positions from the first element of a thread's batch to `lane`. In a stage too short for a
    /// batch, the last is repeated.
    #[inline(always)]
    pub fn get_batch_position(&self, lane: u32) -> u32 {
        (lane * self.lane_step).min(self.rows - self.thread_layout.threads_per_output.value)
    }
}

/// The stages after a tile's first. They follow each other to the chunk's end, and may repeat a part
/// of the first. If there are any, every stage has a whole batch for each thread.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LaterStages {
    /// How many there are.
    pub count: u32,
    /// The position at which they start.
    pub start: u32,
    /// Positions in each. Their bytes in global memory are a multiple of 16.
    pub rows: u32,
    /// From the first element of each to the end of its last.
    pub extent: Distance,
}

/// A stage as equally spaced runs of bytes. `cp.async` copies each in aligned 16-byte vectors, so it
/// starts as far past a multiple of 16 in shared memory as in global memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct CopyParams {
    /// From one run to the next, if there are several: at least [`Self::MIN_RUN_STRIDE`].
    pub run_stride: Distance,
    /// From one of a thread's vectors to its next: to a later run, or along its own.
    pub step: Distance,
    /// Adjacent threads that copy one run.
    pub threads_per_run: SmallDivisor,
    /// Runs that are copied at once.
    pub concurrent_runs: u32,
    /// A thread stops this many bytes of shared memory past its first run's first vector.
    pub limit: u32,
    /// Bytes from one of the two buffers to the other: a multiple of 16, at least 22 more than any stage.
    pub buffer_bytes: u32,
}

impl CopyParams {
    /// With less, the vectors of more runs than the first and the last could reach out of the input.
    pub const MIN_RUN_STRIDE: u64 = 32;
}

/// In bytes. The two are equal modulo 16.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Distance {
    /// In global memory.
    pub global: u64,
    /// In shared memory.
    pub shared: u32,
}

/// Tile blocks post a partial result for each chunk of the axis, and the final-reduction blocks after
/// them merge those.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct SplitReduceParams {
    /// Chunks in an axis. With one, nothing is posted.
    pub splits: u32,
    /// `outer × inner`, if anything is.
    pub output_count: u32,
    /// The blocks that read the input.
    pub tile_blocks: u32,
    /// Each final-reduction block has one slice of this layout, for one part of the results.
    pub final_layout: ThreadLayout,
}
