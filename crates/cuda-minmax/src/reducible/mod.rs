//! What collectives reduce. Each value becomes a key of 32-bit words, which `redux.sync`, shuffles
//! and shared memory all carry, and in which the contract's order is plain integer order.

mod indexed;
mod rank;

pub use indexed::{Index, Indexed};
pub use rank::{Key, Rank, Role};

use crate::bits::{flip, flip_for};
use crate::isa::simt;
use crate::op::Op;
use crate::shuffle::{self, ladder};
use crate::{Bf16x2, Element, F16x2, I8x4, I16x2, U8x4, U16x2, unroll};

/// A value that threads can reduce with the operator `O`:
///
/// - an [`Element`];
/// - an [`Indexed`] element;
/// - a packed word or an array, lane by lane;
/// - a pair of these, with a pair of operators.
pub trait Reducible<O>: Copy {
    /// How many 32-bit words it takes between threads.
    const WORDS: usize = <Self::Key as Key>::WORDS;

    /// Reduces two values within a thread.
    #[inline(always)]
    fn combine(self, _op: O, other: Self) -> Self {
        Self::from_key(self.to_key().best(other.to_key()))
    }

    #[doc(hidden)]
    type Key: Key;
    #[doc(hidden)]
    fn to_key(self) -> Self::Key;
    #[doc(hidden)]
    fn from_key(key: Self::Key) -> Self;

    /// The extreme over the lanes of `mask`, by `redux.sync`.
    #[doc(hidden)]
    #[inline(always)]
    fn redux(self, mask: u32) -> Self {
        Self::from_key(self.to_key().redux(mask))
    }

    /// The extreme over an aligned tile of `width` lanes of a full warp, if shuffling the value
    /// itself costs less than shuffling its key.
    #[doc(hidden)]
    #[inline(always)]
    fn butterfly(self, _width: u32) -> Option<Self> {
        None
    }
}

/// Reduces two values within a thread, by the same rules as the collectives.
///
/// ```
/// use cuda_minmax::{Indexed, combine, op::Max};
///
/// let mut best = Indexed::identity(Max);
/// for (value, index) in [f32::NEG_INFINITY; 3].into_iter().zip(0u32..) {
///     best = combine(Max, best, Indexed::new(value, index));
/// }
/// assert_eq!(best.index, 0);
/// ```
#[inline(always)]
pub fn combine<O, T: Reducible<O>>(op: O, a: T, b: T) -> T {
    a.combine(op, b)
}

impl<O: Op, T: Element> Reducible<O> for T {
    type Key = Rank<O, T, ()>;

    #[inline(always)]
    fn combine(self, op: O, other: T) -> T {
        op.apply(self, other)
    }

    #[inline(always)]
    fn to_key(self) -> Self::Key {
        let bits = self.to_register();
        Rank::new(if T::IS_FLOAT { flip_for::<O, T, _>(bits) } else { bits }, 0)
    }

    #[inline(always)]
    fn from_key(key: Self::Key) -> T {
        T::from_register(if T::IS_FLOAT { flip::<T, _>(key.value()) } else { key.value() })
    }

    #[inline(always)]
    fn butterfly(self, width: u32) -> Option<T> {
        // From sm_80 on, every operator on `f32` is one instruction.
        (T::IS_FLOAT && T::BITS == 32 && simt::has_redux()).then(|| {
            ladder(self, width, |x, distance| O::default().apply(x, shuffle::xor(x, distance)))
        })
    }
}

impl<OA: Copy, OB: Copy, A: Reducible<OA>, B: Reducible<OB>> Reducible<(OA, OB)> for (A, B) {
    type Key = (A::Key, B::Key);

    #[inline(always)]
    fn combine(self, op: (OA, OB), other: Self) -> Self {
        (self.0.combine(op.0, other.0), self.1.combine(op.1, other.1))
    }

    #[inline(always)]
    fn to_key(self) -> Self::Key {
        (self.0.to_key(), self.1.to_key())
    }

    #[inline(always)]
    fn from_key(key: Self::Key) -> Self {
        (A::from_key(key.0), B::from_key(key.1))
    }

    #[inline(always)]
    fn redux(self, mask: u32) -> Self {
        (self.0.redux(mask), self.1.redux(mask))
    }
}

impl<O, T: Reducible<O>, const N: usize> Reducible<O> for [T; N] {
    type Key = [T::Key; N];

    #[inline(always)]
    fn to_key(self) -> Self::Key {
        unroll::map(self, T::to_key)
    }

    #[inline(always)]
    fn from_key(key: Self::Key) -> Self {
        unroll::map(key, T::from_key)
    }
}

macro_rules! packed {
    ($($type:ty: $lanes:ty),*) => {$(
        impl<O: Op> Reducible<O> for $type {
            type Key = <$lanes as Reducible<O>>::Key;

            #[inline(always)]
            fn to_key(self) -> Self::Key {
                Reducible::<O>::to_key(self.to_array())
            }

            #[inline(always)]
            fn from_key(key: Self::Key) -> Self {
                Self::new(Reducible::<O>::from_key(key))
            }
        }
    )*};
}

packed!(
    F16x2: [half::f16; 2], Bf16x2: [half::bf16; 2],
    I16x2: [i16; 2], U16x2: [u16; 2], I8x4: [i8; 4], U8x4: [u8; 4]
);
