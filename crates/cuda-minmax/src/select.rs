//! A choice between two values, with no branch.

use core::hint::select_unpredictable;

use crate::{Indexed, Operand};

/// A value that [`select`] takes: an [`Operand`], a `bool`, an [`Indexed`], or a tuple of two to
/// four of these.
pub trait Select: Copy {
    #[doc(hidden)]
    fn select_between(condition: bool, then: Self, otherwise: Self) -> Self;
}

/// `then` if `condition` holds, else `otherwise`, with no branch.
///
/// ```
/// assert_eq!(cuda_minmax::select(false, (1.5, 0u32), (2.5, 7)), (2.5, 7));
/// ```
#[inline(always)]
pub fn select<T: Select>(condition: bool, then: T, otherwise: T) -> T {
    T::select_between(condition, then, otherwise)
}

impl<T: Operand> Select for T {
    #[inline(always)]
    fn select_between(condition: bool, then: T, otherwise: T) -> T {
        // Word by word: a choice between whole arrays would be one between their addresses.
        T::zip([then, otherwise], |[then, otherwise]| {
            select_unpredictable(condition, then, otherwise)
        })
    }
}

impl Select for bool {
    #[inline(always)]
    fn select_between(condition: bool, then: bool, otherwise: bool) -> bool {
        select_unpredictable(condition, then, otherwise)
    }
}

impl<T: Select, I: Select> Select for Indexed<T, I> {
    #[inline(always)]
    fn select_between(condition: bool, then: Self, otherwise: Self) -> Self {
        Self {
            value: select(condition, then.value, otherwise.value),
            index: select(condition, then.index, otherwise.index),
        }
    }
}

macro_rules! tuples {
    ($(($($field:tt: $type:ident),+))*) => {$(
        impl<$($type: Select),+> Select for ($($type,)+) {
            #[inline(always)]
            fn select_between(condition: bool, then: Self, otherwise: Self) -> Self {
                ($(select(condition, then.$field, otherwise.$field),)+)
            }
        }
    )*};
}

tuples!((0: A, 1: B) (0: A, 1: B, 2: C) (0: A, 1: B, 2: C, 3: D));
