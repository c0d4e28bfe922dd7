//! The ranks of a list of candidates in shared memory.

use cuda_minmax::{block, horizontal_max, shuffle, unroll};

use super::candidate::Candidate;
use super::histogram::{BinRange, Histogram, OwnBins};
use super::merge_sort::sort_in_shared_memory;
use crate::common::SharedArray;
use crate::common::threads::{for_each_in_block, get_thread_count};

/// Counting within a bucket is quadratic. Above this size a merge sort is faster.
const MAX_BUCKET_SIZE: u32 = 128;

/// Calls `store(rank, candidate)` for the best `k` of the `count` candidates in `lists[0]`, which all
/// lie in `range`. A candidate's rank is the start of its bucket plus the better ones in that bucket.
/// A list of up to `max_counted_length` is one bucket.
///
/// # Safety
///
/// Every thread makes the call, `count` is not 0, both lists have that many elements, and a barrier
/// has followed the last use of them and of the histogram.
#[inline(always)]
pub unsafe fn for_each_rank<C: Candidate>(
    lists: [SharedArray<C>; 2],
    count: u32,
    range: BinRange<C>,
    k: u32,
    max_counted_length: u32,
    store: impl Fn(u32, C),
) {
    // SAFETY: the caller's guarantees are the same, and all indices are below `count`.
    unsafe {
        if count <= max_counted_length {
            return rank_by_counting(lists[0], count, k, store);
        }
        let uses_buckets = partition_into_buckets(lists, count, range);
        let list = if uses_buckets { lists[1] } else { sort_in_shared_memory(lists, count) };
        let bucket_ends = Histogram::new().bins;
        for_each_in_block(
            count,
            #[inline(always)]
            |index| {
                let (candidate, mut rank) = (list.load(index), index);
                if uses_buckets {
                    let bin = range.find_bin(candidate);
                    let bucket_start = if bin == 0 { 0 } else { bucket_ends.load(bin - 1) };
                    rank = bucket_start;
                    for other in bucket_start..bucket_ends.load(bin) {
                        rank += u32::from(list.load(other) > candidate);
                    }
                }
                if rank < k {
                    store(rank, candidate);
                }
            },
        );
    }
}

/// [`for_each_rank`] with one bucket. Threads that would be idle share a candidate's comparisons.
///
/// # Safety
///
/// As for that function.
#[inline(always)]
unsafe fn rank_by_counting<C: Candidate>(
    list: SharedArray<C>,
    count: u32,
    k: u32,
    store: impl Fn(u32, C),
) {
    let log2_tile_width =
        (2 * count - 1).leading_zeros().saturating_sub(get_thread_count().leading_zeros()).min(5);
    let tile_width = 1 << log2_tile_width;
    // Whole warps take part, for the shuffles.
    for_each_in_block(
        (count << log2_tile_width).next_multiple_of(32),
        #[inline(always)]
        |item| {
            let (index, tile_lane) = (item >> log2_tile_width, item & (tile_width - 1));
            // SAFETY: the indices are below `count`.
            let load = |index: u32| unsafe { list.load(index) };
            let (candidate, mut rank) = (load(index.min(count - 1)), 0);
            for step in 0..(count + tile_width - 1 - tile_lane) >> log2_tile_width {
                rank += u32::from(load(tile_lane + step * tile_width) > candidate);
            }
            for step in 0..log2_tile_width {
                rank += shuffle::xor(rank, 1 << step);
            }
            if tile_lane == 0 && index < count && rank < k {
                store(rank, candidate);
            }
        },
    );
}

/// Moves the candidates to `lists[1]` in the order of their bins, and leaves the end of each bucket in
/// its bin. If a bucket would exceed [`MAX_BUCKET_SIZE`], it moves nothing and returns false.
///
/// # Safety
///
/// As for [`for_each_rank`].
#[inline(always)]
unsafe fn partition_into_buckets<C: Candidate>(
    [source, destination]: [SharedArray<C>; 2],
    count: u32,
    range: BinRange<C>,
) -> bool {
    let histogram = Histogram::new();
    // SAFETY: a barrier separates each step from the one before, indices are below `count`, and the
    // range bounds the bins.
    unsafe {
        let increment_bin =
            |candidate| histogram.bins.get_address(range.find_bin(candidate)).fetch_add(1);
        histogram.clear();
        for_each_in_block(
            count,
            #[inline(always)]
            |index| _ = increment_bin(source.load(index)),
        );
        block::barrier();
        let sizes: OwnBins = histogram.get_own_bins().load();
        let starts = histogram.scan(sizes, u32::wrapping_add);
        histogram.get_own_bins().store::<OwnBins>(unroll::from_fn(|bin| starts[bin]));
        if horizontal_max(sizes) > MAX_BUCKET_SIZE {
            histogram.counter.fetch_add(1);
        }
        block::barrier();
        if histogram.counter.load::<u32>() != 0 {
            return false;
        }
        for_each_in_block(
            count,
            #[inline(always)]
            |index| {
                let candidate = source.load(index);
                destination.store(increment_bin(candidate), candidate);
            },
        );
        block::barrier();
        true
    }
}
