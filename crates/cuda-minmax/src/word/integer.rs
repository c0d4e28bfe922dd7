//! Integers, single and packed.

use super::{IntegerWord, Ordered, Word, between, spread_as_is};
use crate::element::cast;
use crate::isa::arithmetic::{self as native, HAS_INTEGER_PAIRS, permute};
use crate::op::Op;
use crate::{Element, I8x4, I16x2, U8x4, U16x2, select};

macro_rules! scalars {
    ($($type:ident $(: $relu:path)?),*) => {$(
        impl Ordered for $type {
            #[inline(always)]
            fn extreme<O: Op>(self, other: Self) -> Self {
                if Self::IS_SIGNED && Self::BITS < 32
                    && let Some(wide) = native::extreme_extended(O::default(), self as i32, other as i32)
                {
                    // SAFETY: it is one of the operands.
                    unsafe { core::hint::assert_unchecked(wide == wide as Self as i32) };
                    return wide as Self;
                }
                if O::GREATEST { Ord::max(self, other) } else { Ord::min(self, other) }
            }

            $(#[inline(always)]
            fn extreme_relu<O: Op>(self, other: Self) -> Option<Self> {
                $relu(O::default(), self, other)
            })?
        }

        impl Word for $type {
            type Lane = Self;
            const ZERO: Self = 0;
            const ONE: Self = 1;
            spread_as_is!();

            #[inline(always)]
            fn magnitude(self) -> Self {
                let native = match (Self::IS_SIGNED, Self::BITS) {
                    (true, 16 | 32) => native::abs_i32(self as i32).map(|abs| abs as Self),
                    (true, 64) => native::abs_i64(self as i64).map(|abs| abs as Self),
                    _ => None,
                };
                native.unwrap_or(self.abs_diff(0) as Self)
            }

            #[inline(always)]
            fn if_smaller(a: Self, b: Self, then: Self, otherwise: Self) -> Self {
                let (a, b) = (crate::magnitude(a.to_wide()), crate::magnitude(b.to_wide()));
                // The two agree for 16 bits, where the signed one saves ptxas a move.
                select(if Self::BITS == 16 { (a as i32) < b as i32 } else { a < b }, then, otherwise)
            }

            #[inline(always)]
            fn sign(self) -> Self {
                between(self, Self::saturating_sub(0, 1), 1)
            }
        }

        impl IntegerWord for $type {
            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                <$type>::wrapping_add(self, other)
            }
        }
    )*};
}

scalars!(i8, u8, i16, u16, i32: native::extreme_relu_i32, u32, i64, u64, isize, usize);

/// A word as two copies, with the odd and with the even lanes at the top of lanes twice as wide.
/// A wide lane's order is that of its top half, whatever lies below.
#[derive(Clone, Copy)]
pub struct Interleaved<W> {
    odd: W,
    even: W,
}

impl<W: Ordered> Ordered for Interleaved<W> {
    #[inline(always)]
    fn extreme<O: Op>(self, other: Self) -> Self {
        Self { odd: self.odd.extreme::<O>(other.odd), even: self.even.extreme::<O>(other.even) }
    }

    #[inline(always)]
    fn extreme_relu<O: Op>(self, other: Self) -> Option<Self> {
        let odd = self.odd.extreme_relu::<O>(other.odd)?;
        Some(Self { odd, even: self.even.extreme_relu::<O>(other.even)? })
    }
}

/// Two 16-bit lanes. Where the chip takes them as they are, only `odd` is used.
#[derive(Clone, Copy)]
pub struct Pair<W>(Interleaved<W>);

impl<W: Element + Ordered> Ordered for Pair<W> {
    #[inline(always)]
    fn extreme<O: Op>(self, other: Self) -> Self {
        let instruction = if W::IS_SIGNED { native::extreme_i16x2 } else { native::extreme_u16x2 };
        match instruction(O::default(), cast(self.0.odd), cast(other.0.odd)) {
            Some(word) => Self::spread(word),
            None => Self(self.0.extreme::<O>(other.0)),
        }
    }

    #[inline(always)]
    fn extreme_relu<O: Op>(self, other: Self) -> Option<Self> {
        let word = native::extreme_relu_i16x2(O::default(), cast(self.0.odd), cast(other.0.odd))?;
        W::IS_SIGNED.then(|| Self::spread(word))
    }
}

impl<W: Element + Ordered> Pair<W> {
    /// A word with the better lane at its top.
    #[inline(always)]
    fn best_on_top<O: Op>(self) -> u32 {
        cast(self.0.odd.extreme::<O>(self.0.even))
    }

    #[inline(always)]
    fn spread(word: u32) -> Self {
        Self(Interleaved { odd: cast(word), even: cast(word << 16) })
    }

    #[inline(always)]
    fn gather(self) -> u32 {
        let Interleaved { odd, even } = self.0;
        if HAS_INTEGER_PAIRS { cast(odd) } else { permute(cast(even), cast(odd), 0x7632) }
    }
}

/// Four 8-bit lanes. On a GPU without instructions for pairs they stay in one word, `odd.odd`: a
/// compare and a mask cost less than four 32-bit operations.
#[derive(Clone, Copy)]
pub struct Quad<W>(Interleaved<Pair<W>>);

