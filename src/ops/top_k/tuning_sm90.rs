//! The choices that affect only speed, for an H100's multiprocessors. Costs are counts of
//! SASS instructions.

use cuda_minmax_kernels::common::MAX_THREADS;
use cuda_minmax_kernels::top_k::params::VECTORS_PER_THREAD;

use super::plan::TopKProblem;

pub const SHORT_ROWS_THREADS: u32 = 128;
pub const GROUP_MAXIMA_THREADS: u32 = 256;

/// The most shared memory for the top level's maxima, unless a list is larger.
pub const MAX_TOP_MAXIMA_BYTES: u64 = 32 << 10;

/// The entries of the top level that cost as much as one gathered vector.
const TOP_ENTRIES_PER_VECTOR: u64 = 3;

/// The threads of each kernel that a multiprocessor's registers hold.
const RESIDENT_GROUP_MAXIMA_THREADS: u32 = 1024;
const RESIDENT_DESCEND_THREADS: u32 = 768;

/// The time for tiles of `tile_width` lanes to take each row, in issue slots of one warp scheduler.
fn estimate_cycles(problem: &TopKProblem, tile_width: u32, instructions_per_warp: u32) -> u64 {
    // With fewer warps, a scheduler waits for dependent instructions.
    const MIN_WARPS_PER_SCHEDULER: u64 = 4;
    let scheduler_lanes = 4 * 32 * u64::from(problem.target.multiprocessors);
    let warps_per_scheduler =
        problem.params.row_count.saturating_mul(tile_width.into()) / scheduler_lanes;
    warps_per_scheduler.max(MIN_WARPS_PER_SCHEDULER).saturating_mul(instructions_per_warp.into())
}

/// The time of `descend` on rows that `short_rows` could take.
pub fn estimate_tree_cycles(problem: &TopKProblem) -> u64 {
    estimate_cycles(problem, 32, 1600)
}

/// The time of `short_rows`, in the same unit.
pub fn estimate_short_rows_cycles(
    problem: &TopKProblem,
    items_per_lane: u32,
    tile_width: u32,
) -> u64 {
    let k = problem.params.k;
    let per_item = match problem.dtype.size() {
        1 | 2 => 8,
        4 => 14,
        // Each rank needs a window of its own.
        _ => 16 + 16 * k,
    };
    let per_reduction = if tile_width == 32 { 7 } else { 6 + 3 * tile_width.ilog2() };
    estimate_cycles(problem, tile_width, 120 + (per_item + k) * items_per_lane + k * per_reduction)
}

/// A threshold is refined until at most this many candidates reach it.
pub fn choose_accepted_count(k: u32) -> u32 {
    k + k / 8 + 16
}

/// The length of a list in shared memory. Random data rarely overflow it.
pub fn choose_capacity(k: u64) -> u64 {
    k + k / 2 + 64
}

/// The longest final list that a block ranks by comparing all pairs.
pub fn choose_max_counted_length(thread_count: u32) -> u32 {
    (100 * thread_count).isqrt()
}

/// How many levels of maxima the grid stores before one block takes each row.
pub fn choose_stored_levels(problem: &TopKProblem) -> usize {
    /// Up to here, one block reads a row faster than a launch takes.
    const MAX_VECTORS_FOR_ONE_BLOCK: u64 = 4096;
    /// From here on there are several waves of blocks, so the last wave matters little.
    const MANY_ROWS_PER_MULTIPROCESSOR: u64 = 24;
    /// The vectors that a block gathers in the time that another launch and level take.
    const VECTORS_PER_LEVEL: u64 = 4000;

    let vector_count = problem.position_count.div_ceil(problem.get_vector_length());
    let rows_per_multiprocessor =
        problem.params.row_count / u64::from(problem.target.multiprocessors);
    if vector_count <= MAX_VECTORS_FOR_ONE_BLOCK
        || rows_per_multiprocessor >= MANY_ROWS_PER_MULTIPROCESSOR
    {
        return 0;
    }
    let estimate_cost = |level_count: usize| {
        let (mut vector_count, mut cost) = (vector_count, 0);
        for levels_between in (0..level_count).rev() {
            let log2_group_vectors =
                choose_log2_group_vectors(problem, vector_count, levels_between);
            cost += VECTORS_PER_LEVEL + (u64::from(problem.params.k) << log2_group_vectors);
            vector_count =
                (vector_count >> log2_group_vectors).div_ceil(problem.get_vector_length());
        }
        cost + vector_count * problem.get_vector_length() / TOP_ENTRIES_PER_VECTOR
    };
    if estimate_cost(1) <= estimate_cost(2) { 1 } else { 2 }
}

/// The group size of a level of `vector_count` vectors, with `levels_between` it and the top level.
///
/// The descent reads k groups of each level, and every entry of the top level. The product of those
/// costs is fixed, so their sum is least where they are equal.
pub fn choose_log2_group_vectors(
    problem: &TopKProblem,
    vector_count: u64,
    levels_between: usize,
) -> u32 {
    let lanes = (problem.get_vector_length() as f64).powi(levels_between as i32);
    let product =
        vector_count as f64 / (TOP_ENTRIES_PER_VECTOR as f64 * f64::from(problem.params.k) * lanes);
    let balanced = (product.log2() / (levels_between + 2) as f64).round().max(0.0) as u32;
    // Above 32 vectors a warp reads a group in a loop, so large groups must still fill the GPU.
    let concurrent_groups = problem.target.multiprocessors * RESIDENT_GROUP_MAXIMA_THREADS / 32
        * VECTORS_PER_THREAD as u32;
    let for_occupancy =
        problem.params.row_count.saturating_mul(vector_count) / u64::from(concurrent_groups);
    balanced.min(for_occupancy.max(32).ilog2())
}

/// How often a block of `group_maxima` reads `iteration_vectors` of a row's `vector_count`.
pub fn choose_chunk_iterations(
    problem: &TopKProblem,
    vector_count: u64,
    iteration_vectors: u32,
) -> u32 {
    let resident_blocks =
        problem.target.multiprocessors * RESIDENT_GROUP_MAXIMA_THREADS / GROUP_MAXIMA_THREADS;
    let block_count =
        problem.params.row_count.saturating_mul(vector_count) / u64::from(iteration_vectors);
    let has_small_groups = iteration_vectors <= GROUP_MAXIMA_THREADS * VECTORS_PER_THREAD as u32;
    if has_small_groups && block_count > resident_blocks.into() { 2 } else { 1 }
}

/// The block size of `descend`, whose largest step reads `vector_count` vectors.
pub fn choose_descend_threads(problem: &TopKProblem, vector_count: u64, shared_bytes: u32) -> u32 {
    let for_latency = vector_count.div_ceil(2).max(problem.params.k.into());
    // Each warp repeats the fixed costs, so more threads help only while the GPU has room for them.
    let resident_threads = u64::from(problem.target.multiprocessors * RESIDENT_DESCEND_THREADS);
    let for_occupancy = (resident_threads / problem.params.row_count).max(
        (RESIDENT_DESCEND_THREADS * shared_bytes)
            .div_ceil(problem.target.shared_bytes)
            .next_power_of_two()
            .into(),
    );
    (for_latency.next_power_of_two().min(1 << for_occupancy.ilog2())).clamp(32, MAX_THREADS.into())
        as u32
}

/// About how many blocks a pass of `radix_select` has.
pub fn choose_radix_blocks(problem: &TopKProblem) -> u64 {
    problem.target.tuning.blocks.unwrap_or(2 * problem.target.multiprocessors).into()
}
