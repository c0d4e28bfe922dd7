//! Functions of one to three operands.

use crate::element::cast;
use crate::op::{Max, Maximum, Min, Minimum, Op};
use crate::operand::network;
use crate::word::{FloatWord, Ordered, Word, between};
use crate::{Broadcast, Element, Float, Operand};

/// The lesser operand. A number beats a NaN, and -0 < +0: IEEE 754-2019 minimumNumber.
#[inline(always)]
pub fn min<T: Operand>(a: T, b: T) -> T {
    Min.apply(a, b)
}

/// The greater operand. A number beats a NaN, and -0 < +0: IEEE 754-2019 maximumNumber.
#[inline(always)]
pub fn max<T: Operand>(a: T, b: T) -> T {
    Max.apply(a, b)
}

/// [`min`] under its C name.
#[inline(always)]
pub fn fmin<T: Float>(a: T, b: T) -> T {
    min(a, b)
}

/// [`max`] under its C name.
#[inline(always)]
pub fn fmax<T: Float>(a: T, b: T) -> T {
    max(a, b)
}

/// The lesser operand. Any NaN gives NaN, and -0 < +0.
#[inline(always)]
pub fn minimum<T: Operand>(a: T, b: T) -> T {
    Minimum.apply(a, b)
}

/// The greater operand. Any NaN gives NaN, and -0 < +0.
#[inline(always)]
pub fn maximum<T: Operand>(a: T, b: T) -> T {
    Maximum.apply(a, b)
}

/// [`min`] of three.
#[inline(always)]
pub fn min3<T: Operand>(a: T, b: T, c: T) -> T {
    network([a, b, c], |[a, b, c]| a.extreme::<Min>(b).extreme::<Min>(c))
}

/// [`max`] of three.
#[inline(always)]
pub fn max3<T: Operand>(a: T, b: T, c: T) -> T {
    network([a, b, c], |[a, b, c]| a.extreme::<Max>(b).extreme::<Max>(c))
}

/// `minimum(maximum(x, lo), hi)`: a NaN anywhere gives NaN, and `lo > hi` gives `hi`, as in NumPy.
/// A bound of an array or a packed word may be one scalar.
///
/// ```
/// assert_eq!(cuda_minmax::clamp(5, 7, 2), 2);
/// assert_eq!(cuda_minmax::clamp([-1.0, 9.0], 0.0, 6.0), [0.0, 6.0]);
/// assert!(cuda_minmax::clamp(f32::NAN, 0.0, 1.0).is_nan());
/// ```
#[inline(always)]
pub fn clamp<T: Operand>(x: T, lo: impl Broadcast<T>, hi: impl Broadcast<T>) -> T {
    let (lo, hi) = (lo.broadcast(), hi.broadcast());
    network([x, lo, hi], |[x, lo, hi]| x.extreme::<Maximum>(lo).extreme::<Minimum>(hi))
}

/// `min(max(x, lo), hi)`: a NaN `x` gives `lo`, and a NaN bound is no bound.
#[inline(always)]
pub fn clamp_number<T: Operand>(x: T, lo: impl Broadcast<T>, hi: impl Broadcast<T>) -> T {
    let (lo, hi) = (lo.broadcast(), hi.broadcast());
    T::zip([x, lo, hi], |[x, lo, hi]| between(x, lo, hi))
}

/// `clamp(x, -|limit|, |limit|)`.
#[inline(always)]
pub fn clamp_symmetric<T: Float>(x: T, limit: impl Broadcast<T>) -> T {
    T::zip([x, limit.broadcast()], |[x, limit]| x.clamp_symmetric(limit))
}

/// Clamps into [0, 1]. NaN and -0 give +0.
#[inline(always)]
pub fn saturate<T: Operand>(x: T) -> T {
    T::zip([x], |[x]| x.native_saturate().unwrap_or_else(|| between(x, Word::ZERO, Word::ONE)))
}

/// `maximum(x, 0)`: a NaN stays NaN, as in PyTorch.
#[inline(always)]
pub fn relu<T: Operand>(x: T) -> T {
    if <T::Word as Word>::Lane::IS_SIGNED { maximum(x, T::zeroed()) } else { x }
}

/// The middle one of three. Any NaN gives NaN.
#[inline(always)]
pub fn median3<T: Operand>(a: T, b: T, c: T) -> T {
    network([a, b, c], |[a, b, c]| {
        a.extreme::<Maximum>(b).extreme::<Minimum>(c).extreme::<Maximum>(a.extreme::<Minimum>(b))
    })
}

/// The two in ascending order. A NaN sorts last, so a sorting network loses no operand.
///
/// ```
/// let (low, high) = cuda_minmax::sort2(f32::NAN, 1.0);
/// assert!(low == 1.0 && high.is_nan());
/// ```
#[inline(always)]
pub fn sort2<T: Operand>(a: T, b: T) -> (T, T) {
    (min(a, b), maximum(a, b))
}

/// The absolute value. That of a signed integer is unsigned, so it cannot overflow.
///
/// ```
/// assert_eq!(cuda_minmax::magnitude(i8::MIN), 128u8);
/// ```
#[inline(always)]
pub fn magnitude<T: Operand>(x: T) -> T::Magnitude {
    cast(T::zip([x], |[x]| x.magnitude()))
}

/// The operand nearer to zero, with its sign; [`min`] if neither is. IEEE 754-2019
/// minimumMagnitudeNumber.
#[inline(always)]
pub fn min_magnitude<T: Operand>(a: T, b: T) -> T {
    T::zip([a, b, min(a, b)], |[a, b, tie]| {
        Word::if_smaller(a, b, a, Word::if_smaller(b, a, b, tie))
    })
}

/// The operand farther from zero, with its sign; [`max`] if neither is. IEEE 754-2019
/// maximumMagnitudeNumber.
#[inline(always)]
pub fn max_magnitude<T: Operand>(a: T, b: T) -> T {
    T::zip([a, b, max(a, b)], |[a, b, tie]| {
        Word::if_smaller(a, b, b, Word::if_smaller(b, a, a, tie))
    })
}

/// -1 if negative and 1 if positive. Zeros and NaN stay as they are.
#[inline(always)]
pub fn sign<T: Operand>(x: T) -> T {
    T::zip([x], |[x]| x.sign())
}
