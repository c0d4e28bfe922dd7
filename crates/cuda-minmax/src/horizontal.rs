//! From the lanes of one operand to a scalar.

use bytemuck::Pod;

use crate::bytes::read_word;
use crate::element::cast;
use crate::op::{Max, Min, Op};
use crate::word::{Ordered, Word};
use crate::{Element, Operand, unroll};

/// An [`Operand`], seen as a row of elements.
pub trait Lanewise: Operand {
    /// The scalar in each lane.
    type Lane: Element;
}

impl<T: Operand> Lanewise for T {
    type Lane = <T::Word as Word>::Lane;
}

/// Reduces the lanes of a packed word or an array. An empty array does not compile.
///
/// ```
/// use cuda_minmax::{I8x4, horizontal, op};
///
/// assert_eq!(horizontal(op::Min, I8x4::new([3, -7, 0, 9])), -7);
/// assert!(horizontal(op::Maximum, [1.0, f32::NAN, 2.0]).is_nan());
/// ```
#[inline(always)]
pub fn horizontal<O: Op, T: Lanewise>(op: O, x: T) -> T::Lane {
    const { assert!(size_of::<T>() != 0, "an empty array has no extreme") };
    let (size, word_size, lane_size) = (size_of::<T>(), size_of::<T::Word>(), size_of::<T::Lane>());
    if size < word_size || size == lane_size {
        return reduce_lanes(op, x);
    }
    // The last word may overlap the one before it: seeing a lane twice changes nothing.
    let word = |offset| read_word::<T, T::Word>(&x, offset, word_size).spread();
    let mut best = word(size - word_size);
    unroll::repeat!(size_of::<T>() / size_of::<T::Word>(), |index| {
        if (index + 1) * word_size < size {
            best = best.extreme::<O>(word(index * word_size));
        }
    });
    cast(T::Word::best_lane::<O>(best))
}

/// Reduces `x` one `Lane` at a time.
#[inline(always)]
pub(crate) fn reduce_lanes<O: Op, T: Pod, Lane: Element>(op: O, x: T) -> Lane {
    let read_lane = |index| read_word::<T, Lane>(&x, index * size_of::<Lane>(), size_of::<Lane>());
    let mut best = read_lane(0);
    unroll::repeat!((size_of::<T>() / size_of::<Lane>()).saturating_sub(1), |index| {
        best = op.apply(best, read_lane(index + 1));
    });
    best
}

/// [`horizontal`] with [`min`](crate::min).
#[inline(always)]
pub fn horizontal_min<T: Lanewise>(x: T) -> T::Lane {
    horizontal(Min, x)
}

/// [`horizontal`] with [`max`](crate::max).
#[inline(always)]
pub fn horizontal_max<T: Lanewise>(x: T) -> T::Lane {
    horizontal(Max, x)
}
