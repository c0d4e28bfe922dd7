//! How the kernels of segments, scatter and scans turn elements into scores: unsigned integers of
//! which the greatest is best.
//!
//! A thread holds a few elements side by side, each in a *lane* of a [`Vector`].

use core::marker::PhantomData;

use bytemuck::{Pod, cast};
use cuda_minmax::unroll;

use super::DType;
use super::lanes::{pack_lane, unpack_lane};
use super::order::{Vector, Width};
use super::score::Score;
use super::side::Side;

/// What a kernel's scores hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScoreKind {
    /// An invertible key.
    Value,
    /// A key of up to 32 bits, and a position below `u32::MAX`.
    Index,
    /// Any key and any position.
    WideIndex,
}

impl ScoreKind {
    /// The lanes of a thread for elements of `element_size` bytes.
    pub const fn count_lanes(self, element_size: usize) -> u32 {
        let limit = if matches!(self, Self::Value) { 8 } else { 4 };
        if 16 / element_size < limit { 16 / element_size as u32 } else { limit as u32 }
    }

    /// The size of one score of a `dtype`.
    pub const fn count_score_bytes(self, dtype: DType) -> u32 {
        match self {
            Self::Value if dtype.size() <= 4 => 4,
            Self::Value | Self::Index => 8,
            Self::WideIndex => 16,
        }
    }

    /// The size of the scores of all lanes.
    pub const fn count_lane_score_bytes(self, dtype: DType) -> u32 {
        match self {
            Self::Value => 16,
            _ => self.count_lanes(dtype.size()) * self.count_score_bytes(dtype),
        }
    }
}

/// A [`ScoreKind`] for one element width.
pub(crate) trait Ranking {
    type Element: Width;
    type Score: Score;
    /// A score for each lane.
    type Scores: Pod;
    const KIND: ScoreKind;
    const HAS_INDEX: bool = !matches!(Self::KIND, ScoreKind::Value);
    const LANES: u32 = Self::KIND.count_lanes(size_of::<Self::Element>());

    /// Calls `body` for each lane, unrolled.
    fn for_each_lane(body: impl FnMut(u32));
    /// The keys of a whole vector.
    fn encode(side: &Side, elements: Vector) -> Vector;
    /// The score of `key` with a rank from [`Side::get_rank`].
    fn make_score(key: u64, rank: u64) -> Self::Score;
    fn get_lane(scores: Self::Scores, lane: u32) -> Self::Score;
    fn from_fn(get_score: impl FnMut(u32) -> Self::Score) -> Self::Scores;

    /// The score of the key in `lane`, which comes from `position`.
    #[inline(always)]
    fn score_lane(side: &Side, keys: Vector, lane: u32, position: u64) -> Self::Score {
        Self::make_score(unpack_lane::<Self::Element>(keys, lane), side.get_rank(position))
    }

    /// The scores of `keys`, which all come from `position`.
    #[inline(always)]
    fn score_lanes(side: &Side, keys: Vector, position: u64) -> Self::Scores {
        Self::from_fn(|lane| Self::score_lane(side, keys, lane, position))
    }

    /// The better score in each lane.
    #[inline(always)]
    fn merge(a: Self::Scores, b: Self::Scores) -> Self::Scores {
        Self::from_fn(|lane| Self::get_lane(a, lane).max(Self::get_lane(b, lane)))
    }

    /// The best score of each lane over the warp's threads.
    #[inline(always)]
    fn reduce_in_warp(scores: Self::Scores) -> Self::Scores {
        Self::from_fn(
            #[inline(always)]
            |lane| Self::get_lane(scores, lane).reduce_in_warp(),
        )
    }
}

/// [`ScoreKind::Value`]. Its scores stay packed.
pub(crate) struct ByValue<T, const LANES: usize>(PhantomData<T>);

impl<T: Width<Key: Score>, const LANES: usize> Ranking for ByValue<T, LANES> {
    type Element = T;
    type Score = T::Key;
    type Scores = Vector;
    const KIND: ScoreKind = ScoreKind::Value;

    #[inline(always)]
    fn for_each_lane(mut body: impl FnMut(u32)) {
        unroll::for_each::<LANES>(
            #[inline(always)]
            |lane| body(lane as u32),
        );
    }

    #[inline(always)]
    fn encode(side: &Side, elements: Vector) -> Vector {
        T::encode_invertibly(elements, &side.order)
    }

