//! A key and a position in one integer, of which the greatest ranks first.

use core::ops::{Shl, Shr, Sub};

use bytemuck::Pod;

/// The key is the upper half. The lower half is the complement of the position, shifted left so that
/// a histogram spends no bins on bits that never vary.
///
/// A group of 2^n positions is a candidate too, with its greatest key and a shift that is n greater.
/// So it ranks as if that key were at its last position: never before its best element.
pub(super) trait Candidate:
    Pod + Ord + From<u32> + Sub<Output = Self> + Shl<u32, Output = Self> + Shr<u32, Output = Self>
{
    /// The width of each half.
    const HALF_BITS: u32 = 4 * size_of::<Self>() as u32;

    /// `position << shift` fits in a half.
    fn new(key: u64, position: u64, shift: u32) -> Self;
    fn get_key(self) -> u64;
    fn get_position(self, shift: u32) -> u64;
    /// The bits up to the highest that is set.
    fn count_significant_bits(self) -> u32;
    fn truncate_to_u32(self) -> u32;
}

macro_rules! candidates {
    ($($type:ty: $half:ty),*) => {$(
        impl Candidate for $type {
            #[inline(always)]
            fn new(key: u64, position: u64, shift: u32) -> Self {
                Self::from(key as $half) << Self::HALF_BITS | Self::from(!(position as $half) << shift)
            }

            #[inline(always)]
            fn get_key(self) -> u64 {
                (self >> Self::HALF_BITS) as u64
            }

            #[inline(always)]
            fn get_position(self, shift: u32) -> u64 {
                (!(self as $half) >> shift).into()
            }

            #[inline(always)]
            fn count_significant_bits(self) -> u32 {
                Self::BITS - self.leading_zeros()
            }

            #[inline(always)]
            fn truncate_to_u32(self) -> u32 {
                self as u32
            }
        }
    )*};
}

candidates!(u64: u32, u128: u64);
