//! Min, max and their relatives. Halves and packed words pass as bits.

use super::{SM80, SM86, SM90, SM120};
use crate::op::Op;

/// A float format's min and max. `$plain` and `$nan` say where the forms that ignore and that
/// propagate NaN exist.
macro_rules! float_extreme {
    ($($name:ident: $type:ty, $class:ident, $format:literal, $plain:expr, $nan:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<O: Op>(_: O, a: $type, b: $type) -> Option<$type> {
            macro_rules! form {
                ($available:expr, $opcode:literal) => {
                    compute!(
                        $available, concat!($opcode, $format, " {}, {}, {};"),
                        $class, $class a, $class b
                    )
                };
            }
            match (O::GREATEST, O::PROPAGATES_NAN) {
                (false, false) => form!($plain, "min."),
                (true, false) => form!($plain, "max."),
                (false, true) => form!($nan, "min.NaN."),
                (true, true) => form!($nan, "max.NaN."),
            }
        }
    )*};
}

float_extreme! {
    extreme_f16: u16, reg16, "f16", SM80, SM80;
    extreme_bf16: u16, reg16, "bf16", SM80, SM80;
    extreme_f16x2: u32, reg32, "f16x2", SM80, SM80;
    extreme_bf16x2: u32, reg32, "bf16x2", SM80, SM80;
    extreme_f32: f32, reg32, "f32", true, SM80;
    extreme_f64: f64, reg64, "f64", true, false;
}

macro_rules! integer_extreme {
    ($($name:ident: $type:ty, $format:literal;)*) => {$(
        #[inline(always)]
        pub fn $name<O: Op>(_: O, a: $type, b: $type) -> Option<$type> {
            if O::GREATEST {
                compute!(SM90, concat!("max.", $format, " {}, {}, {};"), reg32, reg32 a, reg32 b)
            } else {
                compute!(SM90, concat!("min.", $format, " {}, {}, {};"), reg32, reg32 a, reg32 b)
            }
        }
    )*};
}

integer_extreme! {
    extreme_i16x2: u32, "s16x2";
    extreme_u16x2: u32, "u16x2";
    extreme_relu_i16x2: u32, "relu.s16x2";
    extreme_relu_i32: i32, "relu.s32";
}

/// Every GPU has the `f32` and `f64` forms that ignore NaN.
pub const IS_GPU: bool = cfg!(target_arch = "nvptx64");
/// Whether 16-bit integer pairs have instructions of their own.
pub const HAS_INTEGER_PAIRS: bool = SM90;

/// For 8- and 16-bit values, extended. LLVM would narrow its own min and max back to 16 bits, which
/// these chips must then extend again.
#[inline(always)]
pub fn extreme_extended<O: Op>(_: O, a: i32, b: i32) -> Option<i32> {
    match O::GREATEST {
        false => compute!(!SM90, "min.s32 {}, {}, {};", reg32, reg32 a, reg32 b),
        true => compute!(!SM90, "max.s32 {}, {}, {};", reg32, reg32 a, reg32 b),
    }
}

/// `|x|`, which wraps for the least value. LLVM would negate and take the maximum.
#[inline(always)]
pub fn abs_i32(x: i32) -> Option<i32> {
    compute!(true, "abs.s32 {}, {};", reg32, reg32 x)
}

/// [`abs_i32`] for 64 bits. From sm_120 on, LLVM's form is the shorter one.
#[inline(always)]
pub fn abs_i64(x: i64) -> Option<i64> {
    compute!(!SM120, "abs.s64 {}, {};", reg64, reg64 x)
}

/// A NaN if `a` or `b` is one, else `number`. LLVM would move this select past the packing of two
/// `bf16`, which ptxas then cannot fuse.
#[inline(always)]
pub fn propagate_nan_f32(number: f32, a: f32, b: f32) -> Option<f32> {
    compute!(
        true,
        "{{ .reg .pred nan; setp.nan.f32 nan, {2}, {3}; selp.f32 {0}, 0f7FC00000, {1}, nan; }}",
        reg32, reg32 number, reg32 a, reg32 b
    )
}

/// The extreme of two 16-bit pairs, and in which lanes it is `a`. For sm_90 and sm_100, ptxas
/// makes one instruction of exactly this sequence.
#[inline(always)]
pub fn flagged_16x2<O: Op>(_: O, signed: bool, a: u32, b: u32) -> Option<(u32, [bool; 2])> {
    macro_rules! form {
        ($opcode:literal, $format:literal) => {
            by_target! {
                gpu: (SM90 && !SM120).then(|| {
                    let (result, low, high, both): (u32, u32, u32, u16);
                    // SAFETY: it reads its inputs, writes its outputs and does no more.
                    unsafe {
                        core::arch::asm!(
                            "{{ .reg .pred low, high; .reg .b16 r0, r1, a0, a1;",
                            concat!($opcode, $format, "x2 {0}, {4}, {5};"),
                            "mov.b32 {{r0, r1}}, {0}; mov.b32 {{a0, a1}}, {4};",
                            concat!("setp.eq", $format, " low, r0, a0;"),
                            concat!("setp.eq", $format, " high, r1, a1;"),
                            "selp.b32 {1}, 1, 0, low; selp.b32 {2}, 1, 0, high;",
                            "selp.b16 {3}, 256, 0, high; @low or.b16 {3}, {3}, 1; }}",
                            out(reg32) result, out(reg32) low, out(reg32) high, out(reg16) both,
                            in(reg32) a, in(reg32) b, options(pure, nomem, nostack),
                        );
                    }
                    let flags = [low != 0, high != 0];
                    // Lets flags that are stored together come from `both`, which saves merging them.
                    // SAFETY: `both` has the two flags as its bytes.
                    unsafe { core::hint::assert_unchecked(u16::from_le_bytes([flags[0].into(), flags[1].into()]) == both) };
                    (result, flags)
                }),
                cpu: {
                    let _ = (a, b);
                    None
                },
            }
        };
    }
    match (O::GREATEST, signed) {
        (false, false) => form!("min", ".u16"),
        (false, true) => form!("min", ".s16"),
        (true, false) => form!("max", ".u16"),
        (true, true) => form!("max", ".s16"),
    }
}

