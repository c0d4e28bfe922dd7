//! One block selects a row's top k from a tree of group maxima, and sorts them.
//!
//! The k best elements lie in the k groups with the best maxima, and the kth best maximum is a lower
//! bound on them. So only about k groups of each level are read a second time.
//!
//! ```text
//! maxima = the top level, copied from the workspace or else computed from the row
//! list, threshold = about k of the best maxima
//! for each level below, down to the row itself:
//!     list = the entries of the listed groups that reach the threshold
//!     if that overflows, raise the threshold by radix selection over those groups, and repeat
//! sort the list, and write its first k
//! ```

use cuda_minmax::op::{Max, Min};
use cuda_minmax::{Group, block, global, max, min, select, shared, thread};

use super::candidate::Candidate;
use super::group_maxima::for_each_group_maximum;
use super::histogram::{BinRange, Histogram, RankSearch};
use super::params::DescendParams;
use super::rank::for_each_rank;
use super::row::{Row, count_groups};
use crate::common::SharedArray;
use crate::common::order::{Vector, Width};
use crate::common::threads::{for_each_in_block, get_thread_index};
use crate::common::{PreviousKernelDone, Workspace};

/// The kernel.
///
/// # Safety
///
/// The launch is as [`DescendParams`] describes, and `group_maxima` has written the stored levels.
#[inline(always)]
pub unsafe fn descend<T: Width, C: Candidate>(params: DescendParams, workspace: Workspace) {
    let (k, histogram) = (params.problem.k, Histogram::new());
    let mut list = SharedArray::<C>::new(histogram.get_end());
    let mut spare_list = SharedArray::new(list.get_address(params.capacity));
    let maxima = SharedArray::<T>::new(spare_list.get_address(0));
    PreviousKernelDone::wait().launch_dependents();

    // SAFETY: the grid has a block for each row, and shared memory has the histogram, both lists and
    // the maxima. Stored levels are whole vectors. Every branch around a barrier depends only on values
    // that the whole block shares.
    unsafe {
        let row =
            Row::<T>::new(&params.problem, &workspace, thread::block_position()[0].into(), true);
        if row.length < k.into() {
            let length = row.length as u32;
            for_each_in_block(
                k - length,
                #[inline(always)]
                |index| row.store_result(length + index, 0),
            );
            if length == 0 {
                return;
            }
        }

        let group_count = count_groups(row.get_end() as u32, params.top.log2_span);
        if params.stored_level_count == 0 {
            for_each_group_maximum(
                &row.get_segment(0, u32::MAX),
                params.levels[0].log2_group_vectors,
                #[inline(always)]
                |group, key| maxima.store(group, key),
            );
        } else {
            let (source, destination) = (
                row.get_level_address(&params.top).cast::<Vector>(),
                SharedArray::new(maxima.get_address(0)),
            );
            for_each_in_block(
                group_count.div_ceil(T::LANES),
                #[inline(always)]
                |vector| destination.store(vector, global::load(source.add(vector as usize))),
            );
        }
        block::barrier();

        let mut list_shift = params.position_shift + params.top.log2_span;
        let [least, estimate, greatest] = find_key_bounds(maxima, group_count);
        let high = C::new(greatest, 0, 0);
        let floor = C::new(select(group_count >= k, least, 0), u64::MAX, 0);
        let takes_all = group_count <= params.accepted_count;
        let low = if takes_all { floor } else { C::new(estimate, u64::MAX, 0) };
        let mut selection = Selection::new(&params, low, high, takes_all);
        let mut count = selection.run(
            floor,
            #[inline(always)]
            |selection| {
                for_each_in_block(
                    group_count,
                    #[inline(always)]
                    |group| {
                        selection.offer(
                            list,
                            Candidate::new(maxima.load(group).into(), group.into(), list_shift),
                        );
                    },
                );
            },
        );

        let mut level =
            if params.stored_level_count == 2 { params.levels[1] } else { params.levels[0] };
        loop {
            let (groups, group_shift, threshold) = (list, list_shift, selection.search.range.low);
            (list, spare_list, list_shift) =
                (spare_list, list, params.position_shift + level.log2_span);
            let (segment, log2_vectors) =
                (row.get_level_segment(&level, 0, u32::MAX), level.log2_group_vectors);
            selection = Selection::new(&params, threshold, high, true);
            count = selection.run(
                threshold,
                #[inline(always)]
                |selection| {
                    segment.filter(
                        count << log2_vectors,
                        #[inline(always)]
                        |item| {
                            let group =
                                groups.load(item >> log2_vectors).get_position(group_shift) as u32;
                            group << log2_vectors | item & ((1 << log2_vectors) - 1)
                        },
                        selection.search.range.low.get_key(),
                        #[inline(always)]
                        |key, position| {
                            selection.offer(list, Candidate::new(key, position.into(), list_shift))
                        },
                    );
                },
            );
            if level.log2_span == 0 {
                break;
            }
            level = params.levels[0];
        }

        let range = BinRange::new(selection.search.range.low, high);
        for_each_rank(
            [list, spare_list],
            count,
            range,
            k,
            params.max_counted_length,
            #[inline(always)]
            |rank, candidate| {
                row.store_result(rank, candidate.get_position(params.position_shift));
            },
        );
    }
}

