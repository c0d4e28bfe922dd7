//! From the partial results of a block's threads to one for each output.

use cuda_minmax::shared::Address;
use cuda_minmax::warp::{Tile, Warp};
use cuda_minmax::{Group, Index, Reducible, block, thread};

use super::params::ThreadLayout;
use super::partial_result::PartialResult;
use crate::common::vector::{Words, from_words, to_words};

/// The best of each aligned run of `1 << log2` lanes. The whole warp calls it.
#[inline(always)]
pub fn merge_lanes<O, T: Reducible<O>>(op: O, key: T, log2: u32) -> T {
    match log2 {
        0 => key,
        1..5 => Tile::of_log2(log2).reduce(op, key),
        _ => Warp.reduce(op, key),
    }
}

/// Merges the keys of the threads of each of the first `count` outputs. One thread gets each output's
/// number and best key. The whole block calls it.
///
/// `slice_of` gives an output's slice. A merging lane loads `LOADS` keys before it enters a loop.
///
/// # Safety
///
/// If the layout uses a table, `table` is unused shared memory, aligned to 16, for a key from each
/// thread.
#[inline(always)]
pub unsafe fn merge_in_block<R: PartialResult, I: Index, const LOADS: usize>(
    key: R::Key<I>,
    &ThreadLayout { columns, threads_per_output, merge_lanes_log2, uses_table }: &ThreadLayout,
    count: u32,
    slice_of: impl Fn(u32) -> u32,
    table: Address,
) -> Option<(u32, R::Key<I>)> {
    const { assert!(LOADS == 2 || LOADS == 4) };
    let (op, thread_index, lanes) =
        (R::Op::default(), thread::position()[0], 1 << merge_lanes_log2);
    let (output, lane) = (thread_index >> merge_lanes_log2, thread_index & (lanes - 1));
    let (size, mut best) = (size_of::<R::Key<I>>() as u32, key);
    if uses_table != 0 {
        // SAFETY: the entry is this thread's own.
        unsafe { store_words::<R::Key<I>>(table.plus(thread_index * size), R::pack(key)) };
        block::barrier();
        if thread_index & !31 >= count << merge_lanes_log2 {
            return None;
        }
        let (output, last) = (output.min(count - 1), threads_per_output.value - 1);
        let pitch = columns.value * size;
        let first = table.plus(output * size + slice_of(output) * last * pitch);
        // SAFETY: one of that output's threads stored the entry before the barrier.
        let load_entry = |entry: u32| unsafe {
            R::unpack(load_words::<R::Key<I>>(first.plus((lane + entry).min(last) * pitch)))
        };
        let load_pair = |entry: u32| load_entry(entry).combine(op, load_entry(entry + lanes));
        best =
            if LOADS == 2 { load_pair(0) } else { load_pair(0).combine(op, load_pair(2 * lanes)) };
        let mut merged = LOADS as u32 * lanes;
        while merged < threads_per_output.value {
            (best, merged) = (best.combine(op, load_pair(merged)), merged + 2 * lanes);
        }
    }
    let best = merge_lanes(op, best, merge_lanes_log2);
    ((lane == 0) & (output < count)).then_some((output, best))
}

/// # Safety
///
/// `address` is this thread's own shared memory for a `T`, aligned to its size or to 16.
#[inline(always)]
unsafe fn store_words<T>(address: Address, words: Words) {
    let [low, high]: [[u32; 4]; 2] = from_words(words);
    // SAFETY: the requirements are the caller's.
    unsafe {
        match size_of::<T>() {
            4 => address.store(low[0]),
            8 => address.store([low[0], low[1]]),
            _ => address.store(low),
        }
        if size_of::<T>() > 16 {
            address.plus(16).store(high);
        }
    }
}

/// # Safety
///
/// [`store_words`] wrote a `T` at `address`, before a barrier.
#[inline(always)]
unsafe fn load_words<T>(address: Address) -> Words {
    // SAFETY: the requirements are the caller's.
    unsafe {
        match size_of::<T>() {
            4 => to_words(address.load::<u32>()),
            8 => to_words(address.load::<[u32; 2]>()),
            16 => to_words(address.load::<[u32; 4]>()),
            _ => to_words([address.load::<[u32; 4]>(), address.plus(16).load()]),
        }
    }
}
