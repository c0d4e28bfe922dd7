//! The integer forms that sm_90 and sm_100 do in one instruction (DPX), for dynamic programming.
//! Sums wrap.

use crate::isa::arithmetic::flagged_16x2;
use crate::op::{Max, Min, Op};
use crate::operand::{Spread, network};
use crate::word::{IntegerWord, Ordered};
use crate::{Element, I16x2, Integer, U16x2, max, min, unroll};

#[inline(always)]
fn add<T: Integer>(a: T, b: T) -> T {
    T::zip([a, b], |[a, b]| a.wrapping_add(b))
}

#[inline(always)]
fn extreme_relu<O: Op, T: Integer>(a: Spread<T>, b: Spread<T>, zero: Spread<T>) -> Spread<T> {
    a.extreme_relu::<O>(b).unwrap_or_else(|| a.extreme::<O>(b).extreme::<Max>(zero))
}

/// `min(a + b, c)`.
#[inline(always)]
pub fn add_min<T: Integer>(a: T, b: T, c: T) -> T {
    min(add(a, b), c)
}

/// `max(a + b, c)`.
#[inline(always)]
pub fn add_max<T: Integer>(a: T, b: T, c: T) -> T {
    max(add(a, b), c)
}

/// `max(min(a, b), 0)`.
#[inline(always)]
pub fn min_relu<T: Integer>(a: T, b: T) -> T {
    network([a, b, T::zeroed()], |[a, b, zero]| extreme_relu::<Min, T>(a, b, zero))
}

/// `max(a, b, 0)`.
#[inline(always)]
pub fn max_relu<T: Integer>(a: T, b: T) -> T {
    network([a, b, T::zeroed()], |[a, b, zero]| extreme_relu::<Max, T>(a, b, zero))
}

/// `max(min(a, b, c), 0)`.
#[inline(always)]
pub fn min3_relu<T: Integer>(a: T, b: T, c: T) -> T {
    network([a, b, c, T::zeroed()], |[a, b, c, zero]| {
        extreme_relu::<Min, T>(a.extreme::<Min>(b), c, zero)
    })
}

/// `max(a, b, c, 0)`.
#[inline(always)]
pub fn max3_relu<T: Integer>(a: T, b: T, c: T) -> T {
    network([a, b, c, T::zeroed()], |[a, b, c, zero]| {
        extreme_relu::<Max, T>(a.extreme::<Max>(b), c, zero)
    })
}

/// `max(min(a + b, c), 0)`.
#[inline(always)]
pub fn add_min_relu<T: Integer>(a: T, b: T, c: T) -> T {
    min_relu(add(a, b), c)
}

/// `max(a + b, c, 0)`: one cell of Smith-Waterman.
#[inline(always)]
pub fn add_max_relu<T: Integer>(a: T, b: T, c: T) -> T {
    max_relu(add(a, b), c)
}

/// An integer or a 16-bit pair, for which a traceback can ask which operand won.
pub trait Flagged: Integer {
    /// `bool`, or one for each lane.
    type Flags;

    #[doc(hidden)]
    fn flagged<O: Op>(op: O, a: Self, b: Self) -> (Self, Self::Flags);
}

impl<T: Element + Integer> Flagged for T {
    type Flags = bool;

    #[inline(always)]
    fn flagged<O: Op>(op: O, a: T, b: T) -> (T, bool) {
        (op.apply(a, b), if O::GREATEST { a >= b } else { a <= b })
    }
}

macro_rules! flagged_pairs {
    ($($type:ty: $lane:ty),*) => {$(
        impl Flagged for $type {
            type Flags = [bool; 2];

            #[inline(always)]
            fn flagged<O: Op>(op: O, a: Self, b: Self) -> (Self, [bool; 2]) {
                let (x, y) = (a.to_bits(), b.to_bits());
                if let Some((result, flags)) = flagged_16x2(op, <$lane>::IS_SIGNED, x, y) {
                    return (Self::from_bits(result), flags);
                }
                // Each lane at the top of a word, over bits that cannot make `a` lose a tie.
                let tops = [(x << 16, y << 16), (if O::GREATEST { x | 0xffff } else { x & !0xffff }, y)];
                let wins = |(a, b)| Flagged::flagged(op, a as <$lane as Element>::Wide, b as _).1;
                (op.apply(a, b), unroll::map(tops, wins))
            }
        }
    )*};
}

flagged_pairs!(I16x2: i16, U16x2: u16);

/// `min(a, b)`, and whether `a <= b`.
#[inline(always)]
pub fn min_flagged<T: Flagged>(a: T, b: T) -> (T, T::Flags) {
    T::flagged(Min, a, b)
}

/// `max(a, b)`, and whether `a >= b`.
#[inline(always)]
pub fn max_flagged<T: Flagged>(a: T, b: T) -> (T, T::Flags) {
    T::flagged(Max, a, b)
}
