//! Floats and pairs of halves.

use half::{bf16, f16};

use super::{FloatWord, Ordered, Word, spread_as_is};
use crate::element::cast;
use crate::isa::{arithmetic as native, convert};
use crate::op::{Max, Min, Minimum, Op};
use crate::{Bf16x2, Element, F16x2, select, unroll};

macro_rules! wide_float {
    ($type:ident, $native:path) => {
        impl Ordered for $type {
            #[inline(always)]
            fn extreme<O: Op>(self, other: Self) -> Self {
                let (a, b) = (self, other);
                if let Some(result) = $native(O::default(), a, b) {
                    return result;
                }
                if let Some(result) = a.propagating::<O>(b) {
                    return result;
                }
                // Ours passes two `f32` as one integer, which the vectoriser then has to unpack.
                use core::hint::select_unpredictable as select;
                let a = if O::PROPAGATES_NAN { a } else { select(a.is_nan(), b, a) };
                let b = if O::PROPAGATES_NAN { b } else { select(b.is_nan(), a, b) };
                // The two picks differ only for a NaN or for two zeros. Their OR is then a NaN, or
                // the zero that is least.
                let least = |a: Self, b: Self| {
                    Self::from_bits(select(a < b, a, b).to_bits() | select(b < a, b, a).to_bits())
                };
                if O::GREATEST { -least(-a, -b) } else { least(a, b) }
            }
        }
    };
}

wide_float!(f32, native::extreme_f32);
wide_float!(f64, native::extreme_f64);

/// Applies a scalar function to both lanes of pairs.
#[inline(always)]
fn lane_by_lane<W: Word, const K: usize>(
    words: [W; K],
    function: impl Fn([W::Lane; K]) -> W::Lane,
) -> W {
    let pairs = unroll::map(words, cast::<W, [W::Lane; 2]>);
    cast([
        function(unroll::map(pairs, |pair| pair[0])),
        function(unroll::map(pairs, |pair| pair[1])),
    ])
}

/// For a GPU that has only the form that ignores NaN; `None` on the CPU.
trait Propagating: Sized {
    fn propagating<O: Op>(self, other: Self) -> Option<Self>;
}

impl Propagating for f32 {
    #[inline(always)]
    fn propagating<O: Op>(self, other: Self) -> Option<Self> {
        let number = if O::GREATEST {
            native::extreme_f32(Max, self, other)
        } else {
            native::extreme_f32(Min, self, other)
        };
        native::propagate_nan_f32(number?, self, other)
    }
}

impl Propagating for f64 {
    /// `min.f64` is itself a compare and selects, so this does without it.
    #[inline(always)]
    fn propagating<O: Op>(self, other: Self) -> Option<Self> {
        let [low, high] = cast::<_, [u32; 2]>(native::pick_f64(O::default(), self, other)?);
        // A least is negative if either operand is, and a greatest if both are: that settles zeros.
        let [_, other_high] = cast::<_, [u32; 2]>(other);
        let high = if O::GREATEST {
            high & (other_high | !(1 << 31))
        } else {
            high | other_high & 1 << 31
        };
        Some(cast([low, high]))
    }
}

/// 16-bit operations only, which the CPU vectorises best.
#[inline(always)]
fn portable_half_extreme<O: Op, T: Element, const INFINITY: i16>(a: T, b: T) -> T {
    let (a, b): (i16, i16) = (cast(a), cast(b));
    let (a_is_nan, b_is_nan) = (a & i16::MAX > INFINITY, b & i16::MAX > INFINITY);
    // Floats order as their bits do, but in reverse if both are negative.
    let b_wins = (if O::GREATEST { a < b } else { b < a }) ^ (a & b < 0);
    let (forced, barred) =
        if O::PROPAGATES_NAN { (b_is_nan, a_is_nan) } else { (a_is_nan, b_is_nan) };
    cast(core::hint::select_unpredictable((b_wins | forced) & !barred, b, a))
}

impl Ordered for f16 {
    #[inline(always)]
    fn extreme<O: Op>(self, other: Self) -> Self {
        let (a, b) = (self.to_bits(), other.to_bits());
        let through_f32 =
            || convert::f32_to_f16(convert::f16_to_f32(a)?.extreme::<O>(convert::f16_to_f32(b)?));
        let result = native::extreme_f16(O::default(), a, b).or_else(through_f32);
        result.map_or_else(|| portable_half_extreme::<O, _, 0x7c00>(self, other), Self::from_bits)
    }
}

impl Ordered for bf16 {
    #[inline(always)]
    fn extreme<O: Op>(self, other: Self) -> Self {
        if let Some(bits) = native::extreme_bf16(O::default(), self.to_bits(), other.to_bits()) {
            Self::from_bits(bits)
        } else if native::IS_GPU {
            Self::from_wide(self.to_wide().extreme::<O>(other.to_wide()))
        } else {
            portable_half_extreme::<O, _, 0x7f80>(self, other)
        }
    }
}

