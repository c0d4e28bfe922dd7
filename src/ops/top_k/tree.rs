//! Plans the levels of group maxima, and the block that descends through them.

use cuda_minmax_kernels::common::{Divisor, MAX_THREADS};
use cuda_minmax_kernels::top_k::entries::{Stage, select_kernel};
use cuda_minmax_kernels::top_k::params::*;

use super::plan::{Strategy, TopKProblem};
use super::tuning_sm90::{self as tuning, GROUP_MAXIMA_THREADS};
use crate::error::Result;
use crate::runtime::{Launch, Plan};

/// The strategies, by their number of stored levels.
const STRATEGIES: [Strategy; 3] =
    [Strategy::TreeInBlock, Strategy::TreeWithOneLevel, Strategy::TreeWithTwoLevels];

/// The kernels' positions are `u32`, and round up to whole groups.
const MAX_POSITION_COUNT: u64 = 3 << 30;

/// A stored level has at most this many entries for each result, or else [`MAX_SPARE_ENTRIES`] in
/// all. That bounds the workspace by the output.
const MAX_ENTRIES_PER_RESULT: u64 = 256;
const MAX_SPARE_ENTRIES: u64 = 1 << 20;

/// `None` if the row is too long, or its candidates do not fit in shared memory.
pub fn plan(problem: &TopKProblem) -> Option<Result<Plan>> {
    let k = u64::from(problem.params.k);
    let candidate_size = problem.dtype.size().max(4) as u64 * 2;
    let capacity = tuning::choose_capacity(k).min(problem.position_count).next_multiple_of(2);
    let list_bytes = capacity * candidate_size;
    // The spare list holds the top level's maxima first, and those must outnumber k.
    let shared_limit = u64::from(problem.target.shared_bytes - count_histogram_bytes(MAX_THREADS));
    if problem.excludes(&STRATEGIES)
        || problem.position_count > MAX_POSITION_COUNT
        || 2 * list_bytes > shared_limit
    {
        return None;
    }
    let max_top_bytes =
        list_bytes.max(tuning::MAX_TOP_MAXIMA_BYTES).min(shared_limit - list_bytes) / 16 * 16;
    let forced_levels = STRATEGIES.iter().position(|&strategy| problem.is_forced(strategy));
    let stored_levels = forced_levels.unwrap_or_else(|| tuning::choose_stored_levels(problem));
    let tree = Tree::new(problem, stored_levels, max_top_bytes / problem.dtype.size() as u64);
    Some(tree.plan(problem, capacity as u32, list_bytes as u32))
}

/// The levels of one row.
#[derive(Default)]
struct Tree {
    levels: [Level; STRATEGIES.len()],
    /// The vectors of each level.
    vector_counts: [u64; STRATEGIES.len()],
    stored_level_count: usize,
    /// The level that lies in shared memory.
    top_level: usize,
    workspace_bytes: u64,
}

impl Tree {
    fn new(problem: &TopKProblem, stored_level_count: usize, max_top_entries: u64) -> Self {
        let (row_count, lanes) = (problem.params.row_count, problem.get_vector_length());
        let max_stored_entries = (MAX_ENTRIES_PER_RESULT * u64::from(problem.params.k))
            .max(MAX_SPARE_ENTRIES / row_count);
        let mut tree =
            Self { stored_level_count, top_level: stored_level_count.max(1), ..Self::default() };
        tree.vector_counts[0] = problem.position_count.div_ceil(lanes);
        for level in 1..=tree.top_level {
            let (below, vectors_below) =
                (&mut tree.levels[level - 1], tree.vector_counts[level - 1]);
            let max_entries = if level == tree.top_level {
                max_top_entries.min(max_stored_entries)
            } else {
                max_stored_entries
            };
            below.log2_group_vectors =
                tuning::choose_log2_group_vectors(problem, vectors_below, tree.top_level - level)
                    .max(vectors_below.div_ceil(max_entries).next_power_of_two().ilog2());
            let vector_count = vectors_below.div_ceil(lanes << below.log2_group_vectors);
            tree.levels[level] = Level {
                offset: tree.workspace_bytes,
                row_pitch: 16 * vector_count as u32,
                log2_span: below.log2_span + below.log2_group_vectors + lanes.ilog2(),
                log2_group_vectors: 0,
            };
            tree.vector_counts[level] = vector_count;
            if level <= stored_level_count {
                tree.workspace_bytes = row_count
                    .saturating_mul(16 * vector_count)
                    .saturating_add(tree.workspace_bytes);
            }
        }
        tree
    }

