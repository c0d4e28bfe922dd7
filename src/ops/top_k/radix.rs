//! Plans radix selection and the merge sort after it, which take any k and any length.

use cuda_minmax_kernels::common::Divisor;
use cuda_minmax_kernels::top_k::entries::{Stage, select_kernel};
use cuda_minmax_kernels::top_k::params::*;

use super::plan::{Strategy, TopKProblem};
use super::tuning_sm90 as tuning;
use crate::error::Result;
use crate::runtime::{Launch, Plan};

/// A block counts its chunk in `u32`.
const MAX_CHUNK_LENGTH: u64 = 1 << 30;

pub fn plan(problem: &TopKProblem) -> Result<Plan> {
    let (dtype, Problem { row_count, axis_length, k, .. }) = (problem.dtype, problem.params);
    let position_bits = problem.count_position_bits();
    let is_wide = dtype.size() == 8 || position_bits > 32 || problem.is_forced(Strategy::WideRadix);
    let (select_stage, sort_stage, candidate_size) = match is_wide {
        false => (Stage::RadixSelect, Stage::MergeSort, 8),
        true => (Stage::WideRadixSelect, Stage::WideMergeSort, 16),
    };
    let capacity = u64::from(tuning::choose_accepted_count(k)).min(axis_length);
    let lists_offset = row_count.saturating_mul(size_of::<RadixState>() as u64);

    let batch_length =
        u64::from(RADIX_THREADS) * VECTORS_PER_THREAD as u64 * problem.get_vector_length();
    let chunk_length =
        problem.position_count.div_ceil(tuning::choose_radix_blocks(problem).div_ceil(row_count));
    let chunk_length = chunk_length.next_multiple_of(batch_length).min(MAX_CHUNK_LENGTH);
    let make_launch = |stage, pass, is_last_pass: bool, chunks_per_row, shared_bytes| {
        let params = RadixParams {
            problem: problem.params,
            chunks_per_row: Divisor::new(chunks_per_row),
            chunk_length: chunk_length as u32,
            pass,
            is_last_pass: is_last_pass.into(),
            position_shift: 4 * candidate_size - position_bits,
            capacity: capacity as u32,
            lists_offset,
        };
        let grid = problem.make_grid(row_count, chunks_per_row)?;
        Ok(Launch::new(
            select_kernel(stage, dtype),
            grid,
            [RADIX_THREADS, 1, 1],
            shared_bytes,
            params,
        ))
    };

    // The most histograms that any data need; later passes exit at once.
    let candidate_bits = 8 * dtype.size() as u32 + position_bits;
    let histogram_count =
        if capacity == axis_length { 0 } else { candidate_bits.div_ceil(RADIX_BINS.ilog2()) };
    let select_passes = (0..=histogram_count + 1).map(|pass| {
        let chunks_per_row =
            if pass == 0 { 1 } else { problem.position_count.div_ceil(chunk_length) };
        let shared_bytes =
            count_histogram_bytes(RADIX_THREADS) + RADIX_STAGED_CANDIDATES * candidate_size;
        make_launch(select_stage, pass, false, chunks_per_row, shared_bytes)
    });
    let tile_count = capacity.div_ceil(SORT_TILE_LENGTH.into());
    let merge_count = tile_count.next_power_of_two().ilog2().div_ceil(MERGE_WAYS.ilog2()).max(1);
    let sort_passes = (0..=merge_count).map(|pass| match pass {
        0 => {
            make_launch(sort_stage, pass, false, tile_count, 2 * SORT_TILE_LENGTH * candidate_size)
        }
        _ => make_launch(
            sort_stage,
            pass,
            pass == merge_count,
            capacity.div_ceil(RADIX_THREADS.into()),
            0,
        ),
    });
    let launches = select_passes.chain(sort_passes).collect::<Result<_>>()?;
    // The grids' limits keep this from overflowing.
    let workspace_bytes = lists_offset + row_count * 2 * capacity * u64::from(candidate_size);
    Ok(Plan { launches, workspace_bytes, ..Plan::default() })
}
