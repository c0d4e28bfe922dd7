//! Signed integers as the carriers of bit patterns, and floats ordered through them.

use core::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use crate::op::Op;
use crate::{Element, Operand, select};

pub trait Bits:
    Operand
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    const WIDTH: u32;
    fn truncate(value: i64) -> Self;
    fn extend(self) -> i64;
    fn unsigned_at_most(self, other: Self) -> bool;

    #[inline(always)]
    fn wrapping_sub(self, other: Self) -> Self {
        Self::truncate(self.extend().wrapping_sub(other.extend()))
    }

    /// All ones if negative, else zero.
    #[inline(always)]
    fn sign_mask(self) -> Self {
        self >> (Self::WIDTH - 1)
    }
}

macro_rules! bits {
    ($($type:ty),*) => {$(
        impl Bits for $type {
            const WIDTH: u32 = Self::BITS;

            #[inline(always)]
            fn truncate(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn extend(self) -> i64 {
                self as i64
            }

            #[inline(always)]
            fn unsigned_at_most(self, other: Self) -> bool {
                self.cast_unsigned() <= other.cast_unsigned()
            }
        }
    )*};
}

bits!(i32, i64);

/// Every bit of a `T` but its sign.
#[inline(always)]
pub fn magnitude_mask<T: Element, B: Bits>() -> B {
    B::truncate(i64::MAX >> (64 - T::BITS))
}

/// Turns a float's sign-extended bits into an integer of the same order, and back. -0 becomes -1,
/// and a NaN lies beyond the infinity of its sign.
#[inline(always)]
pub fn flip<T: Element, B: Bits>(bits: B) -> B {
    bits ^ (bits.sign_mask() & magnitude_mask::<T, B>())
}

/// A float's sign, but for a NaN whether `O` wants it below all numbers.
#[inline(always)]
pub fn counts_as_negative<O: Op, T: Element, B: Bits>(bits: B) -> bool {
    let infinity = B::truncate(T::INFINITY_BITS);
    if O::GREATEST == O::PROPAGATES_NAN {
        bits <= (infinity | !magnitude_mask::<T, B>())
    } else {
        !bits.unsigned_at_most(infinity)
    }
}

/// [`flip`], but with every NaN at the end where `O` wants it. `flip` undoes it.
#[inline(always)]
pub fn flip_for<O: Op, T: Element, B: Bits>(bits: B) -> B {
    let (mask, negative) = (magnitude_mask::<T, B>(), counts_as_negative::<O, T, B>(bits));
    if O::GREATEST == O::PROPAGATES_NAN {
        select(negative, bits ^ mask, bits & mask)
    } else {
        select(negative, !(bits & mask), bits)
    }
}
