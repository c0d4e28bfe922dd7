//! How large the tiles of a reduction should be, and how many.

use cuda_minmax_kernels::reduce::entries::Strategy;

use crate::ops::reduce::occupancy::get_carveout_bytes;
use crate::ops::reduce::problem::ReduceProblem;
use crate::ops::reduce::tuning_sm90::select_tile_policy;
use crate::runtime::Target;

/// What a plan of tiles targets. The shape may allow less.
#[derive(Clone, Copy)]
pub struct TilePolicy {
    pub threads: u64,
    pub stage_bytes: u64,
    /// The width of a tile with a long axis.
    pub strip_bytes: u64,
    /// Up to this many are made by splitting finer.
    pub blocks: u64,
    /// Whether bytes are read as words of four columns, where they can be.
    pub reads_words: bool,
}

/// More would only make tiles of single elements.
const MAX_BLOCKS: u64 = 1 << 20;

impl TilePolicy {
    pub fn new(target: Target, problem: &ReduceProblem) -> Self {
        let tuned = select_tile_policy(target, problem);
        Self {
            threads: target.tuning.threads.map_or(tuned.threads, u64::from),
            // Two buffers must fit, even if a stage is rounded up.
            stage_bytes: tuned.stage_bytes.min(get_carveout_bytes(target, Strategy::Tiles) * 3 / 8),
            blocks: target.tuning.blocks.map_or(tuned.blocks, u64::from).min(MAX_BLOCKS),
            ..tuned
        }
    }

    /// Whether `bytes` are better taken as one stage, which needs no second buffer.
    pub fn fits_one_stage(self, bytes: u64) -> bool {
        bytes <= self.stage_bytes * 3 / 2
    }

    /// How many elements the threads read with one load each.
    pub fn count_elements_per_load(self) -> u64 {
        if self.reads_words { 4 * self.threads } else { self.threads }
    }

    /// The most columns in a tile of several stages.
    pub fn count_strip_columns(self, problem: &ReduceProblem) -> u64 {
        (self.strip_bytes / problem.element_size()).min(self.count_elements_per_load())
    }

    /// How many tiles cover the results, if each has one slice.
    pub fn count_tiles(self, problem: &ReduceProblem) -> u64 {
        problem.shape.outer * problem.shape.inner.div_ceil(self.count_strip_columns(problem))
    }

    /// About how many blocks the problem is split into, or 0 if that would be more than `blocks`.
    pub fn estimate_blocks(self, problem: &ReduceProblem) -> u64 {
        let (outer, tiles) = (problem.shape.outer, self.count_tiles(problem));
        let step = self.blocks / tiles * outer;
        // Strips can be made narrower too.
        if tiles > outer && step != 0 { self.blocks / step * step } else { step }
    }
}
