//! Reduces any `outer × len × inner` shape. Tiles pass through shared memory, where threads can read
//! single elements at no cost in bandwidth.
//!
//! A tile that would pass an end of the input starts earlier and repeats a part of its neighbour, so
//! all have one size.

mod batches;
mod long;
pub(super) mod params;
mod pipeline;
mod short;
mod split;
mod stage;
mod words;

use cuda_minmax::{select, thread};
pub use split::SplitResult;
use split::get_chunk_start;
use stage::{Copier, Stage};

use super::accumulator::Accumulator;
use super::params::{ReduceParams, ThreadLayout, TileParams};
use super::source::Source;
use crate::common::{PreviousKernelDone, Span, Workspace};

/// The kernel. A thread accumulates `N` elements at a time.
///
/// # Safety
///
/// - Every element lies within `params.input`, and the outputs have `outer × inner` elements.
/// - The launch is 1-D, in whole warps: a block for each tile, then the final-reduction blocks.
/// - A tile with more results than the block has threads is a single stage, unless it is read in
///   words.
/// - Dynamic shared memory holds a buffer, or two for several stages. The tables that threads merge
///   through fit in either of two buffers, or after a single one. That of a final-reduction block is
///   at the start.
/// - If the axis is split, the mailbox has a slot for each part of each chunk's results.
#[inline(always)]
pub unsafe fn reduce_tiles<
    S: Source,
    A: Accumulator<S::Value, Output: SplitResult>,
    const N: usize,
>(
    params: ReduceParams,
    workspace: Workspace,
) {
    let block_index = thread::block_position()[0];
    // SAFETY: the requirements are the caller's.
    unsafe {
        if block_index >= params.split.tile_blocks {
            return A::Output::merge_posts(
                &params,
                &workspace,
                block_index - params.split.tile_blocks,
            );
        }
        let tile = Tile::new::<S>(&params, &workspace, block_index);
        let copier = Copier::new(&params.tile.copy, params.input, tile.get_span());
        let first_copy = copier.get_share(tile.first_stage, 0);
        if block_index < params.prefetching_blocks {
            first_copy.prefetch();
        }
        let previous = PreviousKernelDone::wait();
        if params.tile.later_stages.count == 0 {
            previous.launch_dependents();
        }
        first_copy.start();
        if const { size_of::<S::Stored>() == 1 } && params.tile.word_columns.value != 0 {
            words::reduce::<S::Value, A>(&tile, &copier, previous);
        } else if tile.output_count > thread::block_shape()[0] {
            short::reduce::<S, A, N>(&tile);
        } else {
            long::reduce::<S, A, N>(&tile, &copier, previous);
        }
    }
}

struct Tile<'a> {
    params: &'a ReduceParams,
    workspace: &'a Workspace,
    first_stage: Stage,
    chunk_index: u32,
    /// Its results are consecutive from this one on.
    first_output: u64,
    output_count: u32,
    /// How many of the first are its neighbour's.
    repeated_outputs: u32,
}

impl<'a> Tile<'a> {
    #[inline(always)]
    fn new<S: Source>(
        params: &'a ReduceParams,
        workspace: &'a Workspace,
        block_index: u32,
    ) -> Self {
        let TileParams { strips, slices, thread_layout: ThreadLayout { columns, .. }, .. } =
            params.tile;
        let divide = |n: u32, by: u32| if by <= 1 { (n, 0) } else { (n / by, n % by) };
        let (quotient, strip) = divide(block_index, strips);
        let (layer, chunk_index) = divide(quotient, params.split.splits);
        let locate = |index: u32, size: u32, total: u64| {
            let unclamped = u64::from(index) * u64::from(size);
            let start = unclamped.min(total - u64::from(size));
            (start, (unclamped - start) as u32)
        };
        let (slice, repeated_slices) = locate(layer, slices, params.outer);
        let (column, repeated_columns) = locate(strip, columns.value, params.inner);
        let offset = params.outer_indexer.get_offsets(slice)[0]
            + get_chunk_start(params, chunk_index) * params.axis_stride
            + column * size_of::<S::Stored>() as u64;
        Self {
            params,
            workspace,
            first_stage: Stage::new(
                params.input.start.wrapping_add(offset as usize),
                params.tile.extent,
            ),
            chunk_index,
            first_output: slice * params.inner + column,
            output_count: slices * columns.value,
            repeated_outputs: repeated_slices * columns.value + repeated_columns,
        }
    }

    /// A thread computes this result, and every one a block's size further on. A warp's start at a
    /// multiple of 32, since writing part of a sector is slow.
    #[inline(always)]
    fn get_first_own_output(&self) -> u32 {
        let (thread_index, threads) = (thread::position()[0], thread::block_shape()[0]);
        let skew = (self.first_output as u32).wrapping_add(self.repeated_outputs) % 32;
        self.repeated_outputs + thread_index + select(thread_index < skew, threads, 0) - skew
    }

    /// From its first element to its last.
    #[inline(always)]
    fn get_span(&self) -> Span {
        let (first, params) = (self.first_stage.get_span(), self.params);
        let later_bytes = (params.chunk - u64::from(params.tile.rows)) * params.axis_stride;
        Span { end: first.end.wrapping_add(later_bytes as usize), ..first }
    }

    /// Bytes from the start of a stage in shared memory to the first element of a column.
    #[inline(always)]
    fn get_column_offset<S: Source>(&self, slice: u32, column: u32) -> u32 {
        slice * self.params.tile.slice_pitch + column * size_of::<S::Stored>() as u32
    }
}
