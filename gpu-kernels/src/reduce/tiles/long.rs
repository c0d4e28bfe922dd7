//! Tiles with one or more threads for each result, and any number of stages.

use cuda_minmax::shared::Address;
use cuda_minmax::thread;

use super::batches::accumulate_column;
use super::pipeline::fold_stages;
use super::split::{SplitResult, get_start_in_group};
use super::{Copier, Tile};
use crate::common::PreviousKernelDone;
use crate::reduce::accumulator::Accumulator;
use crate::reduce::merge::merge_in_block;
use crate::reduce::params::{MERGE_LOADS, ThreadLayout, TileParams};
use crate::reduce::partial_result::PartialResult;
use crate::reduce::source::Source;

/// Reduces the tile, `N` elements at a time.
///
/// # Safety
///
/// The whole block calls it, once it has started the first stage's copy.
#[inline(always)]
pub unsafe fn reduce<S: Source, A: Accumulator<S::Value, Output: SplitResult>, const N: usize>(
    tile: &Tile,
    copier: &Copier,
    previous: PreviousKernelDone,
) {
    let (params, thread_index) = (tile.params, thread::position()[0]);
    let TileParams {
        thread_layout: ThreadLayout { columns, threads_per_output, .. },
        row_pitch,
        ..
    } = &params.tile;
    // Spare threads repeat the last.
    let (quotient, column) =
        columns.divide(thread_index.min(tile.output_count * threads_per_output.value - 1));
    let (slice, thread_in_output) = threads_per_output.divide(quotient);
    let position = thread_in_output * params.tile.thread_step;
    let offset = tile.get_column_offset::<S>(slice, column) + position * row_pitch;
    let position = position + get_start_in_group(params, tile.chunk_index);

    // SAFETY: a stage has arrived when it is read, and the spare buffer is free for the table.
    unsafe {
        let (state, spare_buffer) = fold_stages(
            tile,
            copier,
            previous,
            A::initialize::<N>(position),
            #[inline(always)]
            |state, stage| {
                let first = (offset + stage.offset, position + stage.start);
                accumulate_column::<S, A, N>(params, state, first, stage.rows)
            },
        );
        let result = A::finish::<N>(&state, |lane| params.tile.get_batch_position(lane));
        merge_and_emit::<A::Output>(tile, result.to_key(), spare_buffer);
    }
}

/// Merges the keys of each result's threads, and [emits](emit) it.
///
/// # Safety
///
/// The whole block calls it once, with a `table` as [`merge_in_block`] needs it.
#[inline(always)]
pub unsafe fn merge_and_emit<R: SplitResult>(tile: &Tile, key: R::Key<u32>, table: Address) {
    let layout = &tile.params.tile.thread_layout;
    let slice_of = |output| layout.columns.divide(output).0;
    // SAFETY: the table is the caller's, and one thread gets each result.
    unsafe {
        let merged =
            merge_in_block::<R, _, MERGE_LOADS>(key, layout, tile.output_count, slice_of, table);
        if let Some((output, key)) = merged.filter(|&(output, _)| output >= tile.repeated_outputs) {
            emit::<R>(tile, output, key);
        }
    }
}

/// Stores a result, or posts it if the axis is split.
///
/// # Safety
///
/// `output` is one of the tile's own results, and is emitted once.
#[inline(always)]
pub unsafe fn emit<R: SplitResult>(tile: &Tile, output: u32, key: R::Key<u32>) {
    let (params, output) = (tile.params, tile.first_output + u64::from(output));
    // SAFETY: the result exists, and only this thread has it for this chunk.
    unsafe {
        if params.split.splits == 1 {
            R::from_key(key).store(&params.outputs, tile.workspace, output, params.transform.flip);
        } else {
            R::post(&params.split, tile.workspace, output as u32, tile.chunk_index, key);
        }
    }
}
