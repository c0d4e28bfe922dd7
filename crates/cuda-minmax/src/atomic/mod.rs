//! Min and max into global or shared memory: relaxed, at device scope. They work on the CPU too,
//! but for [`reduce_contended`], [`reduce_by_cell`] and [`arg_reduce_by_cell`].
//!
//! | Type | How |
//! |---|---|
//! | 32- and 64-bit integers | One native atomic. |
//! | `f32`, `f64` | A load, then a native integer atomic if `x` would change the cell. No loop. |
//! | 8- and 16-bit types | A load, then a compare-and-swap loop if `x` would change the cell. |
//! | Arrays and packed words | Each lane as above: atomic by itself, not together with the others. |
//!
//! The hardware itself loops for 64 bits in shared memory.
//!
//! # Safety
//!
//! For every function here, `cell` is aligned and valid for reads and writes in global or shared
//! memory, and all that access it meanwhile are these functions with the same operator. For an
//! 8-bit type that holds for both bytes of the aligned pair around it, with any operator.

mod by_cell;

pub use by_cell::{arg_reduce_by_cell, reduce_by_cell};

use crate::bits::{Bits, magnitude_mask};
use crate::bytes::{read_word, write_word};
use crate::element::cast;
use crate::isa::atomic::{Cell, WideCell};
use crate::isa::simt::any_active;
use crate::key::to_arg_key;
use crate::op::Op;
use crate::warp::Lanes;
use crate::{Element, Group, Lanewise, select, unroll};

/// Replaces `*cell` with `op(*cell, x)`.
///
/// ```
/// use cuda_minmax::{atomic, op};
///
/// let mut cell = -1.0f32;
/// // SAFETY: nothing else accesses the cell.
/// unsafe { atomic::reduce(op::Max, &mut cell, 511.0) };
/// assert_eq!(cell, 511.0);
/// ```
///
/// # Safety
///
/// See the [module](self#safety).
#[inline(always)]
pub unsafe fn reduce<O: Op, T: Lanewise>(op: O, cell: *mut T, x: T) {
    // SAFETY: the caller's promise is the same.
    unsafe { update_lanes(op, cell, x, Mode::Plain) };
}

/// [`reduce`], and gives what the cell held before.
///
/// # Safety
///
/// See the [module](self#safety).
#[inline(always)]
pub unsafe fn fetch_reduce<O: Op, T: Lanewise>(op: O, cell: *mut T, x: T) -> T {
    // SAFETY: the caller's promise is the same.
    unsafe { update_lanes(op, cell, x, Mode::Fetch) }
}

/// [`reduce`] for a cell that many threads update at once. Lanes that name the same cell combine
/// first, and no atomic is issued unless a load shows that it would change the cell.
///
/// # Safety
///
/// See the [module](self#safety).
#[inline(always)]
pub unsafe fn reduce_contended<O: Op, T: Lanewise>(op: O, cell: *mut T, x: T) {
    map_lanes(
        cell,
        x,
        #[inline(always)]
        |cell, mut x| {
            // SAFETY: the caller vouches for the cell.
            if !changes(op, unsafe { load(cell) }, x) {
                return x;
            }
            let mut lanes = Lanes::active();
            if lanes.all_equal(cell.addr() as u64) {
                x = lanes.reduce(op, x);
                if !lanes.is_leader() {
                    return x;
                }
            }
            // SAFETY: the caller's promise is the same.
            unsafe { update(op, cell, x, Mode::Plain, Skip::Thread) }
        },
    );
}

/// Keeps in `*cell` the extreme `x` of up to 32 bits and its lowest `index`, with one native
/// atomic. The cell starts as 0, and [`from_arg_key`](crate::key::from_arg_key) reads it.
///
/// # Safety
///
/// See the [module](self#safety).
#[inline(always)]
pub unsafe fn arg_reduce<O: Op, T: Element>(op: O, cell: *mut u64, x: T, index: u32) {
    // SAFETY: the caller vouches for the cell.
    unsafe { u64::extreme(cell, to_arg_key(op, x, index), false, true) };
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The result means nothing, which lets the atomic be the cheaper `red`.
    Plain,
    /// The result is what the cell held.
    Fetch,
}

/// Who skips the atomic of a float update that would change nothing. ptxas never predicates an
/// atomic, so skipping takes a branch.
#[derive(Clone, Copy, PartialEq)]
enum Skip {
    /// Each thread by itself. The branch diverges, unless the thread exits next.
    Thread,
    /// A warp in which no thread has a change. In other warps such a thread offers the identity.
    Warp,
}

impl Mode {
    #[inline(always)]
    unsafe fn extreme<C: WideCell>(self, cell: *mut C, x: C, signed: bool, greatest: bool) -> C {
        // SAFETY: the caller vouches for the cell.
        unsafe {
            if self == Self::Fetch {
                return C::fetch_extreme(cell, x, signed, greatest);
            }
            C::extreme(cell, x, signed, greatest);
        }
        x
    }
}

/// The results of `function` for the address and the value of each lane.
#[inline(always)]
fn map_lanes<T: Lanewise>(
    cell: *mut T,
    mut x: T,
    function: impl Fn(*mut T::Lane, T::Lane) -> T::Lane,
) -> T {
    let size = size_of::<T::Lane>();
    unroll::repeat!(size_of::<T>() / size_of::<T::Lane>(), |lane| {
        let result =
            function(cell.cast::<T::Lane>().wrapping_add(lane), read_word(&x, lane * size, size));
        write_word(&mut x, lane * size, size, result);
    });
    x
}

