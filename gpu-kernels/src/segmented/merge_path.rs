//! Partitions of the merged sequence, in which offset `n` has position `offsets[n] + n`.
//!
//! Whatever the offsets hold, the search is monotone in the position that it looks for. So partitions
//! take each offset exactly once, and their rows lie in the input.

use core::ops::Range;

use cuda_minmax::{max, min, select, unroll};

use super::params::Params;

/// What one warp or thread reduces.
pub struct Partition {
    pub rows: Range<u64>,
    /// Offset `n` ends segment `n - 1`.
    pub offsets: Range<u64>,
}

impl Partition {
    /// Partition `index`, by a search with `1 << LOG2_RADIX` branches in each step. The callers try one
    /// `pivot` each, from 1, and `count_true` adds up their answers.
    ///
    /// # Safety
    ///
    /// `params` describes valid device memory.
    #[inline(always)]
    pub unsafe fn find<const LOG2_RADIX: u32>(
        params: &Params,
        index: u64,
        pivot: u32,
        count_true: impl Fn(bool) -> u32,
    ) -> Self {
        let length = params.partition_length.value;
        let positions = [index, index + 1]
            .map(|index| min(index * length, params.row_count + params.offset_count));
        let mut counts = [0; 2];
        let mut step = 1u64 << ((params.offset_count | 1).ilog2() / LOG2_RADIX * LOG2_RADIX);
        while step != 0 {
            let pivots = unroll::map(counts, |count| count + u64::from(pivot) * step - 1);
            // SAFETY: the indices are clamped to the array.
            let offsets = unsafe {
                params.offsets.load_each(unroll::map(pivots, |it| min(it, params.offset_count - 1)))
            };
            unroll::for_each::<2>(|end| {
                let is_before = (pivot < 1 << LOG2_RADIX)
                    & (pivots[end] < params.offset_count)
                    & (min(offsets[end], params.row_count) + pivots[end] < positions[end]);
                counts[end] += u64::from(count_true(is_before)) * step;
            });
            step >>= LOG2_RADIX;
        }
        let rows: [u64; 2] =
            unroll::from_fn(|end| min(positions[end] - counts[end], params.row_count));
        Self { rows: rows[0]..max(rows[0], rows[1]), offsets: counts[0]..counts[1] }
    }
}

/// The rows of the segment that offset `index` ends, as the offsets state them. Offset 0 ends one
/// that starts at row 0, and has no output.
///
/// # Safety
///
/// `params` describes valid device memory, and that offset exists.
#[inline(always)]
pub unsafe fn load_segment(params: &Params, index: u64) -> Range<u64> {
    // SAFETY: the caller guarantees the offset.
    let [start, end] = unsafe { params.offsets.load_each([index.saturating_sub(1), index]) };
    select(index == 0, 0, start)..end
}
