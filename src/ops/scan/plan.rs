//! Validates a scan, and chooses its tiles.

use cuda_minmax_kernels::common::vector::count_vector_lanes;
use cuda_minmax_kernels::common::{Columns, DeviceAddress, Divisor};
use cuda_minmax_kernels::scan::entries::{Stage, select_kernel};
use cuda_minmax_kernels::scan::params::*;

use super::Scan;
use crate::error::Result;
use crate::ops::dense::{InputView, allocate_zeroed};
use crate::ops::outputs::OutputSpans;
use crate::ops::sides::{Results, SideGroup};
use crate::runtime::{Launch, Plan, Target};
use crate::{DeviceSpan, Reduction};

const THREAD_COUNT: u32 = 256;
/// The sets of lanes that a thread of `rows` scans. An array that would leave multiprocessors idle gets
/// fewer.
const MAX_VECTORS_PER_THREAD: u64 = 8;
/// The block of `columns` for a small array.
const MIN_THREAD_COUNT: u32 = 128;
/// With fewer chains in a tile, its rows are shorter than a cache line.
const MIN_TILE_WIDTH: u64 = 8;
/// With this many threads on each multiprocessor, `columns` hides the latency of memory.
const BUSY_THREAD_COUNT: u64 = 512;

struct ScanProblem<'a> {
    target: Target,
    view: &'a InputView<'a>,
    input: DeviceAddress,
    is_backward: bool,
}

pub fn plan_scan(
    target: Target,
    input: DeviceSpan,
    reduction: &Reduction,
    scan: Scan,
    outputs: &OutputSpans,
) -> Result<Plan> {
    reduction.check_nonempty_axes()?;
    let view = InputView::new(input, reduction, 1)?;
    let ([_, axis_length, inner], count) =
        (view.split_at_axis(view.axes[0]), view.count_elements());
    let position_count = if inner == 1 { count } else { axis_length };
    let results =
        Results { dtype: view.dtype(), nan: reduction.nan, count, axis_length, position_count };
    let (groups, mut plan) = (SideGroup::list(target, outputs, results)?, Plan::default());
    if count == 0 {
        return Ok(plan);
    }
    let input = view.make_dense(&mut plan)?;
    let problem = ScanProblem { target, view: &view, input, is_backward: scan.is_backward };
    for mut group in groups {
        if scan.prefers_highest_index {
            group.iter_sides().for_each(|side| side.rank_sign = 1);
        }
        let launch = match inner {
            1 => problem.plan_rows(&mut plan, group)?,
            _ => problem.plan_columns(&mut plan, group)?,
        };
        plan.launches.push(launch);
    }
    Ok(plan)
}

impl ScanProblem<'_> {
    fn plan_rows(&self, plan: &mut Plan, mut group: SideGroup) -> Result<Launch> {
        let (view, kind, dtype) = (self.view, group.kind, self.view.dtype());
        let (element_count, length) = (view.count_elements(), view.get_matrix_shape()[0]);
        let lane_count = u64::from(kind.count_lanes(dtype.size()));

        let vector_length = count_vector_lanes(dtype.size()) as u64;
        let thread_count = self.target.limit_threads(THREAD_COUNT);
        let block_vectors = u64::from(thread_count) * vector_length;
        let max_vectors = MAX_VECTORS_PER_THREAD * lane_count / vector_length;
        let vectors_per_thread =
            (element_count / block_vectors / u64::from(self.target.multiprocessors))
                .clamp(2, max_vectors);
        let tile_length = block_vectors << vectors_per_thread.ilog2();
        let tile_count = element_count.div_ceil(tile_length);
        let grid = group.make_grid(tile_count, view.shape())?;

        let padding = element_count.next_multiple_of(vector_length) - element_count;
        let phase = if self.is_backward { (length - padding % length) % length } else { 0 };
        if tile_count > 1 && (phase != 0 || !tile_length.is_multiple_of(length)) {
            self.allocate_trees(plan, &mut group, 1, tile_count, kind.count_score_bytes(dtype))?;
        }
        let params = RowsParams {
            sides: group.sides,
            input: self.input,
            element_count,
            length: Divisor::new(length),
            phase,
            vector_stride: 32 * lane_count % length,
            head_pattern: (0..lane_count).step_by(length as usize).map(|lane| 1 << lane).sum(),
            chunk_length: tile_length as u32 / (thread_count / 32),
            tile_count: tile_count as u32,
            tile_length: Divisor::new(tile_length),
            is_backward: self.is_backward.into(),
            is_aligned: group.is_aligned_with(self.input).into(),
        };
        let kernel = select_kernel(Stage::Rows, kind, dtype);
        let shared_bytes = ROWS_HEADER_BYTES + tile_length as u32 * dtype.size() as u32;
        Ok(Launch::new(kernel, grid, [thread_count, 1, 1], shared_bytes, params))
    }

    fn plan_columns(&self, plan: &mut Plan, mut group: SideGroup) -> Result<Launch> {
        let (view, kind, dtype) = (self.view, group.kind, self.view.dtype());
        let [outer, length, inner] = view.split_at_axis(view.axes[0]);
        let columns =
            Columns::new(inner, kind.count_lanes(dtype.size()), group.is_aligned_with(self.input));
        let chain_count = outer * columns.thread_count.value;
        let threads_per_chain = length.div_ceil(ROWS_PER_THREAD.into()).next_power_of_two();
        let is_small = chain_count.saturating_mul(threads_per_chain)
            < BUSY_THREAD_COUNT * u64::from(self.target.multiprocessors);
        let thread_count =
            self.target.limit_threads(if is_small { MIN_THREAD_COUNT } else { THREAD_COUNT });
        // A tile spans the axis where it can, and then needs no look-back.
        let min_width = chain_count.next_power_of_two().min(MIN_TILE_WIDTH);
        let tile_width = (u64::from(thread_count) / threads_per_chain).max(min_width);
        let tiles_per_chain =
            length.div_ceil(u64::from(thread_count) / tile_width * u64::from(ROWS_PER_THREAD));
        let strip_count = chain_count.div_ceil(tile_width);
        let grid = group.make_grid(strip_count.saturating_mul(tiles_per_chain), view.shape())?;

        let score_bytes = kind.count_lane_score_bytes(dtype);
        if tiles_per_chain > 1 {
            self.allocate_trees(
                plan,
                &mut group,
                strip_count * tile_width,
                tiles_per_chain,
                score_bytes,
            )?;
        }
        let params = ColumnsParams {
            sides: group.sides,
            input: self.input,
            columns,
            length,
            chain_count,
            strip_count: Divisor::new(strip_count),
            tiles_per_chain: tiles_per_chain as u32,
            log2_tile_width: tile_width.ilog2(),
            is_backward: self.is_backward.into(),
        };
        let shared_bytes = TICKET_BYTES + (thread_count + tile_width as u32) * score_bytes;
        let kernel = select_kernel(Stage::Columns, kind, dtype);
        Ok(Launch::new(kernel, grid, [thread_count, 1, 1], shared_bytes, params))
    }

    /// A look-back tree for each chain and side, with `tile_count` leaves of `node_bytes`.
    fn allocate_trees(
        &self,
        plan: &mut Plan,
        group: &mut SideGroup,
        chain_count: u64,
        tile_count: u64,
        node_bytes: u32,
    ) -> Result<()> {
        let cell_count = COUNTER_CELLS
            + chain_count * count_tree_nodes(tile_count as u32) * u64::from(node_bytes / 4);
        group.allocate_temporaries(8 * cell_count, |bytes| {
            allocate_zeroed(plan, bytes, self.view.shape())
        })
    }
}
