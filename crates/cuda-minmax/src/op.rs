//! The four operators, as types. Each is named after the function that it applies.
//!
//! | | Ignores NaN | Propagates NaN |
//! |---|---|---|
//! | Least | [`Min`] | [`Minimum`] |
//! | Greatest | [`Max`] | [`Maximum`] |

use crate::bits::Bits;
use crate::operand::network;
use crate::word::Ordered;
use crate::{Element, Operand};

mod sealed {
    pub trait Sealed {}
}

/// One of the four operators.
pub trait Op: Copy + Default + core::fmt::Debug + 'static + sealed::Sealed {
    /// Whether the greater operand wins.
    const GREATEST: bool;
    /// Whether a NaN beats a number.
    const PROPAGATES_NAN: bool;
    /// The operator with this NaN policy that picks the least.
    type Least: Op;
    /// The operator with this NaN policy that picks the greatest.
    type Greatest: Op;

    /// The operator's function.
    #[inline(always)]
    fn apply<T: Operand>(self, a: T, b: T) -> T {
        network([a, b], |[a, b]| a.extreme::<Self>(b))
    }

    /// The value that changes no result: a start for a loop.
    ///
    /// ```
    /// use cuda_minmax::op::{Max, Minimum, Op};
    ///
    /// assert_eq!(Max.identity::<i8>(), i8::MIN);
    /// assert_eq!(Minimum.identity::<f32>(), f32::INFINITY);
    /// assert!(Max.identity::<f32>().is_nan());
    /// ```
    #[inline(always)]
    fn identity<T: Element>(self) -> T {
        let sign = if T::IS_SIGNED { 1 << (T::BITS - 1) } else { 0 };
        T::from_register(Bits::truncate(
            match (T::IS_FLOAT && Self::PROPAGATES_NAN, Self::GREATEST) {
                (true, true) => T::INFINITY_BITS | sign,
                (true, false) => T::INFINITY_BITS,
                (false, true) if !T::IS_FLOAT => sign,
                (false, _) => !sign,
            },
        ))
    }

    /// Whether `challenger` takes the index from a `holder` that came first. Here -0 equals +0, and
    /// one NaN equals another.
    ///
    /// ```
    /// use cuda_minmax::op::{Maximum, Op};
    ///
    /// assert!(Maximum.beats(f32::NAN, f32::INFINITY));
    /// assert!(!Maximum.beats(0.0, -0.0));
    /// ```
    #[inline(always)]
    fn beats<T: Element>(self, challenger: T, holder: T) -> bool {
        let (new, old) = (challenger.to_wide(), holder.to_wide());
        let holds = if Self::GREATEST { new <= old } else { new >= old };
        !holds & !if Self::PROPAGATES_NAN { old.is_nan() } else { new.is_nan() }
    }
}

macro_rules! operators {
    ($($name:ident, $function:literal: $greatest:literal, $nan:literal, $least:ty, $most:ty;)*) => {$(
        #[doc = concat!("The operator of [`", $function, "`](crate::", $function, ").")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name;

        impl sealed::Sealed for $name {}

        impl Op for $name {
            const GREATEST: bool = $greatest;
            const PROPAGATES_NAN: bool = $nan;
            type Least = $least;
            type Greatest = $most;
        }
    )*};
}

operators! {
    Min, "min": false, false, Min, Max;
    Max, "max": true, false, Min, Max;
    Minimum, "minimum": false, true, Minimum, Maximum;
    Maximum, "maximum": true, true, Minimum, Maximum;
}