/// The least key, the least of the threads' greatest keys, and the greatest key. The middle one is
/// usually just below the kth best, where the least key would waste most of a histogram.
///
/// # Safety
///
/// Every thread of the block calls it once, and `keys` has `count` readable elements.
#[inline(always)]
unsafe fn find_key_bounds<T: Width>(keys: SharedArray<T>, count: u32) -> [u64; 3] {
    // SAFETY: the indices are below `count`, and this is the kernel's one scratch handle.
    unsafe {
        let mut least = keys.load(get_thread_index().min(count - 1)).to_key();
        let mut greatest = least;
        for_each_in_block(
            count,
            #[inline(always)]
            |index| {
                let key = keys.load(index).to_key();
                (least, greatest) = (min(least, key), max(greatest, key));
            },
        );
        let ([least, estimate], greatest) =
            shared::scratch().reduce((Min, Max), ([least, greatest], greatest));
        [least.into(), estimate.into(), greatest.into()]
    }
}

/// Fills a list with all candidates that reach a threshold, which it raises until they fit.
struct Selection<'a, C> {
    params: &'a DescendParams,
    /// The low end of its range is the threshold.
    search: RankSearch<C>,
    /// Whether the current pass fills the list, and not the histogram.
    is_collecting: bool,
}

impl<'a, C: Candidate> Selection<'a, C> {
    /// No candidate is above `high`.
    #[inline(always)]
    fn new(params: &'a DescendParams, low: C, high: C, is_collecting: bool) -> Self {
        Self {
            params,
            search: RankSearch { range: BinRange::new(low, high), better_count: 0 },
            is_collecting,
        }
    }

    /// Returns the length of the list. `offer_all` passes every candidate that may reach the
    /// threshold to [`offer`](Self::offer), in one thread each. At least `k` reach `floor`, unless the
    /// first pass collects them all.
    ///
    /// # Safety
    ///
    /// Every thread makes the call, and a barrier has followed the last use of the histogram.
    #[inline(always)]
    unsafe fn run(&mut self, floor: C, offer_all: impl Fn(&Self)) -> u32 {
        let histogram = Histogram::new();
        loop {
            // SAFETY: a barrier separates each step from the one before.
            unsafe {
                histogram.clear();
                offer_all(self);
                block::barrier();
                if self.is_collecting {
                    let count = histogram.counter.load();
                    block::barrier();
                    if count <= self.params.capacity {
                        return count;
                    }
                    self.is_collecting = false;
                } else {
                    let counts = histogram.get_own_bins().load();
                    let count = histogram.narrow(
                        &mut self.search,
                        counts,
                        self.params.problem.k,
                        floor,
                        u32::wrapping_add,
                    );
                    self.is_collecting = count <= self.params.accepted_count;
                }
            }
        }
    }

    /// # Safety
    ///
    /// It is called from `offer_all`, and `list` has `capacity` elements that no thread is reading.
    #[inline(always)]
    unsafe fn offer(&self, list: SharedArray<C>, candidate: C) {
        let (histogram, range) = (Histogram::new(), &self.search.range);
        if candidate < range.low {
            return;
        }
        // SAFETY: the counter gives each index to one thread, and the range bounds the bin.
        unsafe {
            if self.is_collecting {
                let index = histogram.counter.fetch_add(1);
                if index < self.params.capacity {
                    list.store(index, candidate);
                }
            } else if candidate <= range.high {
                histogram.bins.get_address(range.find_bin(candidate)).fetch_add(1);
            }
        }
    }
}
