//! A tile's part of the axis, its stages, and how threads share those.

use cuda_minmax_kernels::common::SmallDivisor;
use cuda_minmax_kernels::reduce::params::*;

use super::banks::{AccessPattern, MAX_GATHER_WAVEFRONTS};
use super::count_splits;
use super::layout::TileLayout;
use super::policy::TilePolicy;
use crate::ops::reduce::problem::ReduceProblem;
use crate::ops::reduce::thread_layout::make_reader_layout;

/// Up to this many of a column's cells in words are merged sooner by one thread than by several.
const MAX_SERIAL_CELLS: u64 = 7;

/// An axis in chunks, and a chunk in stages.
#[derive(Clone, Copy)]
pub struct AxisPartition {
    pub chunk: u64,
    /// Positions in a whole stage.
    pub rows: u64,
    /// Positions that are read at once.
    threads_per_output: u64,
    /// How many times that a batch covers.
    batch: u64,
    /// The columns that a row counts as, if it is read in words.
    word_columns: Option<u64>,
    /// Whether a thread computes four adjacent results at once.
    gathers: bool,
}

impl AxisPartition {
    /// `None` if bytes cannot be read that way.
    pub fn in_words(
        problem: &ReduceProblem,
        policy: TilePolicy,
        layout: &TileLayout,
    ) -> Option<Self> {
        let (columns, batch) =
            (layout.columns.next_multiple_of(4).min(layout.row_pitch), WORD_BATCH as u64);
        if layout.slices > 1 {
            return None;
        }
        let partition = Self::in_stages(
            problem,
            policy,
            layout,
            policy.count_elements_per_load() / columns,
            batch,
        );
        let mut threads_per_output = partition.threads_per_output.min(partition.rows / batch);
        if layout.tile_count > 2 * policy.blocks {
            // The GPU is full anyway, and with one batch each, threads would mostly merge.
            threads_per_output = threads_per_output.min((partition.chunk / (2 * batch)).max(1));
        }
        let partition = Self { threads_per_output, word_columns: Some(columns), ..partition };
        (threads_per_output != 0 && partition.chunk <= MAX_CHUNK_IN_WORDS).then_some(partition)
    }

    pub fn in_elements(problem: &ReduceProblem, policy: TilePolicy, layout: &TileLayout) -> Self {
        let (len, output_count) = (problem.shape.len, layout.slices * layout.columns);
        let batch =
            get_batch_len(problem.element_size() as usize, problem.has_two_indices()) as u64;
        // Adjacent bytes are fastest in whole batches.
        let batches =
            if layout.row_pitch == 1 { (len / batch).max(1) } else { len.div_ceil(batch) };
        let mut threads_per_output = (policy.threads / output_count).clamp(1, batches);
        if problem.shape.inner == 1 && threads_per_output < 64 {
            // Then a result has a run of lanes, which merge with no barrier.
            threads_per_output = 1 << threads_per_output.ilog2();
        }
        if layout.slices > 1 || output_count > policy.threads {
            return Self {
                chunk: len,
                rows: len,
                threads_per_output,
                batch,
                word_columns: None,
                gathers: false,
            };
        }
        Self::in_stages(problem, policy, layout, threads_per_output, batch)
    }

    /// Moves slices apart, and gives each thread four results at once, where that is faster. The
    /// latter takes fewer instructions, but the threads start further apart and so have more bank conflicts.
    pub fn avoid_bank_conflicts(
        &mut self,
        problem: &ReduceProblem,
        policy: TilePolicy,
        layout: &mut TileLayout,
    ) {
        let (len, size) = (problem.shape.len, problem.element_size());
        let may_gather =
            !problem.is_indexed() && size < 4 && layout.slices * layout.columns > policy.threads;
        // A row's own bytes load as words anyway.
        let is_short = size == 1 && layout.row_pitch > 1 && len < 20;
        self.gathers = may_gather && len * size < 8;
        if may_gather && is_short && !self.gathers {
            let (pattern, mut moved) =
                (Self { gathers: true, ..*self }.get_access_pattern(problem, layout), *layout);
            if moved.pad_slices(problem, policy, pattern) <= MAX_GATHER_WAVEFRONTS {
                (self.gathers, *layout) = (true, moved);
                return;
            }
        }
        if layout.can_pad_slices(problem, policy) && layout.slice_pitch > layout.columns * size {
            // A tile with work for less than a warp is read in a few wavefronts anyway.
            let pattern = self.get_access_pattern(problem, layout);
            if self.count_readers(layout) >= pattern.count_lanes() {
                layout.pad_slices(problem, policy, pattern);
            }
        }
    }

