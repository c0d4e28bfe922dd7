//! Scalar bounds for arrays and packed words.

use crate::bytes::write_word;
use crate::{Element, Lanewise, Operand, unroll};

/// A bound for a `T`: another `T`, or one element that applies to each lane of an array or a packed
/// word.
pub trait Broadcast<T>: Copy {
    #[doc(hidden)]
    fn broadcast(self) -> T;
}

impl<T: Operand> Broadcast<T> for T {
    #[inline(always)]
    fn broadcast(self) -> T {
        self
    }
}

impl<E: Element, T: Lanewise<Lane = E>, const N: usize> Broadcast<[T; N]> for E {
    #[inline(always)]
    fn broadcast(self) -> [T; N] {
        let mut item = T::zeroed();
        unroll::repeat!(size_of::<T>() / size_of::<E>(), |lane| {
            write_word(&mut item, lane * size_of::<E>(), size_of::<E>(), self);
        });
        unroll::from_fn(|_| item)
    }
}
