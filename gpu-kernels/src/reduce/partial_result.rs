//! A partial result: a value, a value and its index, or two of those.
//!
//! Between threads it travels as a key of unsigned integers. A result may be merged in four steps,
//! and with a float each would cost several times as much.

use core::marker::PhantomData;

use cuda_minmax::key::{self, WideKey};
use cuda_minmax::op::{Max, Min, Op};
use cuda_minmax::{Element, Index, Indexed, Reducible, global, select, unroll};

use super::params::Output;
use crate::common::Workspace;
use crate::common::vector::{Words, apply_masks, from_words, to_words};

/// What an accumulator yields.
pub trait PartialResult: Copy {
    /// Bytes in each of its values.
    const VALUE_SIZE: usize;
    /// Whether it has indices.
    const IS_INDEXED: bool;
    /// How keys combine.
    type Op: Copy + Default;
    /// It, as integers in the same order.
    type Key<I: Index>: Reducible<Self::Op>;

    /// The result that loses every merge.
    fn identity() -> Self;
    /// From the least and the greatest, each as a value's words and an index.
    fn from_extremes(extremes: [(Words, u64); 2]) -> Self;
    /// With `start` added to its indices.
    fn rebase(self, start: u64) -> Self;
    /// Its indices must fit an `I`.
    fn to_key<I: Index>(self) -> Self::Key<I>;
    /// The inverse of [`to_key`](Self::to_key).
    fn from_key<I: Index>(key: Self::Key<I>) -> Self;
    /// [`rebase`](Self::rebase) of a key, which also widens its indices.
    fn rebase_key(key: Self::Key<u32>, start: u64) -> Self::Key<u64>;
    /// A key in as many words as its size, which is a power of two.
    fn pack<I: Index>(key: Self::Key<I>) -> Words;
    /// The inverse of [`pack`](Self::pack).
    fn unpack<I: Index>(words: Words) -> Self::Key<I>;

    /// Stores it at `position`, with `flip` XORed into its values.
    ///
    /// # Safety
    ///
    /// - There is an output for each side, and a side without indices has values.
    /// - Each array that is not null has that element, and no other thread accesses it.
    unsafe fn store(self, outputs: &[Output], workspace: &Workspace, position: u64, flip: u64);
}

/// An extreme under `O`.
#[derive(Clone, Copy)]
pub struct Extreme<O, T>(T, PhantomData<O>);

impl<O, T> Extreme<O, T> {
    /// Wraps `value`.
    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self(value, PhantomData)
    }
}

impl<O: Op, T: Element> PartialResult for Extreme<O, T> {
    const VALUE_SIZE: usize = size_of::<T>();
    const IS_INDEXED: bool = false;
    type Op = O;
    type Key<I: Index> = WideKey<T>;

    #[inline(always)]
    fn identity() -> Self {
        Self::new(O::default().identity())
    }

    #[inline(always)]
    fn from_extremes(extremes: [(Words, u64); 2]) -> Self {
        Self::new(from_words(extremes[usize::from(O::GREATEST)].0))
    }

    #[inline(always)]
    fn rebase(self, _: u64) -> Self {
        self
    }

    #[inline(always)]
    fn to_key<I: Index>(self) -> WideKey<T> {
        // The keys at both ends are those of NaNs.
        let nan = if O::GREATEST == O::PROPAGATES_NAN { Min.identity() } else { Max.identity() };
        select(self.0.is_nan(), nan, key::to_key(self.0)).to_wide()
    }

    #[inline(always)]
    fn from_key<I: Index>(key: WideKey<T>) -> Self {
        Self::new(key::from_key(T::Unsigned::from_wide(key)))
    }

    #[inline(always)]
    fn rebase_key(key: WideKey<T>, _: u64) -> WideKey<T> {
        key
    }

    #[inline(always)]
    fn pack<I: Index>(key: WideKey<T>) -> Words {
        to_words(key)
    }

    #[inline(always)]
    fn unpack<I: Index>(words: Words) -> WideKey<T> {
        from_words(words)
    }

    #[inline(always)]
    unsafe fn store(self, outputs: &[Output], workspace: &Workspace, position: u64, flip: u64) {
        let values = outputs[0].values.resolve::<T>(workspace);
        // SAFETY: the caller guarantees that the element exists.
        unsafe { global::store(values.add(position as usize), apply_masks(self.0, !0, flip)) }
    }
}

/// An extreme and its first index. Unless `ZEROS_TIE`, -0 is less than +0 as for an [`Extreme`].
#[derive(Clone, Copy)]
pub struct IndexedValue<O, T, const ZEROS_TIE: bool = true>(pub Extreme<O, T>, pub u64);

impl<O: Op, T: Element, const ZEROS_TIE: bool> PartialResult for IndexedValue<O, T, ZEROS_TIE> {
    const VALUE_SIZE: usize = size_of::<T>();
    const IS_INDEXED: bool = true;
    type Op = O;
    type Key<I: Index> = Indexed<WideKey<T>, I>;

