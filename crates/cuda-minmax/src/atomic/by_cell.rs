//! Warp-aggregated atomics: one for each distinct cell that a warp's lanes name.

use crate::isa::simt;
use crate::key::to_arg_key;
use crate::op::{Max, Op};
use crate::reducible::Key;
use crate::warp::{ALL, get_higher_lanes, get_last_lane};
use crate::{Element, Lanewise, Reducible, select};

/// [`reduce`](super::reduce), after the lanes that name the same `cell` have combined their `x`,
/// whether or not they are adjacent. One lane for each cell issues the atomic.
///
/// Every lane that has not exited must make the call. It takes log2(n) rounds of shuffles, rounded
/// up, where n is the most lanes that share a cell: none if all cells differ.
///
/// ```no_run
/// use cuda_minmax::{atomic, op};
///
/// unsafe fn update_bin(maxima: *mut f32, bin: usize, x: f32) {
///     unsafe { atomic::reduce_by_cell(op::Max, maxima.add(bin), x) };
/// }
/// ```
///
/// # Safety
///
/// See the [module](super#safety).
#[inline(always)]
pub unsafe fn reduce_by_cell<O: Op, T: Lanewise + Reducible<O>>(op: O, cell: *mut T, x: T) {
    let peers = simt::match_any(ALL, cell.addr() as u64);
    let x = T::from_key(scan_peers(x.to_key(), peers));
    if peers & get_higher_lanes() == 0 {
        // SAFETY: the caller's promise is the same.
        unsafe { super::reduce(op, cell, x) };
    }
}

/// [`arg_reduce`](super::arg_reduce), with the lanes combined as in [`reduce_by_cell`].
///
/// # Safety
///
/// See the [module](super#safety).
#[inline(always)]
pub unsafe fn arg_reduce_by_cell<O: Op, T: Element>(op: O, cell: *mut u64, x: T, index: u32) {
    // SAFETY: the caller guarantees the cell, in which `arg_reduce` also keeps the greatest key.
    unsafe { reduce_by_cell(Max, cell, to_arg_key(op, x, index)) };
}

/// The best key of this lane and its lower `peers`, by pointer jumping. All sets of peers advance
/// in the same full-mask shuffles; with a mask for each, they would run one after another.
#[inline(always)]
fn scan_peers<K: Key>(mut key: K, peers: u32) -> K {
    /// Set in a link that has reached the lowest peer. To merge that key again changes nothing.
    const END: u32 = 32;
    let lower_peers = peers & !(ALL << simt::lane());
    let mut link = select(lower_peers == 0, simt::lane() | END, get_last_lane(lower_peers));
    while simt::any(ALL, link < END) {
        let source = link % END;
        key = key.best(key.map_words(|word| simt::shuffle(ALL, word, source)));
        link = simt::shuffle(ALL, link, source);
    }
    key
}
