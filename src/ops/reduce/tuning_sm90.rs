//! The tile sizes with which an H100 was fastest, by the kind of shape and its load: the KiB that each
//! multiprocessor reads and writes.

use cuda_minmax_kernels::reduce::params::WORD_BATCH;

use super::problem::{ReduceProblem, Shape};
use super::tiles::policy::TilePolicy;
use crate::runtime::Target;

/// A [`TilePolicy`] for any number of multiprocessors.
#[derive(Clone, Copy)]
struct TileTuning {
    blocks_per_multiprocessor: u64,
    threads: u64,
    stage_kib: u64,
    strip_bytes: u64,
}

macro_rules! tunings {
    ($($name:ident: $blocks:literal, $threads:literal, $stage_kib:literal, $strip_bytes:literal;)*) => {$(
        const $name: TileTuning = TileTuning {
            blocks_per_multiprocessor: $blocks,
            threads: $threads,
            stage_kib: $stage_kib,
            strip_bytes: $strip_bytes,
        };
    )*};
}

tunings! {
    //                        blocks per multiprocessor, threads, stage KiB, strip bytes
    // One wave whose blocks fill a multiprocessor's shared memory.
    ONE_FULL_BLOCK:             1, 512, 48, 512;
    TWO_FULL_BLOCKS:            2, 256, 24, 512;
    FOUR_FULL_BLOCKS:           4, 128, 12, 512;
    EIGHT_FULL_BLOCKS:          8, 128,  6, 512;
    // One wave at half of that, which leaves less to merge.
    ONE_HALF_BLOCK:             1, 256, 24, 512;
    TWO_HALF_BLOCKS:            2, 128, 12, 512;
    // Several waves.
    SHORT_AXIS_INDICES:         8, 128,  8, 512;
    SHORT_AXIS_VALUES:          8, 128, 12, 512;
    WRITE_BOUND:               32, 256, 16, 512;
    WRITE_BOUND_HUGE:          32, 512, 24, 512;
    ROWS_WITH_TWO_INDICES:     16, 128, 16, 256;
    SHORT_ROWS:                16, 128, 12, 256;
    MEDIUM_ROWS:               32,  64,  8, 256;
    LONG_ROWS:                 16, 128,  8, 256;
    WIDE_TILES:                 4, 128,  8, 512;
    NARROW_TILES:               4, 128, 12, 512;
    DEEP_TILES:                 4, 128, 16, 512;
}

impl TileTuning {
    const fn with_strip_bytes(self, strip_bytes: u64) -> Self {
        Self { strip_bytes, ..self }
    }
}

pub fn select_tile_policy(target: Target, problem: &ReduceProblem) -> TilePolicy {
    let selector = Selector {
        problem,
        multiprocessors: target.multiprocessors.into(),
        load_kib: problem.count_load_kib(target),
    };
    let (Shape { outer, len, inner, .. }, size) = (problem.shape, problem.element_size());
    let has_many_slices = outer >= 4 * selector.multiprocessors;
    match selector.load_kib {
        // Few blocks leave little to merge.
        ..6 => TilePolicy {
            blocks: selector.multiprocessors.div_ceil(2),
            ..selector.apply(ONE_HALF_BLOCK.with_strip_bytes(128))
        },
        _ if len * size < 32 => selector.select_for_short_axis(),
        _ if has_many_slices && inner == 1 => selector.select_for_many_rows(),
        _ if has_many_slices && size == 1 => selector.select_for_many_byte_slices(),
        _ if has_many_slices || outer * inner * size >= 512 * selector.multiprocessors => {
            selector.select_for_many_outputs()
        }
        _ => selector.select_for_split_axis(),
    }
}

struct Selector<'a> {
    problem: &'a ReduceProblem,
    multiprocessors: u64,
    load_kib: u64,
}

