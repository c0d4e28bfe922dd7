//! The consecutive elements that each thread of `flat` holds at a time.

use bytemuck::Zeroable;
use cuda_minmax::{clamp, global, min, thread, unroll};

use crate::common::lanes::pack_lane;
use crate::common::order::{Vector, Width};
use crate::common::ranking::Ranking;
use crate::common::side::Side;

/// A thread's keys in a chunk.
pub struct Chunk<R, const VECTORS: usize> {
    keys: [Vector; VECTORS],
    first_position: u64,
    ranking: core::marker::PhantomData<R>,
}

impl<R: Ranking, const VECTORS: usize> Chunk<R, VECTORS> {
    /// Elements for each thread.
    pub const ELEMENTS: u32 = VECTORS as u32 * R::Element::LANES;

    /// The chunk from position `start`. Keys outside the input are unspecified.
    ///
    /// # Safety
    ///
    /// `input` has `length` elements and at least one, and the address of `start` is aligned to 16.
    #[inline(always)]
    pub unsafe fn load(side: &Side, input: *const R::Element, length: u64, start: i64) -> Self {
        let first_position = (start + i64::from(thread::lane() * Self::ELEMENTS)) as u64;
        let (chunk_length, last) = (u64::from(32 * Self::ELEMENTS), length.saturating_sub(1));
        // SAFETY: each access is within the input, by the condition or by clamping.
        let elements: [Vector; VECTORS] = unsafe {
            if start >= 0 && start as u64 + chunk_length <= length {
                let first = input.add(first_position as usize).cast::<Vector>();
                let elements = unroll::from_fn(|index| global::load(first.add(index)));
                let next = min(first_position + chunk_length, last);
                global::prefetch(input.add(next as usize));
                global::prefetch(
                    input.add(min(next + u64::from(Self::ELEMENTS / 2), last) as usize),
                );
                elements
            } else {
                // The chunk starts less than a vector before the input, and at most at its end.
                let first_index = (-start).max(0);
                let last_index = min(last as i64 - start, chunk_length as i64);
                let origin = input.wrapping_offset(start as isize);
                unroll::from_fn(
                    #[inline(always)]
                    |index| {
                        let first =
                            thread::lane() * Self::ELEMENTS + index as u32 * R::Element::LANES;
                        let mut vector = Vector::default();
                        R::Element::for_each_lane(|lane| {
                            let index =
                                clamp((first + lane) as i32, first_index as i32, last_index as i32);
                            let element = global::load(origin.wrapping_offset(index as isize));
                            pack_lane::<R::Element>(&mut vector, lane, element.into());
                        });
                        vector
                    },
                )
            }
        };
        let keys = unroll::map(elements, |elements| R::encode(side, elements));
        Self { keys, first_position, ranking: core::marker::PhantomData }
    }

    /// Calls `body` with the index and the score of each element.
    #[inline(always)]
    pub fn for_each_score(&self, side: &Side, mut body: impl FnMut(u32, R::Score)) {
        unroll::for_each::<VECTORS>(
            #[inline(always)]
            |vector| {
                R::Element::for_each_lane(
                    #[inline(always)]
                    |lane| {
                        let index = vector as u32 * R::Element::LANES + lane;
                        let position = self.first_position.wrapping_add(index.into());
                        body(index, R::score_lane(side, self.keys[vector], lane, position));
                    },
                )
            },
        );
    }

    #[inline(always)]
    pub fn reduce(&self, side: &Side) -> R::Score {
        if !R::HAS_INDEX {
            let keys = self.keys.into_iter().fold(self.keys[0], R::Element::merge_keys);
            return R::make_score(R::Element::find_max_key(keys).into(), 0);
        }
        let mut best = R::Score::zeroed();
        self.for_each_score(side, |_, score| best = best.max(score));
        best
    }
}