/// `|a - b|` of unsigned bytes. From sm_120 on, ptxas spells it out.
#[inline(always)]
pub fn distance_u8x4(a: u32, b: u32) -> Option<u32> {
    compute!(!SM120, "vabsdiff4.u32.u32.u32 {}, {}, {}, {};", reg32, reg32 a, reg32 b, reg32 0u32)
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident: $type:ty, $class:ident, $opcode:literal, $available:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(a: $type, b: $type) -> Option<$type> {
            compute!($available, concat!($opcode, " {}, {}, {};"), $class, $class a, $class b)
        }
    )*};
}

binary! {
    add_16x2: u32, reg32, "add.s16x2", SM90;

    // The smaller magnitude, with the product of the two signs; NaN propagates.
    limit_f16: u16, reg16, "min.NaN.xorsign.abs.f16", SM86;
    limit_bf16: u16, reg16, "min.NaN.xorsign.abs.bf16", SM86;
    limit_f16x2: u32, reg32, "min.NaN.xorsign.abs.f16x2", SM86;
    limit_bf16x2: u32, reg32, "min.NaN.xorsign.abs.bf16x2", SM86;
    limit_f32: u32, reg32, "min.NaN.xorsign.abs.f32", SM86;

    // The sum, clamped to [+0, 1]; NaN gives +0.
    add_saturated_f16: u16, reg16, "add.rn.sat.f16", true;
    add_saturated_f16x2: u32, reg32, "add.rn.sat.f16x2", true;
    add_saturated_f32: u32, reg32, "add.rn.sat.f32", true;

    // All ones in the lanes where a < b.
    less_f16x2: u32, reg32, "set.lt.u32.f16x2", true;
    less_bf16x2: u32, reg32, "set.lt.u32.bf16x2", SM90;
    // All ones in the lanes where either is NaN.
    unordered_f16x2: u32, reg32, "set.nan.u32.f16x2", true;
}

/// `b` if it is NaN or beats `a`, else `a`. LLVM would select once for each of the two conditions.
#[inline(always)]
pub fn pick_f64<O: Op>(_: O, a: f64, b: f64) -> Option<f64> {
    macro_rules! form {
        ($beats:literal) => {
            compute!(
                true,
                concat!(
                    "{{ .reg .pred wins; setp.nan.f64 wins, {2}, {2}; setp.", $beats,
                    ".or.f64 wins, {2}, {1}, wins; selp.f64 {0}, {2}, {1}, wins; }}"
                ),
                reg64, reg64 a, reg64 b
            )
        };
    }
    match O::GREATEST {
        false => form!("lt"),
        true => form!("gt"),
    }
}

/// `|x|`, but for any NaN the canonical one, 0x7fffffff.
#[inline(always)]
pub fn canonical_magnitude_f32(x: u32) -> Option<u32> {
    compute!(SM80, "abs.f32 {0}, {1}; max.NaN.f32 {0}, {0}, {0};", reg32, reg32 x)
}

/// `word`, inverted if the `f32` `x` is less than `limit`, or is a NaN and `or_nan` is set.
/// Subnormals count, whatever the compiler has been told.
#[inline(always)]
pub fn invert_if_less_f32(word: u32, x: u32, limit: u32, or_nan: bool) -> Option<u32> {
    macro_rules! form {
        ($less:literal) => {
            compute!(
                true,
                concat!(
                    "{{ .reg .pred less; setp.", $less, ".f32 less, {2}, {3};",
                    " mov.b32 {0}, {1}; @less not.b32 {0}, {0}; }}",
                ),
                reg32, reg32 word, reg32 x, reg32 limit
            )
        };
    }
    match or_nan {
        false => form!("lt"),
        true => form!("ltu"),
    }
}

/// Two words as one number. Given a shift instead, LLVM reads the sign with a 64-bit `bfe`, which
/// is five instructions in SASS.
#[inline(always)]
pub fn concatenate(high: u32, low: u32) -> u64 {
    compute!(true, "mov.b64 {}, {{{}, {}}};", reg64, reg32 low, reg32 high)
        .unwrap_or(u64::from(high) << 32 | u64::from(low))
}

/// Byte `n` of the result is the byte of `b:a` that nibble `n` of `selector` numbers. A nibble's
/// top bit asks for that byte's sign, eight times over.
#[inline(always)]
pub fn permute(a: u32, b: u32, selector: u32) -> u32 {
    let native =
        compute!(true, "prmt.b32 {}, {}, {}, {};", reg32, reg32 a, reg32 b, reg32 selector);
    native.unwrap_or_else(|| {
        let byte = |n: u32| {
            let nibble = selector >> (4 * n);
            let byte = (if nibble & 4 == 0 { a } else { b } >> (8 * (nibble & 3))) as i8;
            u32::from(if nibble & 8 == 0 { byte } else { byte >> 7 } as u8) << (8 * n)
        };
        byte(0) | byte(1) | byte(2) | byte(3)
    })
}