impl Ordered for F16x2 {
    #[inline(always)]
    fn extreme<O: Op>(self, other: Self) -> Self {
        let (a, b) = (self.to_bits(), other.to_bits());
        let result = native::extreme_f16x2(O::default(), a, b).or_else(|| {
            // As for the wide floats, with masks.
            let (mut drop_a, mut drop_b) = (native::less_f16x2(b, a)?, native::less_f16x2(a, b)?);
            if O::GREATEST {
                (drop_a, drop_b) = (drop_b, drop_a);
            }
            if !O::PROPAGATES_NAN {
                let a_is_nan = native::unordered_f16x2(a, a)?;
                drop_a |= a_is_nan;
                drop_b |= native::unordered_f16x2(b, b)? & !a_is_nan;
            }
            if O::GREATEST && !O::PROPAGATES_NAN {
                return Some((a | drop_a) & (b | drop_b));
            }
            // That AND would lose a NaN, so here the greatest is the negated least.
            let negate = if O::GREATEST { 0x8000_8000 } else { 0 };
            Some(((a ^ negate) & !drop_a | (b ^ negate) & !drop_b) ^ negate)
        });
        let portable = || lane_by_lane([self, other], |[a, b]| a.extreme::<O>(b));
        result.map_or_else(portable, Self::from_bits)
    }
}

impl Ordered for Bf16x2 {
    #[inline(always)]
    fn extreme<O: Op>(self, other: Self) -> Self {
        let portable = || lane_by_lane([self, other], |[a, b]| a.extreme::<O>(b));
        native::extreme_bf16x2(O::default(), self.to_bits(), other.to_bits())
            .map_or_else(portable, Self::from_bits)
    }
}

#[inline(always)]
fn scalar_if_smaller<T: Element>([a, b, then, otherwise]: [T; 4]) -> T {
    select(crate::magnitude(a.to_wide()) < crate::magnitude(b.to_wide()), then, otherwise)
}

#[inline(always)]
fn pair_if_smaller<W: Word>(words: [W; 4], less: impl Fn(u32, u32) -> Option<u32>) -> W {
    let [a, b, then, otherwise] = words;
    match less(cast(a.magnitude()), cast(b.magnitude())) {
        Some(mask) => cast(cast::<W, u32>(then) & mask | cast::<W, u32>(otherwise) & !mask),
        None => lane_by_lane(words, scalar_if_smaller),
    }
}

macro_rules! float_words {
    ($($type:ident of $lane:ty: one $one:expr, signs $signs:expr, limit $limit:expr,
        saturate $saturate:expr, if_smaller $if_smaller:expr;)*) => {$(
        impl Word for $type {
            type Lane = $lane;
            const ZERO: Self = Self::from_bits(0);
            const ONE: Self = Self::from_bits($one);
            spread_as_is!();

            #[inline(always)]
            fn magnitude(self) -> Self {
                Self::from_bits(self.to_bits() & !$signs)
            }

            #[inline(always)]
            fn if_smaller(a: Self, b: Self, then: Self, otherwise: Self) -> Self {
                $if_smaller([a, b, then, otherwise])
            }

            #[inline(always)]
            fn sign(self) -> Self {
                let unit = Self::from_bits(self.to_bits() & $signs | $one);
                Self::if_smaller(<Self as Word>::ZERO, self, unit, self)
            }

            #[inline(always)]
            fn native_saturate(self) -> Option<Self> {
                $saturate(self.to_bits(), 0).map(Self::from_bits)
            }
        }

        impl FloatWord for $type {
            #[inline(always)]
            fn clamp_symmetric(self, limit: Self) -> Self {
                let limit = limit.magnitude();
                Self::from_bits($limit(self.to_bits(), limit.to_bits()).unwrap_or_else(|| {
                    self.magnitude().extreme::<Minimum>(limit).to_bits() | self.to_bits() & $signs
                }))
            }
        }
    )*};
}

/// Stands where no chip has an instruction.
#[inline(always)]
fn absent<B>(_: B, _: B) -> Option<B> {
    None
}

float_words! {
    f16 of f16: one 0x3c00, signs 0x8000, limit native::limit_f16,
        saturate native::add_saturated_f16, if_smaller scalar_if_smaller;
    bf16 of bf16: one 0x3f80, signs 0x8000, limit native::limit_bf16,
        saturate absent, if_smaller scalar_if_smaller;
    f32 of f32: one 0x3f80 << 16, signs 1 << 31, limit native::limit_f32,
        saturate native::add_saturated_f32, if_smaller scalar_if_smaller;
    f64 of f64: one 0x3ff0 << 48, signs 1 << 63, limit absent,
        saturate absent, if_smaller scalar_if_smaller;
    F16x2 of f16: one 0x3c00_3c00, signs 0x8000_8000, limit native::limit_f16x2,
        saturate native::add_saturated_f16x2,
        if_smaller |words| pair_if_smaller(words, native::less_f16x2);
    Bf16x2 of bf16: one 0x3f80_3f80, signs 0x8000_8000, limit native::limit_bf16x2,
        saturate absent, if_smaller |words| pair_if_smaller(words, native::less_bf16x2);
}
