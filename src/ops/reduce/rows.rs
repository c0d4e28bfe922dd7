//! The grid of the kernel on rows.

use std::ops::Range;

use cuda_minmax::grid::Mailbox;
use cuda_minmax::op::Max;
use cuda_minmax_kernels::common::vector::count_vector_lanes;
use cuda_minmax_kernels::common::{MAX_THREADS, Workspace};
use cuda_minmax_kernels::reduce::entries::Strategy;
use cuda_minmax_kernels::reduce::params::{MAX_CHUNK, VECTORS_PER_THREAD};

use super::grid::GridLayout;
use super::problem::{ReduceProblem, Shape};
use crate::error::Result;
use crate::runtime::Target;

/// Threads for each multiprocessor that keep its memory busy.
const SATURATING_THREADS: u64 = 1024;
/// Work that overflows one wave of blocks is split into at least this many, so the tail is short.
const MIN_WAVES: u64 = 8;
/// From this many bytes for each multiprocessor, rows are split into waves too: the faster ones then
/// take more.
const MIN_BYTES_FOR_WAVES: u64 = 3 << 19;
/// With this many bytes for each, half those threads are faster: they leave less to merge.
const HALF_OCCUPANCY_BYTES: Range<u64> = 48 << 10..92 << 10;
/// Below this many bytes for each, small blocks spread the work over more multiprocessors.
const SMALL_BLOCK_BYTES: u64 = 12 << 10;

/// Slots by which a mailbox may be rounded up.
const MAILBOX_SLACK: u64 = Mailbox::cells::<Max, u32>(1) as u64;
const MAX_GRID_YZ: u64 = 65535;

struct RowsPolicy {
    /// Threads that keep the GPU's memory busy.
    saturating_threads: u64,
    bytes_per_multiprocessor: u64,
    /// The caller's overrides.
    threads: Option<u64>,
    blocks: Option<u64>,
}

impl RowsPolicy {
    fn new(target: Target, problem: &ReduceProblem) -> Self {
        let bytes_per_multiprocessor =
            problem.count_input_bytes() / u64::from(target.multiprocessors);
        let threads = SATURATING_THREADS
            >> u32::from(HALF_OCCUPANCY_BYTES.contains(&bytes_per_multiprocessor));
        Self {
            saturating_threads: u64::from(target.multiprocessors) * threads,
            bytes_per_multiprocessor,
            threads: target.tuning.threads.map(u64::from),
            blocks: target.tuning.blocks.map(u64::from),
        }
    }

    /// The threads of a block that has a row or a part of one to itself.
    fn get_max_block_threads(&self) -> u64 {
        self.threads.unwrap_or(match self.bytes_per_multiprocessor / SMALL_BLOCK_BYTES {
            0 => 128,
            1..4 => 256,
            _ => 512,
        })
    }

    /// How many blocks of `threads` should share each of `rows`.
    fn count_splits(&self, rows: u64, threads: u64, in_waves: bool) -> u64 {
        let wave = match self.blocks {
            Some(blocks) => return (blocks * self.get_max_block_threads() / threads / rows).max(1),
            None => self.saturating_threads / threads,
        };
        if in_waves || rows > wave { (MIN_WAVES * wave).div_ceil(rows) } else { wave / rows }
    }

    /// The largest block, down from `max_threads`, with which `rows` can be split so as to nearly fill
    /// one wave.
    fn find_filling_block(&self, max_threads: u64, rows: u64) -> u64 {
        let fills_wave = |&threads: &u64| {
            let wave = self.saturating_threads / threads;
            wave / rows * rows * 8 >= wave * 7
        };
        let mut sizes = [max_threads, max_threads / 2, max_threads / 4]
            .into_iter()
            .filter(|&threads| threads >= 128);
        self.threads.or(sizes.find(fills_wave)).unwrap_or(max_threads.min(128))
    }
}

