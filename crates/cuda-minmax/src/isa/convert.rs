//! Conversions. All round to nearest, ties to even; in a pair, `low` lands in the low bits.

use super::{PTX81, SM80, SM89, SM90};

macro_rules! conversions {
    ($($name:ident($($input:ident: $from:ty, $class:ident);+) -> $to:ty, $out:ident:
        $template:literal, $available:expr;)*) => {$(
        #[inline(always)]
        pub fn $name($($input: $from),+) -> Option<$to> {
            compute!($available, $template, $out $(, $class $input)+)
        }
    )*};
}

const SATFINITE: bool = SM80 && PTX81;
const FP8: bool = SM90 || (SM89 && PTX81);

conversions! {
    f16_to_f32(x: u16, reg16) -> f32, reg32: "cvt.f32.f16 {}, {};", true;
    f32_to_f16(x: f32, reg32) -> u16, reg16: "cvt.rn.f16.f32 {}, {};", true;

    // Infinities become the largest finite value; NaN stays NaN.
    f32_to_finite_f16(x: f32, reg32) -> u16, reg16: "cvt.rn.satfinite.f16.f32 {}, {};", SATFINITE;
    f32_to_finite_bf16(x: f32, reg32) -> u16, reg16: "cvt.rn.satfinite.bf16.f32 {}, {};", SATFINITE;
    f32_to_finite_f16x2(low: f32, reg32; high: f32, reg32) -> u32, reg32:
        "cvt.rn.satfinite.f16x2.f32 {0}, {2}, {1};", SATFINITE;
    f32_to_finite_bf16x2(low: f32, reg32; high: f32, reg32) -> u32, reg32:
        "cvt.rn.satfinite.bf16x2.f32 {0}, {2}, {1};", SATFINITE;
    f32_to_e4m3x2(low: f32, reg32; high: f32, reg32) -> u16, reg16:
        "cvt.rn.satfinite.e4m3x2.f32 {0}, {2}, {1};", FP8;
    f32_to_e5m2x2(low: f32, reg32; high: f32, reg32) -> u16, reg16:
        "cvt.rn.satfinite.e5m2x2.f32 {0}, {2}, {1};", FP8;
    f16x2_to_e4m3x2(pair: u32, reg32) -> u16, reg16: "cvt.rn.satfinite.e4m3x2.f16x2 {}, {};", FP8;
    f16x2_to_e5m2x2(pair: u32, reg32) -> u16, reg16: "cvt.rn.satfinite.e5m2x2.f16x2 {}, {};", FP8;

    // From a float, the result is clamped to its type and NaN gives 0.
    f32_to_i32(x: f32, reg32) -> i32, reg32: "cvt.rni.s32.f32 {}, {};", true;
    f32_to_i8(x: f32, reg32) -> i32, reg32: "cvt.rni.s8.f32 {}, {};", true;
    f32_to_u8(x: f32, reg32) -> i32, reg32: "cvt.rni.u8.f32 {}, {};", true;
    f32_to_i16(x: f32, reg32) -> i32, reg32: "cvt.rni.s16.f32 {}, {};", true;
    f32_to_u16(x: f32, reg32) -> i32, reg32: "cvt.rni.u16.f32 {}, {};", true;

    i32_to_i8(x: i32, reg32) -> i32, reg32: "cvt.sat.s8.s32 {}, {};", true;
    i32_to_u8(x: i32, reg32) -> i32, reg32: "cvt.sat.u8.s32 {}, {};", true;
    i32_to_i16(x: i32, reg32) -> i32, reg32: "cvt.sat.s16.s32 {}, {};", true;
    i32_to_u16(x: i32, reg32) -> i32, reg32: "cvt.sat.u16.s32 {}, {};", true;
    i32_to_i16x2(low: i32, reg32; high: i32, reg32) -> u32, reg32:
        "cvt.pack.sat.s16.s32 {0}, {2}, {1};", true;
    i32_to_u16x2(low: i32, reg32; high: i32, reg32) -> u32, reg32:
        "cvt.pack.sat.u16.s32 {0}, {2}, {1};", true;

    // Two clamped bytes, below the low half of `above`.
    push_i8_pair(low: i32, reg32; high: i32, reg32; above: u32, reg32) -> u32, reg32:
        "cvt.pack.sat.s8.s32.b32 {0}, {2}, {1}, {3};", true;
    push_u8_pair(low: i32, reg32; high: i32, reg32; above: u32, reg32) -> u32, reg32:
        "cvt.pack.sat.u8.s32.b32 {0}, {2}, {1}, {3};", true;
}

/// Two halves of a word, `low` first in memory. In this form ptxas merges it into an FP8 conversion.
#[inline(always)]
pub fn pack_halves(low: u16, high: u16) -> u32 {
    compute!(FP8, "mov.b32 {}, {{{}, {}}};", reg32, reg16 low, reg16 high)
        .unwrap_or_else(|| bytemuck::must_cast([low, high]))
}
