//! The grid of the kernel on tiles, and who merges the chunks of an axis.

mod banks;
mod layout;
mod partition;
pub mod policy;

use cuda_minmax_kernels::common::Workspace;
use cuda_minmax_kernels::reduce::entries::Strategy;
use cuda_minmax_kernels::reduce::params::*;
use layout::TileLayout;
use partition::AxisPartition;
use policy::TilePolicy;

use super::grid::GridLayout;
use super::problem::{ReduceProblem, Shape};
use super::thread_layout::{count_table_bytes, make_thread_layout};
use crate::error::Result;
use crate::runtime::Target;

/// What a grid holds, less room for final-reduction blocks.
const MAX_TILE_BLOCKS: u64 = (1 << 31) - Workspace::MAILBOX_CELLS;

/// Columns of a strip that is wide enough to read at full bandwidth.
fn count_efficient_columns(problem: &ReduceProblem) -> u64 {
    (256 / problem.element_size()).min(128)
}

fn count_parts(problem: &ReduceProblem) -> u64 {
    count_post_parts(problem.dtype.component_size(), problem.is_indexed(), problem.has_two_sides())
        as u64
}

/// The mailbox cells that the partial results of each chunk of the axis take.
fn count_cells_per_chunk(problem: &ReduceProblem) -> u64 {
    let cells = count_post_cells(problem.dtype.component_size(), problem.is_indexed()) as u64;
    (problem.shape.outer * problem.shape.inner)
        .next_multiple_of(16)
        .saturating_mul(count_parts(problem) * cells)
}

/// Into how many chunks to split the axis, if `tile_count` tiles of `columns` cover the results.
fn count_splits(problem: &ReduceProblem, policy: TilePolicy, tile_count: u64, columns: u64) -> u64 {
    let Shape { outer, len, inner, .. } = problem.shape;
    // Narrower strips fill the GPU at less cost.
    let has_enough_strips = inner / count_efficient_columns(problem) * outer >= policy.blocks;
    let posting_outweighs_reading = len < 256 && outer * inner >= 1 << 14;
    if tile_count > policy.blocks / 2
        || has_enough_strips
        || posting_outweighs_reading
        || policy.fits_one_stage(len * columns * problem.element_size())
    {
        return 1;
    }
    (policy.blocks / tile_count)
        .min(Workspace::MAILBOX_CELLS / count_cells_per_chunk(problem))
        .max(1)
}

/// Adjacent threads take adjacent results, at least a sector's four: uncoalesced polling is slow.
fn make_final_layout(output_count: u64, splits: u64, threads: u64) -> ThreadLayout {
    let threads_per_output = splits.div_ceil(POST_GROUP as u64).min(threads / output_count.min(4));
    let max_columns = threads / threads_per_output;
    let columns = if max_columns < output_count { max_columns / 4 * 4 } else { output_count };
    make_thread_layout(columns, threads_per_output, FINAL_MERGE_LOADS)
}

fn partition_tiles(problem: &ReduceProblem, policy: TilePolicy) -> (TileLayout, AxisPartition) {
    if policy.reads_words {
        let layout = TileLayout::new(problem, policy);
        if let Some(partition) = AxisPartition::in_words(problem, policy, &layout) {
            return (layout, partition);
        }
    }
    let policy = TilePolicy { reads_words: false, ..policy };
    let mut layout = TileLayout::new(problem, policy);
    let mut partition = AxisPartition::in_elements(problem, policy, &layout);
    partition.avoid_bank_conflicts(problem, policy, &mut layout);
    (layout, partition)
}

pub fn lay_out_tiles(target: Target, problem: &ReduceProblem) -> Result<GridLayout> {
    let (Shape { outer, len, inner, .. }, policy) =
        (problem.shape, TilePolicy::new(target, problem));
    let (layout, partition) = partition_tiles(problem, policy);
    let splits = len.div_ceil(partition.chunk);
    let tile_blocks = layout.tile_count * splits;
    if tile_blocks > MAX_TILE_BLOCKS
        || splits > 1
            && splits.saturating_mul(count_cells_per_chunk(problem)) > Workspace::MAILBOX_CELLS
    {
        // That takes over 2^39 bytes.
        return Err(problem.make_overflow_error());
    }

    let threads = partition
        .count_readers(&layout)
        .max(layout.count_copiers())
        .min(policy.threads)
        .next_multiple_of(32);
    let mut tile = partition.make_params(problem, &layout, threads);
    let mut split = SplitReduceParams {
        splits: splits as u32,
        tile_blocks: tile_blocks as u32,
        ..Default::default()
    };
    let mut blocks = tile_blocks;
    if splits > 1 {
        split.output_count = (outer * inner) as u32;
        split.final_layout = make_final_layout(outer * inner, splits, threads);
        blocks += count_parts(problem)
            * (outer * inner).div_ceil(split.final_layout.columns.value.into());
    }

    let word_key_bytes = if tile.word_columns.value != 0 {
        (16 * threads) << u32::from(problem.has_two_sides())
    } else {
        0
    };
    let table_bytes =
        word_key_bytes + count_table_bytes(tile.thread_layout, threads, problem.count_key_words(1));
    let tile_bytes = if partition.rows < partition.chunk {
        tile.copy.buffer_bytes = tile.copy.buffer_bytes.max(table_bytes as u32);
        2 * u64::from(tile.copy.buffer_bytes)
    } else {
        u64::from(tile.copy.buffer_bytes) + table_bytes
    };
    let final_bytes = count_table_bytes(
        split.final_layout,
        threads,
        problem.count_key_words(2) / count_parts(problem),
    );
    Ok(GridLayout {
        strategy: Strategy::Tiles,
        grid: [blocks as u32, 1, 1],
        block: [threads as u32, 1, 1],
        reading_blocks: tile_blocks,
        prefetching_blocks: target.count_prefetching_blocks(threads as u32),
        shared_bytes: tile_bytes.max(final_bytes) as u32,
        chunk: partition.chunk,
        tile,
        split,
    })
}
