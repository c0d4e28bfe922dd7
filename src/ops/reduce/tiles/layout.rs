//! Which results a tile has, and where their elements lie in shared memory.

use cuda_minmax_kernels::common::SmallDivisor;
use cuda_minmax_kernels::reduce::params::{CopyParams, Distance};

use super::banks::{AccessPattern, COPY_WAVEFRONTS, HIDDEN_WAVEFRONTS};
use super::policy::TilePolicy;
use super::{count_efficient_columns, count_splits};
use crate::ops::reduce::problem::{ReduceProblem, SECTOR_BYTES, Shape};

/// Threads go along a run only if each run gets this many, a cache line's worth.
const MIN_THREADS_PER_RUN: u64 = 8;

/// Equal runs of bytes that lie `stride` apart in global memory, and `pitch` in shared memory.
#[derive(Clone, Copy)]
struct Run {
    stride: u64,
    pitch: u64,
    /// Aligned vectors that cover one.
    vectors: u64,
}

impl Run {
    /// `start_bits` has every low bit that the first one's address may have.
    fn new(bytes: u64, stride: u64, start_bits: u64) -> Self {
        let alignment = 1 << (start_bits | stride | 16).trailing_zeros();
        let vectors = (bytes + 16 - alignment).div_ceil(16);
        Self { stride, pitch: 16 * vectors + stride % 16, vectors }
    }
}

#[derive(Clone, Copy)]
pub struct TileLayout {
    pub slices: u64,
    pub columns: u64,
    /// How many lie along `inner`, and how many cover all results.
    pub strips: u64,
    pub tile_count: u64,
    pub slice_pitch: u64,
    pub row_pitch: u64,
    /// `None` where a whole stage is one run.
    run: Option<Run>,
    rows_are_runs: bool,
}

/// Less padding shares its sectors with elements, so it costs nothing to copy.
fn is_padded(problem: &ReduceProblem) -> bool {
    problem.get_byte_strides()[1] >= problem.shape.inner * problem.element_size() + SECTOR_BYTES
}

fn count_slice_bytes(problem: &ReduceProblem) -> u64 {
    (problem.shape.len - 1) * problem.get_byte_strides()[1]
        + problem.shape.inner * problem.element_size()
}

fn make_slice_run(problem: &ReduceProblem) -> Run {
    Run::new(count_slice_bytes(problem), problem.get_byte_strides()[0], problem.line_offset)
}

/// How many whole axes a stage holds.
fn count_axes_per_stage(problem: &ReduceProblem, policy: TilePolicy) -> u64 {
    policy.stage_bytes / (problem.shape.len * problem.element_size())
}

/// One for each thread, or the same few for each if a stage holds about that many axes.
fn count_max_outputs(problem: &ReduceProblem, policy: TilePolicy) -> u64 {
    ((count_axes_per_stage(problem, policy) + policy.threads / 4) / policy.threads).max(1)
        * policy.threads
}

fn choose_columns(problem: &ReduceProblem, policy: TilePolicy) -> u64 {
    let (Shape { outer, len, inner, .. }, size) = (problem.shape, problem.element_size());
    let max_outputs = if policy.reads_words {
        policy.count_elements_per_load()
    } else {
        count_max_outputs(problem, policy)
    };
    let mut widest = count_axes_per_stage(problem, policy)
        .min(max_outputs)
        .max(policy.count_strip_columns(problem));
    let max_outputs_if_whole =
        if policy.reads_words { max_outputs } else { max_outputs + policy.threads };
    let is_one_tile = inner <= max_outputs_if_whole && policy.fits_one_stage(len * inner * size);
    if outer >= policy.blocks && is_one_tile {
        // Its strips would be too small to be worth a block each.
        widest = widest.max(inner);
    }
    let mut strips = inner.div_ceil(widest);
    let is_wide = inner * size >= 4 * policy.strip_bytes
        || outer > 1 && inner >= 2 * count_efficient_columns(problem);
    if (strips > 1 || is_wide) && outer * strips < policy.blocks {
        // More strips take up the blocks that splitting the axis would leave over.
        let splits = count_splits(problem, policy, outer * strips, inner.div_ceil(strips));
        strips = (policy.blocks / (outer * splits)).min(inner * size / SECTOR_BYTES).max(strips);
    }
    if (strips > 1 || is_padded(problem)) && MIN_THREADS_PER_RUN * len > policy.threads {
        // Each row is a run, and each of its vectors needs a thread.
        widest = widest.min(16 * (policy.threads - 1) / size);
        strips = strips.max(inner.div_ceil(widest));
    }
    if strips == 1 {
        return inner;
    }
    let is_aligned =
        (problem.get_byte_strides()[1] | problem.line_offset).is_multiple_of(SECTOR_BYTES);
    let unit = if is_aligned { SECTOR_BYTES / size } else { 1 };
    inner.div_ceil(strips).next_multiple_of(unit).min(widest).min(inner)
}

