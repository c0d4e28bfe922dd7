//! To 16- and 8-bit floats.

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};

use super::{Narrow, narrow, pack};
use crate::element::cast;
use crate::isa::convert;
use crate::{Bf16x2, Element, F16x2, clamp_symmetric, min, select, unroll};

conversions! {
    f32 => f16: |x| f16::from_bits(convert::f32_to_finite_f16(x).unwrap_or_else(|| finite_f16(x)));
    f32 => bf16: |x| bf16::from_bits(convert::f32_to_finite_bf16(x).unwrap_or_else(|| finite_bf16(x)));
    [f32; 2] => F16x2: |x: [f32; 2]| pack(x, convert::f32_to_finite_f16x2(x[0], x[1]), narrow::<f16>);
    [f32; 2] => Bf16x2: |x: [f32; 2]| pack(x, convert::f32_to_finite_bf16x2(x[0], x[1]), narrow::<bf16>);
}

array_conversions! {
    f32 => f16, 2 lanes: narrow::<F16x2>;
    f32 => bf16, 2 lanes: narrow::<Bf16x2>;
}

/// A binary floating-point format with fewer exponent bits than `f32`.
#[derive(Clone, Copy)]
struct Format {
    bits: u32,
    mantissa_bits: u32,
    bias: u32,
    max_finite: f32,
}

const F16: Format = Format { bits: 16, mantissa_bits: 10, bias: 15, max_finite: 65504.0 };
const E4M3: Format = Format { bits: 8, mantissa_bits: 3, bias: 7, max_finite: 448.0 };
const E5M2: Format = Format { bits: 8, mantissa_bits: 2, bias: 15, max_finite: 57344.0 };

impl Format {
    /// The bits of the finite value nearest to `x`, or of a NaN.
    #[inline(always)]
    fn encode(self, x: f32) -> u32 {
        let Self { bits, mantissa_bits, bias, max_finite } = self;
        let magnitude = min(x.abs(), max_finite);
        let rebiased = magnitude.to_bits().wrapping_sub((127 - bias) << 23);
        let normal = round_off(rebiased, 23 - mantissa_bits);
        // The last place of a sum with this power of two is that of a subnormal.
        let addend = f32::from_bits((127 + 24 - bias - mantissa_bits) << 23);
        let subnormal = (magnitude + addend).to_bits().wrapping_sub(addend.to_bits());
        let min_normal = f32::from_bits((127 + 1 - bias) << 23);
        let sign_bit = 1 << (bits - 1);
        let sign = x.to_bits() >> (32 - bits) & sign_bit;
        select(x.is_nan(), sign_bit - 1, select(magnitude < min_normal, subnormal, normal) | sign)
    }
}

/// Drops the low `count` bits, to nearest with ties to even.
#[inline(always)]
fn round_off(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}

#[inline(always)]
fn finite_f16(x: f32) -> u16 {
    convert::f32_to_f16(clamp_symmetric(x, F16.max_finite)).unwrap_or_else(|| F16.encode(x) as u16)
}

#[inline(always)]
fn finite_bf16(x: f32) -> u16 {
    let magnitude = round_off(min(x.abs(), bf16::MAX.to_wide()).to_bits(), 16);
    select(x.is_nan(), 0x7fff, magnitude | x.to_bits() >> 16 & 0x8000) as u16
}

/// An 8-bit float. The instructions convert only pairs, with the first value in the first byte.
trait Fp8 {
    fn from_f32_pair(pair: [f32; 2]) -> u16;
    fn from_f16_pair(pair: [f16; 2]) -> u16;
}

/// Four values as one word, by two calls of `convert_pair`.
#[inline(always)]
fn convert_quad<T>([a, b, c, d]: [T; 4], convert_pair: impl Fn([T; 2]) -> u16) -> u32 {
    convert::pack_halves(convert_pair([a, b]), convert_pair([c, d]))
}

macro_rules! to_fp8 {
    ($($type:ty: $format:ident, $from_f32:path, $from_f16:path;)*) => {$(
        impl Fp8 for $type {
            #[inline(always)]
            fn from_f32_pair([low, high]: [f32; 2]) -> u16 {
                let portable = || cast([$format.encode(low) as u8, $format.encode(high) as u8]);
                $from_f32(low, high).unwrap_or_else(portable)
            }

            #[inline(always)]
            fn from_f16_pair(pair: [f16; 2]) -> u16 {
                let through_f32 = || Self::from_f32_pair(unroll::map(pair, f16::to_wide));
                $from_f16(cast(pair)).unwrap_or_else(through_f32)
            }
        }

        conversions! {
            f32 => $type: |x| cast::<_, [$type; 2]>(<$type>::from_f32_pair([x, 0.0]))[0];
            f16 => $type: |x| cast::<_, [$type; 2]>(<$type>::from_f16_pair([x, f16::ZERO]))[0];
            bf16 => $type: |x: bf16| narrow(x.to_wide());
        }

        array_conversions! {
            f32 => $type, 4 lanes: |quad| convert_quad(quad, <$type>::from_f32_pair);
            f16 => $type, 4 lanes: |quad| convert_quad(quad, <$type>::from_f16_pair);
            bf16 => $type, 4 lanes: |quad| narrow::<[$type; 4]>(unroll::map(quad, bf16::to_wide));
        }
    )*};
}

to_fp8! {
    F8E4M3: E4M3, convert::f32_to_e4m3x2, convert::f16x2_to_e4m3x2;
    F8E5M2: E5M2, convert::f32_to_e5m2x2, convert::f16x2_to_e5m2x2;
}
