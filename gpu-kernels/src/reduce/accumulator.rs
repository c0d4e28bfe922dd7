//! What a thread keeps while it reads: a value, a value and its index, or two of those.

use core::marker::PhantomData;

use cuda_minmax::op::Op;
use cuda_minmax::{Element, horizontal, select, unroll};

use super::partial_result::{Extreme, IndexedValue, PartialResult};
use crate::common::vector::{Words, from_words, to_words};

/// `D` vectors that one thread has loaded, and their positions on the axis. Positions ascend from
/// vector to vector and batch to batch; the last may be repeated.
#[derive(Clone, Copy)]
pub struct Batch<T, const N: usize, const D: usize> {
    /// The values.
    pub vectors: [[T; N]; D],
    /// The position of each vector's first lane.
    pub positions: [u32; D],
}

/// A running reduction. A thread starts from the operator's identity at its first position. If nothing beats that, its
/// first element equals it: so no start value shows.
pub trait Accumulator<T: Element> {
    /// Whether it computes the least too.
    const HAS_TWO_SIDES: bool = false;
    /// The operator of its only or its second side.
    type Last: Op;
    /// Its result.
    type Output: PartialResult;
    /// What a thread keeps. All calls on one state have the same number of lanes, `N`.
    type State: Copy;

    /// The state before a first batch that starts at `position`.
    fn initialize<const N: usize>(position: u32) -> Self::State;
    /// Adds a batch.
    fn accumulate<const N: usize, const D: usize>(
        state: Self::State,
        batch: &Batch<T, N, D>,
    ) -> Self::State;
    /// The result so far. `offset` says how far along the axis a lane is from the first.
    fn finish<const N: usize>(
        state: &Self::State,
        offset: impl Fn(u32) -> u32 + Copy,
    ) -> Self::Output;
}

/// The extreme.
pub struct Value<O>(PhantomData<O>);

impl<T: Element, O: Op> Accumulator<T> for Value<O> {
    type Last = O;
    type Output = Extreme<O, T>;
    type State = T;

    #[inline(always)]
    fn initialize<const N: usize>(_: u32) -> T {
        O::default().identity()
    }

    #[inline(always)]
    fn accumulate<const N: usize, const D: usize>(state: T, batch: &Batch<T, N, D>) -> T {
        let best: T = bytemuck::cast(horizontal(O::default(), batch.vectors));
        O::default().apply(state, best)
    }

    #[inline(always)]
    fn finish<const N: usize>(state: &T, _: impl Fn(u32) -> u32) -> Self::Output {
        Extreme::new(*state)
    }
}

/// The extreme, to pair with a [`ValueAndIndex`]. A pair's results have one form, so this one's has an
/// index that means nothing.
pub struct ValueBesideIndex<O>(PhantomData<O>);

impl<T: Element, O: Op> Accumulator<T> for ValueBesideIndex<O> {
    type Last = O;
    type Output = IndexedValue<O, T, false>;
    type State = T;

    #[inline(always)]
    fn initialize<const N: usize>(position: u32) -> T {
        Value::<O>::initialize::<N>(position)
    }

    #[inline(always)]
    fn accumulate<const N: usize, const D: usize>(state: T, batch: &Batch<T, N, D>) -> T {
        Value::<O>::accumulate(state, batch)
    }

    #[inline(always)]
    fn finish<const N: usize>(state: &T, _: impl Fn(u32) -> u32) -> Self::Output {
        IndexedValue(Extreme::new(*state), 0)
    }
}

/// The extreme and its first index.
pub struct ValueAndIndex<O>(PhantomData<O>);

/// The first vector that holds the extreme. Its lanes are searched once, at the end.
#[derive(Clone, Copy)]
pub struct BestVector<T: Element> {
    value: T::Wide,
    vector: Words,
    position: u32,
}

