//! Which kernel does a first pass, and with what grid. The constants were chosen on an H100.

use std::cell::RefCell;

use cuda_minmax_kernels::reduce::entries::Strategy;
use cuda_minmax_kernels::reduce::params::{SplitReduceParams, TileParams};
use rustc_hash::FxHashMap;

use super::occupancy::OccupancyLimiter;
use super::problem::{ReduceProblem, Shape};
use super::rows::lay_out_rows;
use super::tiles::lay_out_tiles;
use crate::error::Result;
use crate::runtime::Target;

/// The cache is emptied when it has this many layouts.
const CACHE_CAPACITY: usize = 256;

/// The part of a launch that does not depend on its buffers.
#[derive(Clone, Copy)]
pub struct GridLayout {
    pub strategy: Strategy,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The blocks that read the input.
    pub reading_blocks: u64,
    pub prefetching_blocks: u32,
    pub shared_bytes: u32,
    pub chunk: u64,
    pub tile: TileParams,
    pub split: SplitReduceParams,
}

#[derive(PartialEq, Eq, Hash)]
struct PlanKey(Target, ReduceProblem);

/// Programs repeat their shapes, so layouts are cached.
pub fn get_grid_layout(target: Target, problem: &ReduceProblem) -> Result<GridLayout> {
    thread_local!(static CACHE: RefCell<FxHashMap<PlanKey, GridLayout>> = RefCell::default());
    let key = PlanKey(target, *problem);
    let cached = CACHE.try_with(|cache| cache.borrow().get(&key).copied());
    if let Ok(Some(layout)) = cached {
        return Ok(layout);
    }
    let layout = lay_out_grid(target, problem)?;
    // A call from a thread-local's destructor may find the cache gone.
    _ = CACHE.try_with(|cache| {
        let mut cache = cache.borrow_mut();
        if cache.len() == CACHE_CAPACITY {
            cache.clear();
        }
        cache.insert(key, layout);
    });
    Ok(layout)
}

fn lay_out_grid(target: Target, problem: &ReduceProblem) -> Result<GridLayout> {
    let takes_rows = problem.shape.has_rows_of_vectors(problem.element_size())
        && !problem.dtype.is_complex()
        && target
            .forced_strategy
            .map_or_else(|| prefers_rows(target, problem), |it| it == Strategy::Rows as u8);
    let layout =
        if takes_rows { lay_out_rows(target, problem) } else { lay_out_tiles(target, problem) }?;
    let shared_bytes = OccupancyLimiter::new(target, layout.strategy).pad_shared_bytes(&layout);
    Ok(GridLayout { shared_bytes, ..layout })
}

/// Loading straight into registers is fastest, unless unaligned ends or merging weigh much in a row.
fn prefers_rows(target: Target, problem: &ReduceProblem) -> bool {
    let (Shape { outer, len, outer_stride, has_regular_slices, .. }, size) =
        (problem.shape, problem.element_size());
    let (row_bytes, has_two_indices) = (len * size, problem.has_two_indices());
    let is_aligned = (problem.line_offset | (outer_stride * size) | row_bytes).is_multiple_of(16);
    // Other lengths would waste much of the last iteration.
    let fills_iterations = match row_bytes {
        ..512 | 16384..65536 => row_bytes >= 64 && row_bytes.is_power_of_two(),
        512..16384 => row_bytes.is_multiple_of(512),
        65536.. => true,
    };
    let straddles_lines = !is_aligned || problem.line_offset != 0;
    let rows_per_multiprocessor = outer.div_ceil(target.multiprocessors.into());
    match (problem.count_load_kib(target), rows_per_multiprocessor) {
        _ if !has_regular_slices && row_bytes < 16 << 10 => true,
        (..4, _) if has_two_indices && size < 4 && row_bytes >= 16 << 10 => false,
        (..4, _) => is_aligned || row_bytes >= 4 << 10,
        (..44, ..=4) => row_bytes >= 4 << 10 || is_aligned && !has_two_indices,
        (400.., _) if has_two_indices && size >= 4 && straddles_lines => false,
        _ if has_two_indices => outer <= 16,
        (_, 1) | (..150, ..=4) => true,
        (_, ..=4) if size == 1 => true,
        _ => is_aligned && fills_iterations,
    }
}