    #[inline(always)]
    fn make_score(key: u64, _: u64) -> T::Key {
        Score::from_low_bits(key.into())
    }

    #[inline(always)]
    fn get_lane(scores: Vector, lane: u32) -> T::Key {
        T::from_low_bits(unpack_lane::<T>(scores, lane)).to_key()
    }

    #[inline(always)]
    fn from_fn(mut get_score: impl FnMut(u32) -> T::Key) -> Vector {
        let mut keys = Vector::default();
        Self::for_each_lane(
            #[inline(always)]
            |lane| pack_lane::<T>(&mut keys, lane, Into::<u128>::into(get_score(lane)) as u64),
        );
        keys
    }

    #[inline(always)]
    fn score_lanes(_: &Side, keys: Vector, _: u64) -> Vector {
        keys
    }

    #[inline(always)]
    fn merge(a: Vector, b: Vector) -> Vector {
        T::merge_keys(a, b)
    }
}

/// The kinds with an index. Each half of an `S` has a key or a rank.
pub(crate) struct ByIndex<T, S, const LANES: usize>(PhantomData<(T, S)>);

impl<T: Width, S: Score, const LANES: usize> Ranking for ByIndex<T, S, LANES> {
    type Element = T;
    type Score = S;
    type Scores = [S; LANES];
    const KIND: ScoreKind =
        if size_of::<S>() == 8 { ScoreKind::Index } else { ScoreKind::WideIndex };

    #[inline(always)]
    fn for_each_lane(mut body: impl FnMut(u32)) {
        unroll::for_each::<LANES>(
            #[inline(always)]
            |lane| body(lane as u32),
        );
    }

    #[inline(always)]
    fn encode(side: &Side, elements: Vector) -> Vector {
        T::encode(elements, &side.order)
    }

    #[inline(always)]
    fn make_score(key: u64, rank: u64) -> S {
        match Self::KIND {
            ScoreKind::Index => cast(key << 32 | u64::from(rank as u32)),
            _ => cast(u128::from(key) << 64 | u128::from(rank)),
        }
    }

    #[inline(always)]
    fn get_lane(scores: [S; LANES], lane: u32) -> S {
        scores[lane as usize % LANES]
    }

    #[inline(always)]
    fn from_fn(mut get_score: impl FnMut(u32) -> S) -> [S; LANES] {
        unroll::from_fn(
            #[inline(always)]
            |lane| get_score(lane as u32),
        )
    }
}

/// The entries of `$body::<R>` or `$body::<R, COUNT>` for each ranking `R`. `$attributes` and `$count`
/// are const functions of the [`ScoreKind`] and the element size.
#[macro_export]
macro_rules! ranking_entries {
    ($operation:literal, $enum:ident::$variant:ident, $attributes:path, $params:ty, $body:ident $(, $count:path)?) => {
        $crate::ranking_entries!(@all ($operation, $enum::$variant, $attributes, $params, $body $(, $count)?)
            (Value u8) (Value u16) (Value u32) (Value u64) (Index u8) (Index u16) (Index u32)
            (WideIndex u8) (WideIndex u16) (WideIndex u32) (WideIndex u64))
    };
    (@all $kernel:tt $($instance:tt)*) => {
        &[$($crate::ranking_entries!(@one $kernel $instance)),*]
    };
    (@one ($operation:literal, $enum:ident::$variant:ident, $attributes:path, $params:ty, $body:ident $(, $count:path)?)
        ($kind:ident $type:ident)) => {
        $crate::entry!(
            $operation, [$enum::$variant, ScoreKind::$kind], $type,
            $attributes(ScoreKind::$kind, size_of::<$type>()), $params,
            $body::<
                $crate::ranking_entries!(@ranking $kind $type, { ScoreKind::$kind.count_lanes(size_of::<$type>()) as usize }),
                $({ $count(ScoreKind::$kind, size_of::<$type>()) as usize })?
            >
        )
    };
    (@ranking Value $type:ident, $lanes:tt) => { $crate::common::ranking::ByValue<$type, $lanes> };
    (@ranking Index $type:ident, $lanes:tt) => { $crate::common::ranking::ByIndex<$type, u64, $lanes> };
    (@ranking WideIndex $type:ident, $lanes:tt) => { $crate::common::ranking::ByIndex<$type, u128, $lanes> };
}
