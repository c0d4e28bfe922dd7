//! The scalar types.

use bytemuck::Pod;
use half::{bf16, f16};

use crate::bits::Bits;
use crate::isa::convert;
use crate::packed::{Bf16x2, F16x2, I8x4, I16x2, U8x4, U16x2};
use crate::word::Word;
use crate::{Operand, narrow, select};

/// A scalar: an 8- to 64-bit integer, `usize`, `isize`, `f16`, `bf16`, `f32` or `f64`.
pub trait Element: Operand<Magnitude = <Self as Element>::Absolute> + PartialOrd {
    /// Its width.
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    /// Whether it is a floating-point type.
    const IS_FLOAT: bool = Self::INFINITY_BITS != 0;
    /// Whether it has negative values.
    const IS_SIGNED: bool;
    /// The unsigned integer of the same width.
    type Unsigned: Element + Ord;
    /// The type of at least 32 bits in which a GPU compares it: `f32` for the halves.
    type Wide: Element;

    /// The same value as a [`Wide`](Self::Wide), with no branch.
    fn to_wide(self) -> Self::Wide;

    /// Undoes [`to_wide`](Self::to_wide). For any other value, see [`narrow`](crate::narrow).
    fn from_wide(wide: Self::Wide) -> Self;

    /// Whether this is a NaN; never for an integer.
    #[inline(always)]
    fn is_nan(self) -> bool {
        self.to_wide().partial_cmp(&self.to_wide()).is_none()
    }

    /// Says that an element's magnitude is an element.
    #[doc(hidden)]
    type Absolute: Element;
    /// Zero for an integer.
    #[doc(hidden)]
    const INFINITY_BITS: i64;
    /// What arrays of it are computed in.
    #[doc(hidden)]
    type Packed: Word;
    /// The integer register that holds it.
    #[doc(hidden)]
    type Register: Bits;

    /// The bits, extended by the sign if it has one.
    #[doc(hidden)]
    fn to_register(self) -> Self::Register;
    #[doc(hidden)]
    fn from_register(bits: Self::Register) -> Self;
}

macro_rules! either {
    ($first:expr $(, $second:expr)?) => {
        $first
    };
}

macro_rules! elements {
    ($($type:ty: $bits:ty, $unsigned:ty, $magnitude:ty, $packed:ty, $register:ty, $infinity:expr,
        $wide:ty $(, $to_wide:path, $from_wide:path)?;)*) => {$(
        impl Element for $type {
            const IS_SIGNED: bool = <$bits>::MIN != 0;
            const INFINITY_BITS: i64 = $infinity;
            type Unsigned = $unsigned;
            type Absolute = $magnitude;
            type Packed = $packed;
            type Register = $register;
            type Wide = $wide;

            #[inline(always)]
            fn to_wide(self) -> $wide {
                either!($($to_wide(self),)? self as $wide)
            }

            #[inline(always)]
            fn from_wide(wide: $wide) -> Self {
                either!($($from_wide(wide),)? wide as Self)
            }

            #[inline(always)]
            fn to_register(self) -> $register {
                cast::<Self, $bits>(self) as $register
            }

            #[inline(always)]
            fn from_register(bits: $register) -> Self {
                cast(bits as $bits)
            }
        }

        crate::operand::single_word!($type, $magnitude);
    )*};
}

elements! {
    i8: i8, u8, u8, I8x4, i32, 0, i32;
    u8: u8, u8, u8, U8x4, i32, 0, u32;
    i16: i16, u16, u16, I16x2, i32, 0, i32;
    u16: u16, u16, u16, U16x2, i32, 0, u32;
    i32: i32, u32, u32, i32, i32, 0, i32;
    u32: u32, u32, u32, u32, i32, 0, u32;
    i64: i64, u64, u64, i64, i64, 0, i64;
    u64: u64, u64, u64, u64, i64, 0, u64;
    isize: isize, usize, usize, isize, i64, 0, isize;
    usize: usize, usize, usize, usize, i64, 0, usize;
    f16: i16, u16, f16, F16x2, i32, 0x7c00, f32, f16_to_wide, f16_from_wide;
    bf16: i16, u16, bf16, Bf16x2, i32, 0x7f80, f32, bf16_to_wide, bf16_from_wide;
    f32: i32, u32, f32, f32, i32, 0x7f80 << 16, f32;
    f64: i64, u64, f64, f64, i64, 0x7ff0 << 48, f64;
}

/// The same bits as another type of the same size.
#[inline(always)]
pub fn cast<A: Pod, B: Pod>(a: A) -> B {
    const { assert!(size_of::<A>() == size_of::<B>()) };
    bytemuck::cast(a)
}

#[inline(always)]
fn bf16_to_wide(x: bf16) -> f32 {
    f32::from_bits(u32::from(x.to_bits()) << 16)
}

#[inline(always)]
fn bf16_from_wide(x: f32) -> bf16 {
    bf16::from_bits((x.to_bits() >> 16) as u16)
}

#[inline(always)]
fn f16_from_wide(x: f32) -> f16 {
    // Infinity's bits are one more than those of the largest finite value.
    let portable = || narrow::<f16>(x).to_bits() + u16::from(x.is_infinite());
    f16::from_bits(convert::f32_to_f16(x).unwrap_or_else(portable))
}

#[inline(always)]
fn f16_to_wide(x: f16) -> f32 {
    convert::f16_to_f32(x.to_bits()).unwrap_or_else(|| {
        let magnitude = u32::from(x.to_bits() & 0x7fff);
        let rebias = select(magnitude >= 0x7c00, 255 - 31, 127 - 15) << 23;
        let subnormal = magnitude as f32 / (1 << 24) as f32;
        let bits = select(magnitude < 0x400, subnormal.to_bits(), (magnitude << 13) + rebias);
        f32::from_bits(bits | u32::from(x.to_bits() & 0x8000) << 16)
    })
}
