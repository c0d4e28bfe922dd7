//! What one instruction works on: a scalar or a packed word. Each picks the chip's instruction
//! where there is one, and else a portable form in plain `core`.

mod float;
mod integer;

use bytemuck::Pod;

use crate::Element;
use crate::horizontal::reduce_lanes;
use crate::op::{Max, Min, Op};

/// A value on which min and max can be taken.
pub trait Ordered: Copy {
    fn extreme<O: Op>(self, other: Self) -> Self;

    /// `max(extreme(self, other), 0)`, where that is one instruction.
    #[inline(always)]
    fn extreme_relu<O: Op>(self, _other: Self) -> Option<Self> {
        None
    }
}

pub trait Word: Pod {
    type Lane: Element;
    /// The form in which min and max are cheapest. Only the lanes' order counts in it: it may carry
    /// stray bits below them.
    type Spread: Ordered;
    const ZERO: Self;
    const ONE: Self;

    fn spread(self) -> Self::Spread;
    fn gather(spread: Self::Spread) -> Self;

    /// The extreme of the lanes.
    #[inline(always)]
    fn best_lane<O: Op>(spread: Self::Spread) -> Self::Lane {
        reduce_lanes(O::default(), Self::gather(spread))
    }

    /// The absolute value; for a signed integer, to be read as unsigned.
    fn magnitude(self) -> Self;
    /// In each lane, `then` if `|a| < |b|`, else `otherwise`.
    fn if_smaller(a: Self, b: Self, then: Self, otherwise: Self) -> Self;
    fn sign(self) -> Self;

    /// `saturate`, where that is one instruction.
    #[inline(always)]
    fn native_saturate(self) -> Option<Self> {
        None
    }
}

pub trait FloatWord: Word {
    fn clamp_symmetric(self, limit: Self) -> Self;
}

pub trait IntegerWord: Word {
    fn wrapping_add(self, other: Self) -> Self;
}

/// `clamp_number` on one word.
#[inline(always)]
pub fn between<W: Word>(x: W, low: W, high: W) -> W {
    W::gather(x.spread().extreme::<Max>(low.spread()).extreme::<Min>(high.spread()))
}

/// The items of a [`Word`] that needs no spreading.
macro_rules! spread_as_is {
    () => {
        type Spread = Self;

        #[inline(always)]
        fn spread(self) -> Self {
            self
        }

        #[inline(always)]
        fn gather(spread: Self) -> Self {
            spread
        }
    };
}
use spread_as_is;
