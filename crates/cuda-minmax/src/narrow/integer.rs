//! To 16- and 8-bit integers.

use super::{Narrow, narrow, pack};
use crate::isa::convert;
use crate::{I8x4, I16x2, U8x4, U16x2, clamp, clamp_symmetric, select, unroll};

/// The nearest integer, right for all that narrows to 16 bits. NaN gives 0.
#[inline(always)]
fn round(x: f32) -> i32 {
    // Adding this leaves the integer in the low bits of the sum's mantissa.
    const SHIFT: f32 = (3 << 22) as f32;
    convert::f32_to_i32(x).unwrap_or_else(|| {
        let shifted = clamp_symmetric(select(x.is_nan(), 0.0, x), 65536.0) + SHIFT;
        shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i32
    })
}

macro_rules! to_integers {
    ($($lane:ty, $word:ty, $count:literal: $from_i32:path, $from_f32:path, $pack:expr;)*) => {$(
        conversions! {
            i32 => $lane: |x| {
                let portable = || clamp(x, i32::from(<$lane>::MIN), i32::from(<$lane>::MAX));
                $from_i32(x).unwrap_or_else(portable) as $lane
            };
            f32 => $lane: |x| $from_f32(x).map_or_else(|| narrow(round(x)), |y| y as $lane);
            [i32; $count] => $word: |x| pack(x, $pack(x), narrow::<$lane>);
            [f32; $count] => $word: |x: [f32; $count]| narrow(unroll::map(x, round));
        }

        array_conversions! {
            i32 => $lane, $count lanes: narrow::<$word>;
            f32 => $lane, $count lanes: narrow::<$word>;
        }
    )*};
}

to_integers! {
    i8, I8x4, 4: convert::i32_to_i8, convert::f32_to_i8,
        |[a, b, c, d]: [i32; 4]| convert::push_i8_pair(a, b, convert::push_i8_pair(c, d, 0)?);
    u8, U8x4, 4: convert::i32_to_u8, convert::f32_to_u8,
        |[a, b, c, d]: [i32; 4]| convert::push_u8_pair(a, b, convert::push_u8_pair(c, d, 0)?);
    i16, I16x2, 2: convert::i32_to_i16, convert::f32_to_i16,
        |[a, b]: [i32; 2]| convert::i32_to_i16x2(a, b);
    u16, U16x2, 2: convert::i32_to_u16, convert::f32_to_u16,
        |[a, b]: [i32; 2]| convert::i32_to_u16x2(a, b);
}
