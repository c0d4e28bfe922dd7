//! Radix selection by the whole grid: each launch is one pass over the input.
//!
//! ```text
//! pass 0: clear the row's state
//! each later pass:
//!     narrow the range of candidates by the previous pass's histogram
//!     if the candidates in or above the range fit in the list: collect them, and skip later passes
//!     else: count the range's candidates in a histogram
//! ```

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use cuda_minmax::{block, global, thread, unroll};

use super::candidate::Candidate;
use super::histogram::{BinRange, Histogram, RankSearch};
use super::params::{
    BINS_PER_THREAD, RADIX_BINS, RADIX_STAGED_CANDIDATES, RadixParams, RadixState,
};
use super::row::Row;
use crate::common::SharedArray;
use crate::common::order::Width;
use crate::common::threads::{for_each_in_block, get_thread_index};
use crate::common::{PreviousKernelDone, Workspace};

/// What a pass did.
mod phase {
    pub const CLEARED: u32 = 0;
    pub const COUNTED: u32 = 1;
    pub const COLLECTED: u32 = 2;
}

/// A block's part of the workspace.
pub struct RowWorkspace<C> {
    pub number: u64,
    pub chunk: u32,
    pub state: *mut RadixState,
    pub lists: [*mut C; 2],
}

impl<C> RowWorkspace<C> {
    #[inline(always)]
    pub fn new(params: &RadixParams, workspace: &Workspace) -> Self {
        let (number, chunk) = params.chunks_per_row.divide(thread::block_position()[0].into());
        let all_lists = workspace.storage.wrapping_add(params.lists_offset as usize).cast::<C>();
        let lists = unroll::from_fn(|list| {
            all_lists.wrapping_add((2 * number as usize + list) * params.capacity as usize)
        });
        let state = workspace.storage.cast::<RadixState>().wrapping_add(number as usize);
        Self { number, chunk: chunk as u32, state, lists }
    }
}

/// The kernel.
///
/// # Safety
///
/// The launch is as [`RadixParams`] describes, with shared memory for a histogram and
/// [`RADIX_STAGED_CANDIDATES`]. The earlier passes ran before it, on the same workspace.
#[inline(always)]
pub unsafe fn radix_select<T: Width, C: Candidate>(params: RadixParams, workspace: Workspace) {
    let RadixParams { ref problem, pass, capacity, .. } = params;
    let RowWorkspace::<C> { number, chunk, state, lists: [list, _] } =
        RowWorkspace::new(&params, &workspace);
    let (histogram, is_leader) = (Histogram::new(), chunk == 0 && get_thread_index() == 0);
    let (current, previous) = (pass as usize % 2, (pass as usize + 1) % 2);
    PreviousKernelDone::wait().launch_dependents();

    // SAFETY: the workspace has the row's state and lists. A pass reads only what earlier passes
    // wrote, and the list holds every candidate of a collecting pass. The whole block takes each
    // branch around a barrier.
    unsafe {
        let histograms = (&raw mut (*state).histograms).cast::<u64>();
        let get_counts = |pass: u32| histograms.add(pass as usize % 3 * RADIX_BINS);
        let collected_count = &raw mut (*state).collected_count;
        let first_own_bin = (BINS_PER_THREAD * get_thread_index()) as usize;

        let [better_count, previous_phase] =
            if pass == 0 { [0; 2] } else { global::load(&raw const (*state).progress[previous]) };
        if previous_phase == phase::COLLECTED {
            if is_leader {
                global::store(&raw mut (*state).progress[current], [0, phase::COLLECTED]);
            }
            return;
        }
        if chunk == 0 {
            for_each_in_block(RADIX_BINS as u32, |bin| {
                global::store(get_counts(pass + 1).add(bin as usize), 0)
            });
        }
        if pass == 0 {
            if is_leader {
                global::store(&raw mut (*state).progress[current], [0, phase::CLEARED]);
                global::store(collected_count, 0);
            }
            return;
        }

        let row = Row::<T>::new(problem, &workspace, number, true);
        let range = BinRange::new(C::zeroed(), C::new(u64::MAX >> (64 - T::BITS), 0, 0));
        let (mut search, mut reached_count) = (RankSearch { range, better_count }, row.length);
        if previous_phase == phase::COUNTED {
            let bounds = (&raw const (*state).bounds[previous]).cast::<C>();
            search.range = BinRange::new(global::load(bounds), global::load(bounds.add(1)));
            let counts = unroll::from_fn(
                #[inline(always)]
                |bin| {
                    global::load(get_counts(pass - 1).add(first_own_bin + bin)).min(u32::MAX.into())
                        as u32
                },
            );
            // A row may have more than `u32::MAX` elements.
            reached_count = histogram
                .narrow(&mut search, counts, problem.k, C::zeroed(), u32::saturating_add)
                .into();
        }
        let (range, is_collecting) = (search.range, reached_count <= capacity.into());
        if is_leader {
            let bounds = (&raw mut (*state).bounds[current]).cast::<C>();
            global::store(bounds, range.low);
            global::store(bounds.add(1), range.high);
            let phase = if is_collecting { phase::COLLECTED } else { phase::COUNTED };
            global::store(&raw mut (*state).progress[current], [search.better_count, phase]);
        }

        let reserve = |count: u32| AtomicU32::from_ptr(collected_count).fetch_add(count, Relaxed);
        let staged = SharedArray::<C>::new(histogram.get_end());
        let start = u64::from(chunk) * u64::from(params.chunk_length);
        let segment = row.get_segment(start, params.chunk_length);
        histogram.clear();
        segment.filter(
            segment.vector_count,
            |vector| vector,
            range.low.get_key(),
            #[inline(always)]
            |key, offset| {
                let candidate = C::new(key, start + u64::from(offset), params.position_shift);
                if candidate < range.low {
                    return;
                }
                if is_collecting {
                    match histogram.counter.fetch_add(1) {
                        index @ ..RADIX_STAGED_CANDIDATES => staged.store(index, candidate),
                        _ => global::store(list.add(reserve(1) as usize), candidate),
                    }
                } else if candidate <= range.high {
                    histogram.bins.get_address(range.find_bin(candidate)).fetch_add(1);
                }
            },
        );
        block::barrier();

        if is_collecting {
            let staged_count = histogram.counter.load::<u32>().min(RADIX_STAGED_CANDIDATES);
            if get_thread_index() == 0 {
                histogram.bins.store(0, reserve(staged_count));
            }
            block::barrier();
            let reserved = list.add(histogram.bins.load(0) as usize);
            for_each_in_block(
                staged_count,
                #[inline(always)]
                |index| global::store(reserved.add(index as usize), staged.load(index)),
            );
        } else {
            for_each_in_block(
                RADIX_BINS as u32,
                #[inline(always)]
                |bin| {
                    let count = histogram.bins.load(bin);
                    if count != 0 {
                        AtomicU64::from_ptr(get_counts(pass).add(bin as usize))
                            .fetch_add(count.into(), Relaxed);
                    }
                },
            );
        }
    }
}