const BYTE_TOPS: u32 = 0x8080_8080;
const BYTES_STAY_PACKED: bool = native::IS_GPU && !HAS_INTEGER_PAIRS;

impl<W: Element + Ordered> Ordered for Quad<W> {
    #[inline(always)]
    fn extreme<O: Op>(self, other: Self) -> Self {
        if !BYTES_STAY_PACKED {
            return Self(self.0.extreme::<O>(other.0));
        }
        let (a, b) = (self.gather(), other.gather());
        let less = permute(less_in_top_bits(a, b, BYTE_TOPS, W::IS_SIGNED), 0, 0xba98);
        Self::spread(if O::GREATEST { blend(less, b, a) } else { blend(less, a, b) })
    }

    #[inline(always)]
    fn extreme_relu<O: Op>(self, other: Self) -> Option<Self> {
        self.0.extreme_relu::<O>(other.0).map(Self)
    }
}

impl<W: Element + Ordered> Quad<W> {
    #[inline(always)]
    fn best_on_top<O: Op>(self) -> u32 {
        self.0.odd.extreme::<O>(self.0.even).best_on_top::<O>()
    }

    #[inline(always)]
    fn spread(word: u32) -> Self {
        Self(Interleaved { odd: Pair::spread(word), even: Pair::spread(word << 8) })
    }

    #[inline(always)]
    fn gather(self) -> u32 {
        let Interleaved { odd, even } = self.0;
        if BYTES_STAY_PACKED {
            cast(odd.0.odd)
        } else {
            permute(even.gather(), odd.gather(), 0x7351)
        }
    }
}

#[inline(always)]
fn blend(mask: u32, then: u32, otherwise: u32) -> u32 {
    then & mask | otherwise & !mask
}

#[inline(always)]
fn add_pairs(a: u32, b: u32) -> u32 {
    native::add_16x2(a, b).unwrap_or_else(|| {
        let sum = a.wrapping_add(b);
        let carry_between = (sum ^ a ^ b) & 1 << 16;
        sum.wrapping_sub(carry_between)
    })
}

#[inline(always)]
fn add_bytes(a: u32, b: u32) -> u32 {
    ((a & !BYTE_TOPS) + (b & !BYTE_TOPS)) ^ ((a ^ b) & BYTE_TOPS)
}

/// Sets each lane's top bit to whether `a < b` there.
#[inline(always)]
fn less_in_top_bits(a: u32, b: u32, tops: u32, signed: bool) -> u32 {
    let less_below = (!a & !tops) + (b & !tops);
    blend(a ^ b, if signed { a } else { b }, less_below)
}

macro_rules! packed {
    ($($type:ident: [$lane:ty; $count:literal] in $spread:ty, ones $ones:literal, signs $signs:literal;)*) => {$(
        impl Word for $type {
            type Lane = $lane;
            type Spread = $spread;
            const ZERO: Self = Self::from_bits(0);
            const ONE: Self = Self::from_bits($ones);

            #[inline(always)]
            fn spread(self) -> $spread {
                <$spread>::spread(self.to_bits())
            }

            #[inline(always)]
            fn gather(spread: $spread) -> Self {
                Self::from_bits(spread.gather())
            }

            #[inline(always)]
            fn best_lane<O: Op>(spread: $spread) -> $lane {
                (spread.best_on_top::<O>() >> (32 - <$lane>::BITS)) as $lane
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                if <$lane>::IS_SIGNED && $count == 4
                    && let Some(bits) = native::distance_u8x4(self.to_bits() ^ BYTE_TOPS, BYTE_TOPS)
                {
                    return Self::from_bits(bits);
                }
                let negative = if <$lane>::IS_SIGNED { permute(self.to_bits(), 0, $signs) } else { 0 };
                // A complemented negative lane has its top bit clear, so adding 1 stays inside it.
                Self::from_bits((self.to_bits() ^ negative) + (negative & $ones))
            }

            #[inline(always)]
            fn if_smaller(a: Self, b: Self, then: Self, otherwise: Self) -> Self {
                let (a, b) = (a.magnitude().to_bits(), b.magnitude().to_bits());
                let mask = permute(less_in_top_bits(a, b, $ones << (<$lane>::BITS - 1), false), 0, $signs);
                Self::from_bits(blend(mask, then.to_bits(), otherwise.to_bits()))
            }

            #[inline(always)]
            fn sign(self) -> Self {
                between(self, Self::splat(<$lane>::saturating_sub(0, 1)), Self::ONE)
            }
        }

        impl IntegerWord for $type {
            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                let (a, b) = (self.to_bits(), other.to_bits());
                Self::from_bits(if $count == 2 { add_pairs(a, b) } else { add_bytes(a, b) })
            }
        }
    )*};
}

// `signs` is the `permute` selector that fills each lane with its sign.
packed! {
    I16x2: [i16; 2] in Pair<i32>, ones 0x0001_0001, signs 0xbb99;
    U16x2: [u16; 2] in Pair<u32>, ones 0x0001_0001, signs 0xbb99;
    I8x4: [i8; 4] in Quad<i32>, ones 0x0101_0101, signs 0xba98;
    U8x4: [u8; 4] in Quad<u32>, ones 0x0101_0101, signs 0xba98;
}