impl<T: Element> BestVector<T> {
    /// Of twice `HALF` lanes from `lane` on, the first half that holds the extreme, and its lane.
    #[inline(always)]
    fn select_half<O: Op, const N: usize, const HALF: usize>(
        &self,
        (vector, lane): (Words, u32),
    ) -> (Words, u32) {
        if HALF >= N {
            return (vector, lane);
        }
        let best: T = bytemuck::cast(horizontal(O::default(), from_words::<[T; HALF]>(vector)));
        let (is_second, bytes) =
            (O::default().beats(self.value, best.to_wide()), HALF * size_of::<T>());
        let second = |n: usize| vector[(n + bytes / 4) % 8] >> (bytes % 4 * 8);
        (
            unroll::from_fn(|n| select(is_second, second(n), vector[n])),
            lane + select(is_second, HALF as u32, 0),
        )
    }
}

impl<T: Element, O: Op> Accumulator<T> for ValueAndIndex<O> {
    type Last = O;
    type Output = IndexedValue<O, T>;
    type State = BestVector<T>;

    #[inline(always)]
    fn initialize<const N: usize>(position: u32) -> BestVector<T> {
        let identity: T = O::default().identity();
        BestVector { value: identity.to_wide(), vector: to_words([identity; N]), position }
    }

    #[inline(always)]
    fn accumulate<const N: usize, const D: usize>(
        state: BestVector<T>,
        batch: &Batch<T, N, D>,
    ) -> BestVector<T> {
        let candidates: [BestVector<T>; D] = unroll::from_fn(|d| {
            let best: T = bytemuck::cast(horizontal(O::default(), batch.vectors[d]));
            BestVector {
                value: best.to_wide(),
                vector: to_words(batch.vectors[d]),
                position: batch.positions[d],
            }
        });
        let mut best = state;
        unroll::for_each::<D>(|d| {
            let (candidate, wins) =
                (candidates[d], O::default().beats(candidates[d].value, best.value));
            best.value = select(wins, candidate.value, best.value);
            best.vector = unroll::from_fn(|n| select(wins, candidate.vector[n], best.vector[n]));
            best.position = select(wins, candidate.position, best.position);
        });
        best
    }

    #[inline(always)]
    fn finish<const N: usize>(best: &BestVector<T>, offset: impl Fn(u32) -> u32) -> Self::Output {
        const { assert!(N.is_power_of_two() && N <= 16) };
        let mut rest = (best.vector, 0);
        rest = best.select_half::<O, N, 8>(rest);
        rest = best.select_half::<O, N, 4>(rest);
        rest = best.select_half::<O, N, 2>(rest);
        let (vector, lane) = best.select_half::<O, N, 1>(rest);
        // Only floats have equal values that differ.
        let value = if T::IS_FLOAT { from_words(vector) } else { T::from_wide(best.value) };
        IndexedValue(Extreme::new(value), (best.position + offset(lane)).into())
    }
}

/// Two accumulators in one pass.
impl<T: Element, A: Accumulator<T>, B: Accumulator<T>> Accumulator<T> for (A, B) {
    const HAS_TWO_SIDES: bool = true;
    type Last = B::Last;
    type Output = (A::Output, B::Output);
    type State = (A::State, B::State);

    #[inline(always)]
    fn initialize<const N: usize>(position: u32) -> Self::State {
        (A::initialize::<N>(position), B::initialize::<N>(position))
    }

    #[inline(always)]
    fn accumulate<const N: usize, const D: usize>(
        state: Self::State,
        batch: &Batch<T, N, D>,
    ) -> Self::State {
        (A::accumulate(state.0, batch), B::accumulate(state.1, batch))
    }

    #[inline(always)]
    fn finish<const N: usize>(
        state: &Self::State,
        offset: impl Fn(u32) -> u32 + Copy,
    ) -> Self::Output {
        (A::finish::<N>(&state.0, offset), B::finish::<N>(&state.1, offset))
    }
}
