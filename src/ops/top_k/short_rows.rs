//! Plans rows that fit in a warp's registers.

use cuda_minmax_kernels::top_k::entries::{list_short_row_stages, select_kernel};
use cuda_minmax_kernels::top_k::params::ShortRowsParams;

use super::plan::{Strategy, TopKProblem};
use super::tuning_sm90::{SHORT_ROWS_THREADS, estimate_short_rows_cycles, estimate_tree_cycles};
use crate::error::Result;
use crate::runtime::{Launch, Plan};

/// `None` if a row does not fit, or the tree is faster.
pub fn plan(problem: &TopKProblem) -> Option<Result<Plan>> {
    let (params, is_forced) = (problem.params, problem.is_forced(Strategy::ShortRows));
    let shapes =
        list_short_row_stages(problem.dtype).iter().filter_map(|&(stage, items_per_lane)| {
            let tile_width =
                params.axis_length.div_ceil(items_per_lane.into()).max(params.k.into());
            let tile_width = (tile_width <= 32).then(|| (tile_width as u32).next_power_of_two())?;
            Some((
                estimate_short_rows_cycles(problem, items_per_lane, tile_width),
                stage,
                tile_width,
            ))
        });
    let (cycles, stage, tile_width) = shapes.min_by_key(|&(cycles, ..)| cycles)?;
    if problem.excludes(&[Strategy::ShortRows])
        || cycles > estimate_tree_cycles(problem) && !is_forced
    {
        return None;
    }
    let thread_count = problem.target.limit_threads(SHORT_ROWS_THREADS);
    let grid = problem.make_grid(params.row_count.div_ceil((thread_count / tile_width).into()), 1);
    let params = ShortRowsParams { problem: params, log2_tile_width: tile_width.ilog2() };
    Some(grid.map(|grid| {
        Launch::new(select_kernel(stage, problem.dtype), grid, [thread_count, 1, 1], 0, params)
            .into()
    }))
}