    /// With up to `threads_per_output` positions read at once.
    fn in_stages(
        problem: &ReduceProblem,
        policy: TilePolicy,
        layout: &TileLayout,
        threads_per_output: u64,
        batch: u64,
    ) -> Self {
        let (len, max_rows) = (problem.shape.len, (policy.stage_bytes / layout.row_pitch).max(1));
        // Later stages must lie a multiple of 16 bytes apart.
        let aligned = |rows: u64| {
            if (problem.get_byte_strides()[1] % 16 * rows).is_multiple_of(16) {
                rows
            } else {
                2 * rows
            }
        };
        let threads_per_output = threads_per_output.min(max_rows.div_ceil(aligned(batch)));
        let span = threads_per_output * batch;
        let splits = count_splits(problem, policy, layout.tile_count, layout.columns)
            .min(len.div_ceil(span));
        let chunk = len.div_ceil(splits.max(len.div_ceil(MAX_CHUNK)));
        let unit = aligned(span);
        let whole_spans = ((max_rows + unit / 4) / unit).max(1) * unit;
        let rows = if policy.fits_one_stage(chunk * layout.row_pitch) {
            chunk
        } else {
            whole_spans.min(chunk)
        };
        Self {
            chunk,
            rows,
            threads_per_output: threads_per_output.min(rows),
            batch,
            word_columns: None,
            gathers: false,
        }
    }

    /// The threads that read a stage.
    pub fn count_readers(&self, layout: &TileLayout) -> u64 {
        let of_words = |columns: u64| (columns * self.threads_per_output).div_ceil(4);
        self.word_columns.map_or(layout.slices * layout.columns * self.threads_per_output, of_words)
    }

    /// Positions from one of a result's threads to the next, and from one lane of a batch to the next.
    fn get_steps(&self, layout: &TileLayout) -> (u64, u64) {
        let is_whole =
            self.word_columns.is_none() && self.rows >= self.threads_per_output * self.batch;
        if layout.row_pitch == 1 && is_whole {
            (self.batch, 1)
        } else {
            (1, self.threads_per_output)
        }
    }

    /// About how the kernel reads a tile of several slices.
    fn get_access_pattern(&self, problem: &ReduceProblem, layout: &TileLayout) -> AccessPattern {
        let (size, (thread_step, lane_step)) = (problem.element_size(), self.get_steps(layout));
        let is_adjacent = size < 4 && layout.row_pitch == size && lane_step == 1 && self.rows >= 8;
        let (Self { threads_per_output, gathers, .. }, thread_stride) =
            (*self, thread_step * layout.row_pitch);
        AccessPattern {
            size,
            columns: layout.columns,
            threads_per_output,
            thread_stride,
            gathers,
            is_adjacent,
        }
    }

    fn make_thread_layout(&self, layout: &TileLayout, threads: u64) -> ThreadLayout {
        let merge_threads = match self.word_columns {
            None => self.threads_per_output,
            Some(_) if self.threads_per_output <= MAX_SERIAL_CELLS => 1,
            Some(_) => self.threads_per_output.div_ceil(4).min(threads / layout.columns),
        };
        make_reader_layout(layout.columns, merge_threads)
    }

    pub fn make_params(
        &self,
        problem: &ReduceProblem,
        layout: &TileLayout,
        threads: u64,
    ) -> TileParams {
        let Self { chunk, rows, threads_per_output, batch, word_columns, gathers } = *self;
        let (thread_step, lane_step) = self.get_steps(layout);
        let later_stage_count = chunk.div_ceil(rows) - 1;
        let later_start = chunk - later_stage_count * rows;
        let first_rows = later_start.max(threads_per_output * batch).min(rows);
        let params = TileParams {
            strips: layout.strips as u32,
            slices: layout.slices as u32,
            thread_layout: self.make_thread_layout(layout, threads),
            rows: first_rows as u32,
            extent: layout.get_extent(problem, first_rows),
            later_stages: LaterStages {
                count: later_stage_count as u32,
                start: later_start as u32,
                rows: rows as u32,
                extent: layout.get_extent(problem, rows),
            },
            slice_pitch: layout.slice_pitch as u32,
            row_pitch: layout.row_pitch as u32,
            copy: layout.make_copy_params(problem, rows, threads),
            thread_step: thread_step as u32,
            lane_step: lane_step as u32,
            word_columns: word_columns
                .map(|columns| SmallDivisor::new(columns as u32))
                .unwrap_or_default(),
            gathers: gathers.into(),
            batch_offsets: [0; _],
        };
        let batch_offsets =
            std::array::from_fn(|lane| params.get_batch_position(lane as u32) * params.row_pitch);
        TileParams { batch_offsets, ..params }
    }
}
