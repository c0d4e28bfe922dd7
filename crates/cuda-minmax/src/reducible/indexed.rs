//! Values with their indices.

use super::{Key, Rank, Reducible};
use crate::bits::{Bits, counts_as_negative, flip, magnitude_mask};
use crate::isa::arithmetic::{canonical_magnitude_f32, invert_if_less_f32};
use crate::isa::simt;
use crate::op::{Min, Op};
use crate::{Element, select};

/// A value and where it came from.
///
/// Of equal values the lowest index wins, where -0 equals +0 and one NaN equals another. The
/// result's value is the one that came with that index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Indexed<T, I = u32> {
    /// What is compared.
    pub value: T,
    /// What breaks ties.
    pub index: I,
}

impl<T: Element, I: Index> Indexed<T, I> {
    /// A value with its index.
    #[inline(always)]
    pub const fn new(value: T, index: I) -> Self {
        Self { value, index }
    }

    /// The start of a loop over [`combine`](crate::combine). It has the greatest index, so every
    /// element replaces it, even one whose value is the [identity](Op::identity) of `op`.
    #[inline(always)]
    pub fn identity(op: impl Op) -> Self {
        Self::new(op.identity(), Min.identity())
    }
}

/// The type of an index: `u16`, `u32`, `u64` or `usize`. A `u16` shares one word with a value of up
/// to 16 bits, which halves the work.
pub trait Index: Element {}
impl Index for u16 {}
impl Index for u32 {}
impl Index for u64 {}
impl Index for usize {}

/// Orders indices so that the lowest is best in a [`Rank`]. Its own inverse.
#[inline(always)]
fn lowest_first<O: Op, T: Element, I: Index>(index: u64) -> u64 {
    let reverse = O::GREATEST && Rank::<O, T, I>::SHARES_A_WORD;
    (if reverse { !index } else { index }) & u64::MAX >> (64 - I::BITS)
}

/// Turns the top bit of a zero's index into the low bit of its key, and back.
#[inline(always)]
fn zero_key_bit<O: Op, T: Element, I: Index>(bit: u64) -> u64 {
    (if O::GREATEST && !Rank::<O, T, I>::SHARES_A_WORD { bit } else { !bit }) & 1
}

/// A float's bits without its sign. All NaNs get the same ones.
#[inline(always)]
fn magnitude<T: Element>(x: T) -> T::Register {
    let (bits, top) = (x.to_register(), magnitude_mask::<T, T::Register>());
    let native = if T::BITS == 32 { canonical_magnitude_f32(bits.extend() as u32) } else { None };
    let portable = || select(x.is_nan(), top, bits & top);
    native.map_or_else(portable, |bits| Bits::truncate(bits.into()))
}

/// An integer of the same order as the float `x`, with every NaN at the end where `O` wants it.
/// Either zero becomes `-low_bit`: that bit is read as a subnormal, below which `x` is negative.
#[inline(always)]
fn order<O: Op, T: Element>(x: T, low_bit: u64) -> T::Register {
    let (magnitude, wide) = (magnitude(x), x.to_wide());
    let nan_is_least = O::GREATEST != O::PROPAGATES_NAN;
    let (word, bits) = (magnitude.extend() as u32, wide.to_register().extend() as u32);
    let native = (T::BITS <= 32)
        .then(|| invert_if_less_f32(word, bits, low_bit as u32, nan_is_least))
        .flatten();
    let portable = || {
        let limit = T::Wide::from_register(Bits::truncate(low_bit as i64));
        select((wide < limit) | (nan_is_least & x.is_nan()), !magnitude, magnitude)
    };
    native.map_or_else(portable, |word| Bits::truncate((word as i32).into()))
}

// The two zeros must tie, yet the winner's sign must come back. They own two neighbouring values of
// the key, -1 and 0. So for a zero, the index moves up one bit into that choice, and the sign takes
// the lowest bit, where it decides nothing.
impl<O: Op, T: Element, I: Index> Reducible<O> for Indexed<T, I> {
    type Key = Rank<O, T, I>;

    #[inline(always)]
    fn combine(self, op: O, other: Self) -> Self {
        let wins_a_tie = (other.index < self.index) & !op.beats(self.value, other.value);
        let wins = op.beats(other.value, self.value) | wins_a_tie;
        select(wins, other, self)
    }

    #[inline(always)]
    fn to_key(self) -> Self::Key {
        let bits = self.value.to_register();
        let index = lowest_first::<O, T, I>(self.index.to_register().extend() as u64);
        if !T::IS_FLOAT {
            return Rank::new(bits, index);
        }
        let sign = bits.sign_mask().extend() as u64 & 1;
        let moved = (index << 1 | sign) & u64::MAX >> (64 - I::BITS);
        let low_bit = zero_key_bit::<O, T, I>(index >> (I::BITS - 1));
        let is_zero = self.value.to_wide() == bytemuck::Zeroable::zeroed();
        Rank::new(order::<O, T>(self.value, low_bit), select(is_zero, moved, index))
    }

    #[inline(always)]
    fn from_key(key: Self::Key) -> Self {
        let to_index =
            |bits| I::from_register(Bits::truncate(lowest_first::<O, T, I>(bits) as i64));
        if !T::IS_FLOAT {
            return Self { value: T::from_register(key.value()), index: to_index(key.index()) };
        }
        let ordinary = T::from_register(flip::<T, _>(key.value()));
        let is_zero = ordinary.to_wide() == bytemuck::Zeroable::zeroed();
        let zero = T::from_register(T::Register::truncate(key.index() as i64) << (T::BITS - 1));
        let top_bit = zero_key_bit::<O, T, I>(key.value().extend() as u64);
        let moved_back = top_bit << (I::BITS - 1) | key.index() >> 1;
        Self {
            value: select(is_zero, zero, ordinary),
            index: select(is_zero, to_index(moved_back), to_index(key.index())),
        }
    }

    /// A vote brings the sign back, so the two zeros can share a key and the index stays as it is.
    #[inline(always)]
    fn redux(self, mask: u32) -> Self {
        if !T::IS_FLOAT || Self::Key::SHARES_A_WORD {
            return <Self as Reducible<O>>::from_key(Reducible::<O>::to_key(self).redux(mask));
        }
        let negative = counts_as_negative::<O, T, _>(self.value.to_register());
        let magnitude = magnitude(self.value);
        let key = select(negative, T::Register::truncate(0).wrapping_sub(magnitude), magnitude);
        let best = Rank::<O, T, ()>::new(key, 0).redux(mask).value();

        let offer = select(key == best, self.index, I::from_register(Bits::truncate(-1)));
        let index = Reducible::<Min>::redux(offer, mask);
        let negative = simt::any(mask, negative & (key == best) & (self.index == index));
        let sign = !magnitude_mask::<T, T::Register>();
        Self { value: T::from_register(select(negative, sign.wrapping_sub(best), best)), index }
    }
}

impl<T: Element, I: Index> Indexed<T, I> {
    /// The same key as [`Reducible::to_key`], in fewer instructions, for a float that is neither zero
    /// nor NaN.
    #[inline(always)]
    pub(crate) fn to_nonzero_number_key<O: Op>(self) -> <Self as Reducible<O>>::Key {
        let index = lowest_first::<O, T, I>(self.index.to_register().extend() as u64);
        Rank::new(flip::<T, _>(self.value.to_register()), index)
    }
}