pub fn lay_out_rows(target: Target, problem: &ReduceProblem) -> Result<GridLayout> {
    let policy = RowsPolicy::new(target, problem);
    let (Shape { outer, len, .. }, vectors_per_thread) = (problem.shape, VECTORS_PER_THREAD as u64);
    let lanes = count_vector_lanes(problem.dtype.size()) as u64;
    let vectors = len.div_ceil(lanes);
    // `splits` go along x, and at least `row_blocks` along y and z.
    let make_layout = |splits: u64, row_blocks: u64, block: [u64; 2], chunk| {
        let z = row_blocks.div_ceil(MAX_GRID_YZ);
        if z > MAX_GRID_YZ {
            return Err(problem.make_overflow_error());
        }
        let grid = [splits, row_blocks.div_ceil(z), z];
        // Prefetching costs by the cache line, so it pays only where a warp's loads fill theirs.
        let prefetches = block[0] >= 8;
        Ok(GridLayout {
            strategy: Strategy::Rows,
            grid: grid.map(|blocks| blocks as u32),
            block: [block[0] as u32, block[1] as u32, 1],
            reading_blocks: grid.iter().product(),
            prefetching_blocks: if prefetches {
                target.count_prefetching_blocks((block[0] * block[1]) as u32)
            } else {
                0
            },
            shared_bytes: 0,
            chunk,
            tile: Default::default(),
            split: Default::default(),
        })
    };

    // Merging indices costs as much as several iterations of loads, so such rows get fewer threads, as
    // far as the GPU stays busy and an iteration still reads whole sectors.
    let for_one_iteration = vectors.div_ceil(vectors_per_thread).next_power_of_two();
    let to_saturate = policy.saturating_threads.div_ceil(outer).next_power_of_two();
    let threads_per_row = (for_one_iteration / if problem.is_indexed() { 8 } else { 1 })
        .max(to_saturate)
        .max(4)
        .min(for_one_iteration);

    if threads_per_row <= 32 || threads_per_row <= 128 && to_saturate <= 16 {
        // The most lanes that waste least on loads past the row's end.
        let widest = threads_per_row.min(32);
        let widths = [widest, (widest / 2).max(widest.min(4)), (widest / 4).max(widest.min(8))];
        let width = widths
            .into_iter()
            .filter(|&width| width >= to_saturate.min(widest))
            .min_by_key(|width| vectors.next_multiple_of(width * vectors_per_thread))
            .unwrap_or(widest);
        let rows_per_block = policy.threads.unwrap_or(128) / width;
        return make_layout(1, outer.div_ceil(rows_per_block), [width, rows_per_block], len);
    }

    // One iteration of one block is over sooner than several blocks can merge.
    let fits_one_block = for_one_iteration <= u64::from(MAX_THREADS);
    let in_waves = policy.bytes_per_multiprocessor
        >= MIN_BYTES_FOR_WAVES << (2 * u32::from(problem.is_indexed()));
    let threads = match (fits_one_block, threads_per_row.min(policy.get_max_block_threads())) {
        (true, _) => policy.threads.unwrap_or(threads_per_row),
        (false, most) if in_waves || 2 * outer * most > 3 * policy.saturating_threads => {
            policy.threads.unwrap_or(most)
        }
        (false, most) => policy.find_filling_block(most, outer),
    };
    let desired_splits = match (policy.count_splits(outer, threads, in_waves), policy.blocks) {
        (splits, Some(_)) => splits,
        _ if fits_one_block => 1,
        // With rows enough to fill the GPU, a chunk must be worth its merging.
        (splits, None) if outer * threads > policy.saturating_threads => {
            splits.min(vectors / (4 * threads * vectors_per_thread))
        }
        (splits, None) => splits,
    };
    let max_splits = (Workspace::MAILBOX_CELLS / (outer * problem.count_key_words(2)))
        .saturating_sub(MAILBOX_SLACK)
        .max(1);
    let positions_per_iteration = threads * vectors_per_thread * lanes;
    // Blocks that run in lockstep, a multiple of an iteration apart, would contend for a few memory
    // channels. Whole iterations would also leave a few large blocks unevenly loaded.
    let min_iterations =
        if policy.bytes_per_multiprocessor >= HALF_OCCUPANCY_BYTES.start && threads >= 256 {
            1
        } else {
            4
        };
    let is_fine_grained =
        !in_waves && len >= min_iterations * positions_per_iteration * desired_splits;
    let granularity = if is_fine_grained { 32 * lanes } else { positions_per_iteration };
    let chunk = len
        .div_ceil(desired_splits.clamp(1, max_splits))
        .next_multiple_of(granularity)
        .min(MAX_CHUNK);
    let splits = len.div_ceil(chunk);
    if splits > max_splits {
        // That takes over 2^38 elements.
        return Err(problem.make_overflow_error());
    }
    make_layout(splits, outer, [threads, 1], chunk)
}