impl TileLayout {
    pub fn new(problem: &ReduceProblem, policy: TilePolicy) -> Self {
        let (Shape { outer, len, inner, .. }, size) = (problem.shape, problem.element_size());
        let ([outer_stride, axis_stride], columns) =
            (problem.get_byte_strides(), choose_columns(problem, policy));
        let (row_bytes, start_bits) = (columns * size, problem.line_offset | outer_stride);

        let rows_are_runs = columns < inner || is_padded(problem);
        let (run, row_pitch, slice_pitch) = if rows_are_runs {
            let strip_bits = if columns < inner { row_bytes | (inner * size) } else { 0 };
            let run = Run::new(row_bytes, axis_stride, start_bits | strip_bits);
            (Some(run), run.pitch, len.saturating_mul(run.pitch))
        } else {
            let run = (outer_stride >= count_slice_bytes(problem) + SECTOR_BYTES)
                .then(|| make_slice_run(problem));
            (run, axis_stride, run.map_or(outer_stride, |run| run.pitch))
        };

        // Small values are packed with less work in a tile of one slice, if that is worth a block.
        let packs = !problem.is_indexed()
            && size < 4
            && columns >= 8 * policy.threads
            && slice_pitch >= 3 << 10;
        let mut slices = 1;
        if outer > 1 && problem.shape.has_regular_slices && columns == inner && !packs {
            let least = if policy.fits_one_stage(slice_pitch.saturating_mul(2)) { 2 } else { 1 };
            let spread_out =
                (policy.stage_bytes / slice_pitch).max(least).min(outer.div_ceil(policy.blocks));
            slices = spread_out.min(count_max_outputs(problem, policy) / columns).max(1);
        }
        if inner == 1 && slices < policy.threads && 4 * slices <= 3 * slices.next_power_of_two() {
            // A row has a power of two of threads, so other numbers of rows would leave many idle.
            slices = 1 << (slices * 3 / 2).min(outer).ilog2();
        }
        if run.is_some_and(|run| run.vectors > policy.threads) {
            let runs_in_a_slice = if rows_are_runs { len } else { 1 };
            slices = slices.min(policy.threads / MIN_THREADS_PER_RUN / runs_in_a_slice).max(1);
        }
        let run = run.filter(|_| rows_are_runs || slices > 1);
        let strips = if columns < inner { inner.div_ceil(columns) } else { 1 };
        let tile_count = strips * if slices > 1 { outer.div_ceil(slices) } else { outer };
        Self { slices, columns, strips, tile_count, slice_pitch, row_pitch, run, rows_are_runs }
    }

    /// Whether the slices could be copied one by one, to lie further apart in shared memory.
    pub fn can_pad_slices(&self, problem: &ReduceProblem, policy: TilePolicy) -> bool {
        let has_slices = !self.rows_are_runs
            && self.slices > 1
            && self.slice_pitch >= CopyParams::MIN_RUN_STRIDE;
        has_slices
            && (MIN_THREADS_PER_RUN * self.slices <= policy.threads
                || make_slice_run(problem).vectors <= policy.threads)
    }

    /// Moves slices apart, if that saves more bank conflicts than copying them one by one costs.
    /// Returns the wavefronts that `pattern` then takes.
    pub fn pad_slices(
        &mut self,
        problem: &ReduceProblem,
        policy: TilePolicy,
        pattern: AccessPattern,
    ) -> u64 {
        let mut wavefronts = pattern.count_wavefronts(self.slice_pitch);
        if wavefronts <= HIDDEN_WAVEFRONTS || !self.can_pad_slices(problem, policy) {
            return wavefronts;
        }
        let run = make_slice_run(problem);
        let copying = COPY_WAVEFRONTS * 16 * run.vectors / count_slice_bytes(problem);
        let mut least = wavefronts + COPY_WAVEFRONTS;
        for pitch in [0, 16, 32].map(|gap| run.pitch + gap) {
            let moved = pattern.count_wavefronts(pitch);
            if moved + copying < least {
                (least, wavefronts) = (moved + copying, moved);
                (self.slice_pitch, self.run) = (pitch, Some(Run { pitch, ..run }));
            }
        }
        wavefronts
    }

    /// Threads that a copy can use at least.
    pub fn count_copiers(&self) -> u64 {
        self.run.map_or(0, |run| run.vectors)
    }

    /// Of a stage of `rows` positions.
    pub fn get_extent(&self, problem: &ReduceProblem, rows: u64) -> Distance {
        let extent = |[slice, row]: [u64; 2]| {
            (self.slices - 1) * slice + (rows - 1) * row + self.columns * problem.element_size()
        };
        make_distance(
            extent(problem.get_byte_strides()),
            extent([self.slice_pitch, self.row_pitch]),
        )
    }

    /// For stages of up to `rows` positions.
    pub fn make_copy_params(&self, problem: &ReduceProblem, rows: u64, threads: u64) -> CopyParams {
        let buffer = (self.get_extent(problem, rows).shared + 22).next_multiple_of(16);
        let count = if self.rows_are_runs { self.slices * rows } else { self.slices };
        let along = |threads, limit| (threads, make_distance(16 * threads, 16 * threads), limit);
        let (threads_per_run, step, limit) = match self.run {
            None => along(threads, buffer),
            Some(run) if 2 * run.vectors > threads && MIN_THREADS_PER_RUN * count <= threads => {
                along(threads / count, 16 * run.vectors as u32)
            }
            Some(Run { stride, pitch, vectors }) => {
                let at_once = threads / vectors;
                (vectors, make_distance(at_once * stride, at_once * pitch), buffer)
            }
        };
        CopyParams {
            run_stride: self
                .run
                .map_or_else(Distance::default, |run| make_distance(run.stride, run.pitch)),
            step,
            threads_per_run: SmallDivisor::new(threads_per_run as u32),
            concurrent_runs: (threads / threads_per_run) as u32,
            limit,
            buffer_bytes: buffer,
        }
    }
}

fn make_distance(global: u64, shared: u64) -> Distance {
    Distance { global, shared: shared as u32 }
}
