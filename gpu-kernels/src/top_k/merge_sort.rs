//! Merge sort of candidates, best first. Each finds its index by binary searches in the other runs.

use cuda_minmax::shared::{self, Address};
use cuda_minmax::{block, global, unroll};

use super::candidate::Candidate;
use super::params::{MERGE_WAYS, RADIX_THREADS, RadixParams, SORT_TILE_LENGTH};
use super::radix_select::RowWorkspace;
use super::row::Row;
use crate::common::SharedArray;
use crate::common::order::Width;
use crate::common::threads::{for_each_in_block, get_thread_index};
use crate::common::{PreviousKernelDone, Workspace};

/// The kernel. In pass 0 a block sorts a tile of [`SORT_TILE_LENGTH`] in place. In each later pass a
/// thread moves one candidate to the row's other list, or to the outputs.
///
/// # Safety
///
/// The launch is as [`RadixParams`] describes, and covers `capacity` candidates of each row.
/// `radix_select` and the earlier passes ran before it, on the same workspace.
#[inline(always)]
pub unsafe fn merge_sort<T: Width, C: Candidate>(params: RadixParams, workspace: Workspace) {
    let RowWorkspace::<C> { number, chunk, state, lists } = RowWorkspace::new(&params, &workspace);
    PreviousKernelDone::wait().launch_dependents();
    // SAFETY: the lists have `count` candidates, and each index of a pass's output has one writer.
    unsafe {
        let count = global::load(&raw const (*state).collected_count);
        if params.pass == 0 {
            let start = chunk * SORT_TILE_LENGTH;
            return sort_tile(
                lists[0].add(start as usize),
                count.saturating_sub(start).min(SORT_TILE_LENGTH),
            );
        }
        let (source, destination) =
            if params.pass % 2 == 1 { (lists[0], lists[1]) } else { (lists[1], lists[0]) };
        let (mut index, mut candidate) = (chunk * RADIX_THREADS + get_thread_index(), C::zeroed());
        let is_candidate = index < count;
        if is_candidate {
            let log2_run_length = SORT_TILE_LENGTH.ilog2() + (params.pass - 1) * MERGE_WAYS.ilog2();
            (index, candidate) = find_merged_index::<C, MERGE_WAYS>(
                #[inline(always)]
                |index| global::load(source.add(index as usize)),
                count,
                log2_run_length,
                index,
            );
        }
        if params.is_last_pass == 0 {
            if is_candidate {
                global::store(destination.add(index as usize), candidate);
            }
        } else if index < params.problem.k {
            // Fewer than `k` candidates are the whole of a short row.
            Row::<T>::new(&params.problem, &workspace, number, true)
                .store_result(index, candidate.get_position(params.position_shift));
        }
    }
}

/// # Safety
///
/// Every thread makes the call. `tile` is `count` candidates in global memory that only this block
/// accesses, and shared memory has room for `2 * SORT_TILE_LENGTH`.
#[inline(always)]
unsafe fn sort_tile<C: Candidate>(tile: *mut C, count: u32) {
    let first_list = SharedArray::<C>::new(Address::of(shared::dynamic()));
    let lists = [first_list, SharedArray::new(first_list.get_address(SORT_TILE_LENGTH))];
    // SAFETY: indices are below `count`, and a barrier separates each step from the one before.
    unsafe {
        for_each_in_block(
            count,
            #[inline(always)]
            |index| first_list.store(index, global::load(tile.add(index as usize))),
        );
        block::barrier();
        let sorted = sort_in_shared_memory(lists, count);
        for_each_in_block(
            count,
            #[inline(always)]
            |index| global::store(tile.add(index as usize), sorted.load(index)),
        );
    }
}

/// Sorts the `count` candidates of `lists[0]`, and returns the list that has the result.
///
/// # Safety
///
/// Every thread makes the call, both lists have `count` elements, and a barrier has followed their
/// last use.
#[inline(always)]
pub unsafe fn sort_in_shared_memory<C: Candidate>(
    lists: [SharedArray<C>; 2],
    count: u32,
) -> SharedArray<C> {
    let ([mut source, mut destination], mut log2_run_length) = (lists, 0);
    while 1 << log2_run_length < count {
        // SAFETY: indices are below `count`. Candidates are distinct, so merged indices are too.
        for_each_in_block(
            count,
            #[inline(always)]
            |index| unsafe {
                let (index, candidate) = find_merged_index::<C, 2>(
                    #[inline(always)]
                    |index| source.load(index),
                    count,
                    log2_run_length,
                    index,
                );
                destination.store(index, candidate);
            },
        );
        block::barrier();
        (source, destination, log2_run_length) = (destination, source, log2_run_length + 1);
    }
    source
}

/// The candidate at `index`, after its index once every `WAYS` adjacent sorted runs are merged. `load`
/// is called only with indices below `count`.
#[inline(always)]
fn find_merged_index<C: Candidate, const WAYS: usize>(
    load: impl Fn(u32) -> C,
    count: u32,
    log2_run_length: u32,
    index: u32,
) -> (u32, C) {
    let (candidate, own_run) = (load(index), index >> log2_run_length);
    let get_start = |run: u32| (u64::from(run) << log2_run_length).min(count.into()) as u32;
    // Way 0 is the candidate's own run, which needs no search.
    let starts: [_; WAYS] = unroll::from_fn(|way| get_start(own_run ^ way as u32));
    let lengths = unroll::map(starts, |start| (count - start).min(1 << log2_run_length));
    let (mut better_counts, mut step) = ([0; WAYS], 1u32 << log2_run_length);
    while step != 0 {
        unroll::for_each::<WAYS>(
            #[inline(always)]
            |way| {
                if way > 0 {
                    let fits = step <= lengths[way] - better_counts[way];
                    let probe =
                        if fits { starts[way] + better_counts[way] + step - 1 } else { index };
                    better_counts[way] += if load(probe) > candidate { step } else { 0 };
                }
            },
        );
        step /= 2;
    }
    let merged_start = get_start(own_run & !(WAYS as u32 - 1));
    (merged_start + (index - starts[0]) + better_counts.into_iter().sum::<u32>(), candidate)
}