/// # Safety
///
/// See the [module](self#safety).
#[inline(always)]
unsafe fn update_lanes<O: Op, T: Lanewise>(op: O, cell: *mut T, x: T, mode: Mode) -> T {
    // A thread can exit right after a lone update whose result it does not use.
    let may_exit_next = mode == Mode::Plain && size_of::<T>() == size_of::<T::Lane>();
    let skip = if may_exit_next { Skip::Thread } else { Skip::Warp };
    // SAFETY: each lane is a part of the caller's cell.
    map_lanes(
        cell,
        x,
        #[inline(always)]
        |cell, x| unsafe { update(op, cell, x, mode, skip) },
    )
}

/// # Safety
///
/// See the [module](self#safety).
#[inline(always)]
unsafe fn update<O: Op, T: Element>(op: O, cell: *mut T, x: T, mode: Mode, skip: Skip) -> T {
    // SAFETY: the caller vouches for the cell, which is accessed at its own width.
    unsafe {
        match T::BITS {
            32 => update_natively::<O, T, u32>(op, cell.cast(), x, mode, skip),
            64 => update_natively::<O, T, u64>(op, cell.cast(), x, mode, skip),
            _ => update_in_a_loop(op, cell, x),
        }
    }
}

#[inline(always)]
fn to_cell<T: Element, C: Element>(x: T) -> C {
    C::from_register(Bits::truncate(x.to_register().extend()))
}

/// The aligned 16 bits around a small cell, and the cell's shift in them.
#[inline(always)]
fn containing_pair<T: Element>(cell: *mut T) -> (*mut u16, u32) {
    let offset = if T::BITS == 8 { cell.addr() % 2 } else { 0 };
    let byte = if cfg!(target_endian = "big") && T::BITS == 8 { 1 - offset } else { offset };
    (cell.wrapping_byte_sub(offset).cast(), 8 * byte as u32)
}

#[inline(always)]
unsafe fn load<T: Element>(cell: *mut T) -> T {
    let (pair, shift) = containing_pair(cell);
    // SAFETY: the caller vouches for the cell, and for the pair around a byte.
    unsafe {
        match T::BITS {
            32 => to_cell(u32::load(cell.cast())),
            64 => to_cell(u64::load(cell.cast())),
            _ => to_cell(u16::load(pair) >> shift),
        }
    }
}

/// One NaN for another is no change.
#[inline(always)]
fn changes<O: Op, T: Element>(op: O, held: T, x: T) -> bool {
    let new = op.apply(held, x);
    (cast::<T, T::Unsigned>(new) != cast(held)) & !(new.is_nan() & held.is_nan())
}

/// # Safety
///
/// See the [module](self#safety).
#[inline(always)]
unsafe fn update_natively<O: Op, T: Element, C: Element + WideCell>(
    op: O,
    cell: *mut C,
    x: T,
    mode: Mode,
    skip: Skip,
) -> T {
    if !T::IS_FLOAT {
        // SAFETY: the caller vouches for the cell.
        return to_cell(unsafe { mode.extreme(cell, to_cell(x), T::IS_SIGNED, O::GREATEST) });
    }
    // SAFETY: as above.
    let mut previous = unsafe { C::load(cell) };
    let held: T = to_cell(previous);
    let mut is_pending = changes(op, held, x);
    if skip == Skip::Thread && !is_pending {
        return held;
    }

    // Integer atomics cannot tell what a NaN in the cell means, so it is dealt with first. From
    // here on the cell only improves, and the only NaN that enters is the one made below.
    let replaces_nan = is_pending & held.is_nan();
    if !O::PROPAGATES_NAN && any_active(replaces_nan) {
        let new = select(replaces_nan, to_cell(x), previous);
        // SAFETY: as above.
        is_pending &=
            !(replaces_nan & (unsafe { C::compare_and_swap(cell, previous, new) } == previous));
    }
    // The NaN that beats every number in both of the orders below.
    let nan = if O::GREATEST { magnitude_mask::<T, _>() } else { Bits::truncate(-1) };
    let bits = select(O::PROPAGATES_NAN && x.is_nan(), nan, x.to_register());

    // Against a positive float, floats order as signed integers do. Against a negative one, they
    // order as unsigned integers do, reversed.
    unroll::for_each::<2>(
        #[inline(always)]
        |order| {
            let (signed, greatest) = (order == 0, (order == 0) == O::GREATEST);
            let takes_part = is_pending & ((bits >= Bits::truncate(0)) == signed);
            if any_active(takes_part) {
                let least = i64::from(signed) << (T::BITS - 1);
                let identity = Bits::truncate(if greatest { least } else { !least });
                let offer = to_cell(T::from_register(select(takes_part, bits, identity)));
                // SAFETY: as above.
                previous = select(
                    takes_part,
                    unsafe { mode.extreme(cell, offer, signed, greatest) },
                    previous,
                );
            }
        },
    );
    to_cell(previous)
}

#[inline(always)]
unsafe fn update_in_a_loop<O: Op, T: Element>(op: O, cell: *mut T, x: T) -> T {
    let (pair, shift) = containing_pair(cell);
    let own_bits = (u16::MAX >> 16u32.saturating_sub(T::BITS)) << shift;
    // SAFETY: the caller vouches for the pair.
    let mut seen = unsafe { u16::load(pair) };
    loop {
        let held: T = to_cell(seen >> shift);
        if !changes(op, held, x) {
            return held;
        }
        let new = seen & !own_bits | to_cell::<T, u16>(x) << shift & own_bits;
        // SAFETY: as above.
        match unsafe { u16::compare_and_swap(pair, seen, new) } {
            found if found == seen => return held,
            found => seen = found,
        }
    }
}
