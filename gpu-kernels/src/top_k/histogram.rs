//! A block's histogram over a range of candidates, for radix selection and for bucket sort.

use cuda_minmax::shared::{self, Address};
use cuda_minmax::{block, select, shuffle, unroll};

use super::candidate::Candidate;
use super::params::{BINS_PER_THREAD, HISTOGRAM_HEADER_BYTES, count_histogram_bytes};
use crate::common::SharedArray;
use crate::common::threads::{get_thread_count, get_thread_index};

/// The consecutive bins that one thread owns.
pub type OwnBins = [u32; BINS_PER_THREAD as usize];

/// The candidates in `low..=high`, cut into bins of equal width. Bin 0 has the best.
#[derive(Clone, Copy)]
pub struct BinRange<C> {
    pub low: C,
    pub high: C,
    log2_bin_width: u32,
}

impl<C: Candidate> BinRange<C> {
    #[inline(always)]
    pub fn new(low: C, high: C) -> Self {
        let log2_bin_count = 31 - (BINS_PER_THREAD * get_thread_count()).leading_zeros();
        Self {
            low,
            high,
            log2_bin_width: (high - low).count_significant_bits().saturating_sub(log2_bin_count),
        }
    }

    /// The bin of a `candidate` in the range.
    #[inline(always)]
    pub fn find_bin(&self, candidate: C) -> u32 {
        ((self.high - candidate) >> self.log2_bin_width).truncate_to_u32()
    }

    #[inline(always)]
    fn narrow_to_bin(&self, bin: u32) -> Self {
        let high = self.high - (C::from(bin) << self.log2_bin_width);
        let bin_extent = (C::from(1) << self.log2_bin_width) - C::from(1);
        Self::new(high - bin_extent.min(high - self.low), high)
    }
}

/// A search for the candidate of some rank.
#[derive(Clone, Copy)]
pub struct RankSearch<C> {
    /// Where the next histogram looks.
    pub range: BinRange<C>,
    /// The candidates above that range.
    pub better_count: u32,
}

/// The start of the block's dynamic shared memory: [`count_histogram_bytes`] of it. The block is a
/// power of two of at least 32 threads.
#[derive(Clone, Copy)]
pub struct Histogram {
    /// A word that counts whatever the caller likes.
    pub counter: Address,
    /// Where one thread publishes a bin, and the counts before and through it.
    found_bin: Address,
    warp_totals: SharedArray<u32>,
    pub bins: SharedArray<u32>,
}

impl Histogram {
    #[inline(always)]
    pub fn new() -> Self {
        let start = Address::of(shared::dynamic());
        Self {
            counter: start,
            found_bin: start.plus(16),
            warp_totals: SharedArray::new(start.plus(32)),
            bins: SharedArray::new(start.plus(HISTOGRAM_HEADER_BYTES)),
        }
    }

    /// The shared memory after the histogram.
    #[inline(always)]
    pub fn get_end(self) -> Address {
        self.counter.plus(count_histogram_bytes(get_thread_count()))
    }

    /// Zeroes the bins and the counter, and then waits at a barrier.
    ///
    /// # Safety
    ///
    /// Every thread makes the call, and a barrier has followed other threads' accesses to those words.
    #[inline(always)]
    pub unsafe fn clear(self) {
        // SAFETY: each word has one writer.
        unsafe {
            self.get_own_bins().store(OwnBins::default());
            if get_thread_index() == 0 {
                self.counter.store(0u32);
            }
        }
        block::barrier();
    }

    #[inline(always)]
    pub fn get_own_bins(self) -> Address {
        self.bins.get_address(BINS_PER_THREAD * get_thread_index())
    }

    /// The sum of all bins before each of this thread's, and then the sum through its last. `add`
    /// is the sum of two counts.
    ///
    /// # Safety
    ///
    /// Every thread makes the call, and a barrier has followed the last call.
    #[inline(always)]
    pub unsafe fn scan(
        self,
        counts: OwnBins,
        add: impl Fn(u32, u32) -> u32 + Copy,
    ) -> [u32; BINS_PER_THREAD as usize + 1] {
        let (lane, warp) = (get_thread_index() % 32, get_thread_index() / 32);
        let own_total = counts.into_iter().fold(0, add);
        let (mut sum, warp_total) = scan_warp(own_total, add);
        if get_thread_count() > 32 {
            // SAFETY: each warp writes its own total before the barrier.
            let earlier_total = unsafe {
                if lane == 0 {
                    self.warp_totals.store(warp, warp_total);
                }
                block::barrier();
                if lane < warp { self.warp_totals.load(lane) } else { 0 }
            };
            sum = add(sum, scan_warp(earlier_total, add).1);
        }
        unroll::from_fn(|bin| {
            if bin > 0 {
                sum = add(sum, counts[bin - 1]);
            }
            sum
        })
    }

    /// Narrows `search` to the bin that holds the `k`th best candidate, given this thread's `counts`
    /// over its range. Returns how many candidates are in or above that bin. If the range holds too
    /// few, the search moves below it, down to `floor`, and the result is `u32::MAX`. `add` is as
    /// for [`scan`](Self::scan).
    ///
    /// # Safety
    ///
    /// Every thread makes the call, and a barrier has followed the last call.
    #[inline(always)]
    pub unsafe fn narrow<C: Candidate>(
        self,
        search: &mut RankSearch<C>,
        counts: OwnBins,
        k: u32,
        floor: C,
        add: impl Fn(u32, u32) -> u32 + Copy,
    ) -> u32 {
        const BELOW_RANGE: u32 = u32::MAX;
        let missing_count = k - search.better_count;
        // SAFETY: exactly one thread has the bin, and publishes it before the barrier.
        let [bin, count_before, count_through, _]: [u32; 4] = unsafe {
            let sums = self.scan(counts, add);
            let mut found = [BINS_PER_THREAD * get_thread_index(), sums[0], sums[1]];
            unroll::for_each::<{ BINS_PER_THREAD as usize }>(
                #[inline(always)]
                |bin| {
                    let is_last = bin + 1 == BINS_PER_THREAD as usize;
                    let next = if is_last {
                        [BELOW_RANGE, sums[bin + 1], u32::MAX]
                    } else {
                        [found[0] + 1, sums[bin + 1], sums[bin + 2]]
                    };
                    found = select(sums[bin + 1] < missing_count, next, found);
                },
            );
            let is_last_thread = get_thread_index() + 1 == get_thread_count();
            if sums[0] < missing_count && (found[0] != BELOW_RANGE || is_last_thread) {
                self.found_bin.store([found[0], found[1], found[2], 0]);
            }
            block::barrier();
            self.found_bin.load()
        };
        let reached_count = search.better_count.saturating_add(count_through);
        search.better_count += count_before;
        search.range = if bin == BELOW_RANGE {
            BinRange::new(floor, search.range.low - C::from(1))
        } else {
            search.range.narrow_to_bin(bin)
        };
        reached_count
    }
}

/// The sums of `count` over the lower lanes and over the whole warp.
#[inline(always)]
fn scan_warp(count: u32, add: impl Fn(u32, u32) -> u32) -> (u32, u32) {
    let (mut lower_sum, mut total) = (0u32, count);
    unroll::for_each::<5>(
        #[inline(always)]
        |step| {
            let other_half = shuffle::xor(total, 1 << step);
            lower_sum =
                select(get_thread_index() & 1 << step != 0, add(lower_sum, other_half), lower_sum);
            total = add(total, other_half);
        },
    );
    (lower_sum, total)
}