impl Selector<'_> {
    fn apply(
        &self,
        TileTuning { blocks_per_multiprocessor, threads, stage_kib, strip_bytes }: TileTuning,
    ) -> TilePolicy {
        let (shape, size) = (self.problem.shape, self.problem.element_size());
        // In a single column, adjacent bytes load as words anyway.
        let reads_words = size == 1 && shape.len >= WORD_BATCH as u64 && shape.inner > 1;
        let blocks = blocks_per_multiprocessor * self.multiprocessors;
        TilePolicy { threads, stage_bytes: stage_kib << 10, strip_bytes, blocks, reads_words }
    }

    /// Each thread computes several results.
    fn select_for_short_axis(&self) -> TilePolicy {
        let (axis_bytes, is_indexed) =
            (self.problem.shape.len * self.problem.element_size(), self.problem.is_indexed());
        let is_write_bound = self.problem.count_result_bytes() >= 4 * axis_bytes;
        let policy = self.apply(match self.load_kib {
            ..16 => FOUR_FULL_BLOCKS,
            16..56 => TWO_FULL_BLOCKS,
            // Memory turns from writing to reading less often for large tiles.
            500..2500 if is_write_bound => WRITE_BOUND,
            2500.. if is_write_bound => WRITE_BOUND_HUGE,
            56..160 if is_indexed || axis_bytes < 8 => EIGHT_FULL_BLOCKS,
            _ if axis_bytes <= 4 => EIGHT_FULL_BLOCKS,
            _ if is_indexed => SHORT_AXIS_INDICES,
            _ => SHORT_AXIS_VALUES,
        });
        // Values alone are computed several at once anyway, and with less work at the end.
        TilePolicy { reads_words: policy.reads_words && (is_indexed || axis_bytes >= 16), ..policy }
    }

    fn select_for_many_rows(&self) -> TilePolicy {
        let has_two_indices = self.problem.has_two_indices();
        // The more a thread reads, the less merging weighs.
        self.apply(
            match (self.load_kib, self.problem.shape.len * self.problem.element_size()) {
                (..48, _) => TWO_FULL_BLOCKS,
                (48..160, 1024..8192) => TWO_HALF_BLOCKS,
                (48..160, ..1024) if has_two_indices => FOUR_FULL_BLOCKS,
                (48..160, _) => EIGHT_FULL_BLOCKS,
                (160.., 65536..) => return self.select_for_waves(),
                (160.., _) if has_two_indices => ROWS_WITH_TWO_INDICES,
                (160.., ..1024) => SHORT_ROWS,
                (160.., 1024..8192) => MEDIUM_ROWS,
                (160.., _) => LONG_ROWS,
            }
            .with_strip_bytes(256),
        )
    }

    /// Bytes cost the most to merge, so a thread should have many to read.
    fn select_for_many_byte_slices(&self) -> TilePolicy {
        let Shape { len, inner, .. } = self.problem.shape;
        match (self.load_kib, (len * inner) >> 10, inner) {
            (92.., 12..64, ..512) => self.apply(WIDE_TILES),
            (440.., 3..12, 64..) => TilePolicy { reads_words: false, ..self.apply(DEEP_TILES) },
            _ => self.select_for_many_outputs(),
        }
    }

    /// Whole axes are enough to fill the GPU. Wide strips are the fastest to read.
    fn select_for_many_outputs(&self) -> TilePolicy {
        let size = self.problem.element_size();
        let [two, four, eight] = self.list_full_blocks(1024);
        match (self.load_kib, self.problem.shape.len * size) {
            (..92, ..256) if size > 1 => self.apply(EIGHT_FULL_BLOCKS.with_strip_bytes(256)),
            (..92, _) => self.select_first_fitting([self.apply(TWO_HALF_BLOCKS), four, eight]),
            (_, ..256) => self.select_for_waves(),
            _ => self.select_first_fitting([two, four, eight]),
        }
    }

    /// Blocks share an axis. Each posts a partial result for every column that it has, so strips are
    /// only as wide, and blocks as many, as the input makes worth it.
    fn select_for_split_axis(&self) -> TilePolicy {
        let (Shape { outer, inner, .. }, size) = (self.problem.shape, self.problem.element_size());
        let (row_bytes, has_two_indices) = (inner * size, self.problem.has_two_indices());
        let posts_much = size < 4 && self.problem.has_two_sides();
        let strip_bytes = match self.load_kib {
            ..240 if size < 4 || has_two_indices => 256,
            ..440 if posts_much => 256,
            _ => 512,
        };
        let [one, two_halves] = [ONE_FULL_BLOCK, TWO_HALF_BLOCKS]
            .map(|it| self.apply(it.with_strip_bytes(strip_bytes)));
        let (one_with_fewer_threads, [two, four, eight]) =
            (TilePolicy { threads: 256, ..one }, self.list_full_blocks(strip_bytes));
        let has_a_slice_for_most =
            (self.multiprocessors * 2 / 3..=self.multiprocessors).contains(&outer);
        let preferred = match self.load_kib {
            72..92 if has_two_indices && size < 4 && inner < 16 => two,
            ..92 => return self.select_for_small_split_axis(),
            // Leaving some multiprocessors idle costs less than merging.
            92..240 if has_a_slice_for_most && row_bytes <= strip_bytes => {
                return one_with_fewer_threads;
            }
            _ if row_bytes < 180 => two,
            ..240 if has_two_indices && size >= 4 && row_bytes > 512 => two_halves,
            92..160 => two,
            ..440 if has_two_indices && size == 1 => one_with_fewer_threads,
            ..440 if posts_much => two,
            // This leaves room for the final-reduction blocks, which otherwise start late.
            160..440 => TilePolicy { blocks: one.blocks - one.blocks / 13, ..one },
            440.. => one,
        };
        self.select_first_fitting([preferred, two, four, eight])
    }

    fn select_for_small_split_axis(&self) -> TilePolicy {
        let whole_rows = self.apply(ONE_HALF_BLOCK);
        if self.problem.shape.inner <= 212 && self.fits_one_wave(whole_rows) {
            return whole_rows;
        }
        let [narrow, wide] =
            [128, 256].map(|bytes| self.apply(TWO_HALF_BLOCKS.with_strip_bytes(bytes)));
        if narrow.count_tiles(self.problem) <= narrow.blocks { narrow } else { wide }
    }

    fn list_full_blocks(&self, strip_bytes: u64) -> [TilePolicy; 3] {
        // Small elements cost the most instructions, and so need more threads.
        let is_compute_bound = self.problem.element_size() < 4 && self.problem.shape.inner < 4;
        let four = if is_compute_bound {
            TileTuning { threads: 256, ..FOUR_FULL_BLOCKS }
        } else {
            FOUR_FULL_BLOCKS
        };
        [TWO_FULL_BLOCKS, four, EIGHT_FULL_BLOCKS]
            .map(|it| self.apply(it.with_strip_bytes(strip_bytes)))
    }

    /// Whether the problem can be split into one wave of enough blocks. If they are few, each
    /// multiprocessor must get nearly as many.
    fn fits_one_wave(&self, policy: TilePolicy) -> bool {
        let blocks = policy.estimate_blocks(self.problem);
        blocks >= 4 * self.multiprocessors
            || 4 * blocks >= 3 * policy.blocks
                && 8 * blocks >= 7 * blocks.next_multiple_of(self.multiprocessors)
    }

    fn select_first_fitting<const N: usize>(&self, policies: [TilePolicy; N]) -> TilePolicy {
        policies
            .into_iter()
            .find(|&policy| self.fits_one_wave(policy))
            .unwrap_or_else(|| self.select_for_waves())
    }

    /// For more blocks than are resident at once. The last wave leaves much of the GPU idle, so there
    /// should be several.
    fn select_for_waves(&self) -> TilePolicy {
        let (Shape { outer, len, inner, .. }, size) =
            (self.problem.shape, self.problem.element_size());
        let tuning = match inner * size {
            ..256 if self.problem.has_two_indices() => DEEP_TILES,
            ..256 => NARROW_TILES,
            256.. => WIDE_TILES,
        };
        let small @ [.., narrowest] =
            [1024, 512, 256].map(|bytes| self.apply(tuning.with_strip_bytes(bytes)));
        let has_enough_tiles =
            |policy: &TilePolicy| policy.count_tiles(self.problem) >= 16 * self.multiprocessors;
        small.into_iter().find(has_enough_tiles).unwrap_or_else(|| {
            if len * size < 256
                || narrowest.count_tiles(self.problem) <= 7 * self.multiprocessors
                    && inner * size >= 1024
            {
                narrowest
            } else if outer * inner <= 64 * self.multiprocessors {
                self.apply(TileTuning {
                    blocks_per_multiprocessor: (self.load_kib / 40).clamp(6, 32),
                    ..WIDE_TILES
                })
            } else {
                // Fewer of these are resident at once.
                self.apply(TWO_FULL_BLOCKS)
            }
        })
    }
}