    #[inline(always)]
    fn identity() -> Self {
        Self(Extreme::identity(), u64::MAX)
    }

    #[inline(always)]
    fn from_extremes(extremes: [(Words, u64); 2]) -> Self {
        Self(Extreme::from_extremes(extremes), extremes[usize::from(O::GREATEST)].1)
    }

    #[inline(always)]
    fn rebase(self, start: u64) -> Self {
        Self(self.0, self.1 + start)
    }

    #[inline(always)]
    fn to_key<I: Index>(self) -> Self::Key<I> {
        let index = from_words(to_words(self.1));
        if ZEROS_TIE {
            key::to_indexed_key(O::default(), Indexed { value: self.0.0, index })
        } else {
            Indexed { value: self.0.to_key::<I>(), index }
        }
    }

    #[inline(always)]
    fn from_key<I: Index>(key: Self::Key<I>) -> Self {
        let Indexed { value, index } = if ZEROS_TIE {
            key::from_indexed_key(O::default(), key)
        } else {
            Indexed { value: Extreme::<O, T>::from_key::<I>(key.value).0, index: key.index }
        };
        Self(Extreme::new(value), from_words(to_words(index)))
    }

    #[inline(always)]
    fn rebase_key(key: Self::Key<u32>, start: u64) -> Self::Key<u64> {
        Self::from_key(key).rebase(start).to_key()
    }

    #[inline(always)]
    fn pack<I: Index>(key: Self::Key<I>) -> Words {
        join_halves::<Self::Key<I>>(to_words(key.value), to_words(key.index))
    }

    #[inline(always)]
    fn unpack<I: Index>(words: Words) -> Self::Key<I> {
        let index = from_words(get_second_half::<Self::Key<I>>(words));
        Indexed { value: from_words(words), index }
    }

    #[inline(always)]
    unsafe fn store(self, outputs: &[Output], workspace: &Workspace, position: u64, flip: u64) {
        // SAFETY: the caller guarantees that the elements exist.
        unsafe {
            if !outputs[0].values.is_null() {
                self.0.store(outputs, workspace, position, flip);
            }
            if !outputs[0].indices.address.is_null() {
                outputs[0].indices.store(workspace, position, self.1);
            }
        }
    }
}

/// The least and the greatest of one type.
impl<A: PartialResult, B: PartialResult> PartialResult for (A, B) {
    const VALUE_SIZE: usize = B::VALUE_SIZE;
    const IS_INDEXED: bool = B::IS_INDEXED;
    type Op = (A::Op, B::Op);
    type Key<I: Index> = (A::Key<I>, B::Key<I>);

    #[inline(always)]
    fn identity() -> Self {
        (A::identity(), B::identity())
    }

    #[inline(always)]
    fn from_extremes(extremes: [(Words, u64); 2]) -> Self {
        (A::from_extremes(extremes), B::from_extremes(extremes))
    }

    #[inline(always)]
    fn rebase(self, start: u64) -> Self {
        (self.0.rebase(start), self.1.rebase(start))
    }

    #[inline(always)]
    fn to_key<I: Index>(self) -> Self::Key<I> {
        (self.0.to_key(), self.1.to_key())
    }

    #[inline(always)]
    fn from_key<I: Index>(key: Self::Key<I>) -> Self {
        (A::from_key(key.0), B::from_key(key.1))
    }

    #[inline(always)]
    fn rebase_key(key: Self::Key<u32>, start: u64) -> Self::Key<u64> {
        (A::rebase_key(key.0, start), B::rebase_key(key.1, start))
    }

    #[inline(always)]
    fn pack<I: Index>(key: Self::Key<I>) -> Words {
        join_halves::<Self::Key<I>>(A::pack(key.0), B::pack(key.1))
    }

    #[inline(always)]
    fn unpack<I: Index>(words: Words) -> Self::Key<I> {
        (A::unpack(words), B::unpack(get_second_half::<Self::Key<I>>(words)))
    }

    #[inline(always)]
    unsafe fn store(self, outputs: &[Output], workspace: &Workspace, position: u64, flip: u64) {
        // SAFETY: the caller's guarantee covers both outputs.
        unsafe {
            self.0.store(&outputs[..1], workspace, position, flip);
            self.1.store(&outputs[1..], workspace, position, flip);
        }
    }
}

/// The words of a `Whole`, from those of its halves.
#[inline(always)]
fn join_halves<Whole>(first: Words, second: Words) -> Words {
    let half = size_of::<Whole>() / 8;
    unroll::from_fn(|n| if n < half { first[n] } else { second[n - half] })
}

#[inline(always)]
fn get_second_half<Whole>(words: Words) -> Words {
    unroll::from_fn(|n| words[(n + size_of::<Whole>() / 8) % 8])
}