    fn plan(&self, problem: &TopKProblem, capacity: u32, list_bytes: u32) -> Result<Plan> {
        let launches =
            (0..self.stored_level_count).map(|level| self.plan_group_maxima(problem, level));
        let launches = launches
            .chain([self.plan_descent(problem, capacity, list_bytes)])
            .collect::<Result<_>>()?;
        Ok(Plan { launches, workspace_bytes: self.workspace_bytes, ..Plan::default() })
    }

    /// The launch that reads `level` and stores the next.
    fn plan_group_maxima(&self, problem: &TopKProblem, level: usize) -> Result<Launch> {
        let (source, vector_count) = (self.levels[level], self.vector_counts[level]);
        let thread_count = problem.target.limit_threads(GROUP_MAXIMA_THREADS);
        let iteration_vectors =
            (thread_count / 32 * VECTORS_PER_THREAD as u32) << source.log2_group_vectors.max(5);
        let chunk_vectors = iteration_vectors
            * tuning::choose_chunk_iterations(problem, vector_count, iteration_vectors);
        let chunks_per_row = vector_count.div_ceil(chunk_vectors.into());
        let params = GroupMaximaParams {
            problem: problem.params,
            source,
            destination: self.levels[level + 1],
            chunks_per_row: Divisor::new(chunks_per_row),
            chunk_vectors,
        };
        let grid = problem.make_grid(problem.params.row_count, chunks_per_row)?;
        Ok(Launch::new(
            select_kernel(Stage::GroupMaxima, problem.dtype),
            grid,
            [thread_count, 1, 1],
            0,
            params,
        ))
    }

    fn plan_descent(
        &self,
        problem: &TopKProblem,
        capacity: u32,
        list_bytes: u32,
    ) -> Result<Launch> {
        let (k, element_size) = (problem.params.k, problem.dtype.size() as u32);
        let top = self.levels[self.top_level];
        let array_bytes =
            list_bytes + list_bytes.max(16 * self.vector_counts[self.top_level] as u32);
        let gathered_vectors =
            self.levels.iter().map(|level| u64::from(k) << level.log2_group_vectors);
        let first_vectors = self.vector_counts[self.stored_level_count];
        let vector_count = gathered_vectors.fold(first_vectors, u64::max);
        let thread_count = problem.target.limit_threads(tuning::choose_descend_threads(
            problem,
            vector_count,
            array_bytes,
        ));
        let position_bits = problem.count_position_bits().max(top.log2_span + 1);
        let params = DescendParams {
            problem: problem.params,
            levels: [self.levels[0], self.levels[1]],
            top,
            stored_level_count: self.stored_level_count as u32,
            position_shift: 8 * element_size.max(4) - position_bits,
            accepted_count: tuning::choose_accepted_count(k).min(capacity),
            capacity,
            max_counted_length: tuning::choose_max_counted_length(thread_count),
        };
        let (kernel, grid) = (
            select_kernel(Stage::Descend, problem.dtype),
            problem.make_grid(problem.params.row_count, 1)?,
        );
        Ok(Launch::new(
            kernel,
            grid,
            [thread_count, 1, 1],
            count_histogram_bytes(thread_count) + array_bytes,
            params,
        ))
    }
}
