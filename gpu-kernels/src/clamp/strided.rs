//! Strided views and broadcast bounds.

use cuda_minmax::op::Op;
use cuda_minmax::{Element, global, thread, unroll};

use super::clamp_with_policy;
use super::params::{ClampOperand, ELEMENTS_PER_THREAD, StridedClampParams, VECTORS_PER_THREAD};
use crate::common::vector::{from_words, to_words};
use crate::common::{PreviousKernelDone, Workspace};

/// The kernel, on vectors of `N` elements or on single elements.
///
/// # Safety
///
/// - The launch is 1-D.
/// - Every item's offsets are in bounds and aligned to what is accessed there.
/// - No two items share an output element. The output is disjoint from the bounds, and is disjoint
///   from the input or has the same offsets.
#[inline(always)]
pub unsafe fn clamp_strided<T: Element, O: Op, const N: usize>(
    params: StridedClampParams,
    _: Workspace,
) {
    PreviousKernelDone::wait();
    // SAFETY: the requirements are the caller's.
    unsafe {
        if params.is_vectorized != 0 {
            clamp_items::<T, O, N, VECTORS_PER_THREAD>(&params);
        } else {
            clamp_items::<T, O, 1, ELEMENTS_PER_THREAD>(&params);
        }
    }
}

/// A grid-stride loop over items of `LANES` elements, `ITEMS` at a time.
///
/// # Safety
///
/// As for [`clamp_strided`].
#[inline(always)]
unsafe fn clamp_items<T: Element, O: Op, const LANES: usize, const ITEMS: usize>(
    params: &StridedClampParams,
) {
    let threads = u64::from(thread::block_shape()[0]);
    let items_per_block = threads * ITEMS as u64;
    let mut first =
        u64::from(thread::block_position()[0]) * items_per_block + u64::from(thread::position()[0]);
    while first < params.item_count {
        let items: [_; ITEMS] = unroll::from_fn(|item| first + item as u64 * threads);
        // An item past the end repeats this thread's first, which no other thread writes.
        let in_range =
            unroll::map(items, |item| if item < params.item_count { item } else { first });
        let offsets = params.indexer.get_offsets_of_each(in_range);
        let [x, lo, hi] = unroll::from_fn(
            #[inline(always)]
            |operand| {
                let offsets = unroll::map(offsets, |offsets| offsets[operand]);
                // SAFETY: the caller guarantees that the offsets are in bounds.
                unsafe { load_items::<T, LANES, ITEMS>(&params.operands[operand], offsets) }
            },
        );
        unroll::for_each::<ITEMS>(
            #[inline(always)]
            |item| {
                if items[item] < params.item_count {
                    let result = clamp_with_policy::<O, _>(x[item], lo[item], hi[item]);
                    // SAFETY: the item is in the output, aligned, and this thread's own.
                    unsafe {
                        global::store(params.output.add(offsets[item][3] as usize).cast(), result)
                    };
                }
            },
        );
        first += u64::from(thread::grid_shape()[0]) * items_per_block;
    }
}

/// # Safety
///
/// Unless the operand is a constant, it has a vector or an element at each of `offsets`.
#[inline(always)]
unsafe fn load_items<T: Element, const LANES: usize, const ITEMS: usize>(
    operand: &ClampOperand,
    offsets: [u64; ITEMS],
) -> [[T; LANES]; ITEMS] {
    let addresses =
        unroll::map(offsets, |offset| operand.memory.start.wrapping_add(offset as usize));
    // SAFETY: the caller guarantees that the addresses are readable.
    let words = unsafe {
        if operand.memory.start.is_null() {
            [to_words([from_words::<T>(to_words(operand.bits)); LANES]); ITEMS]
        } else if LANES > 1 && operand.has_vectors != 0 {
            unroll::map(addresses, |address| to_words(global::load::<[T; LANES]>(address.cast())))
        } else {
            unroll::map(addresses, |address| to_words([global::load::<T>(address.cast()); LANES]))
        }
    };
    unroll::map(words, from_words)
}
