//! Reading a range of a row, or of one of its levels, as vectors of keys.

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::cast;
use cuda_minmax::{global, select, unroll};

use super::params::{Problem, VECTORS_PER_THREAD};
use crate::common::order::{Vector, Width};
use crate::common::threads::{get_thread_count, get_thread_index};

/// Consecutive positions. Vector `n` holds those from `n * T::LANES`.
#[derive(Clone, Copy)]
pub struct Segment<'a, T> {
    /// The address of position 0.
    origin: *const u8,
    stride: u64,
    /// The first valid position, which is in vector 0.
    first: u32,
    end: u32,
    /// The vectors that have a valid position.
    pub vector_count: u32,
    /// The vectors from `first.min(1)` on that one aligned load can read.
    full_vector_count: u32,
    pub problem: &'a Problem,
    /// False if the memory holds keys already.
    holds_elements: bool,
    width: PhantomData<T>,
}

impl<'a, T: Width> Segment<'a, T> {
    #[inline(always)]
    pub fn new(
        origin: *const u8,
        stride: u64,
        positions: Range<u32>,
        problem: &'a Problem,
        holds_elements: bool,
    ) -> Self {
        let Range { start: first, end } = positions;
        let is_vectorized = (stride == size_of::<T>() as u64) & origin.addr().is_multiple_of(16);
        let full_vector_count =
            select(is_vectorized, (end / T::LANES).saturating_sub(first.min(1)), 0);
        let vector_count = end.div_ceil(T::LANES);
        Self {
            origin,
            stride,
            first,
            end,
            vector_count,
            full_vector_count,
            problem,
            holds_elements,
            width: PhantomData,
        }
    }

    /// Reads `vectors`, of which one past the end gives zeros. A lane whose position is not valid
    /// repeats another lane, so it does not change the vector's maximum.
    ///
    /// `lane_count` is `T::LANES`. The loop over single elements is unrolled only if it is a constant.
    ///
    /// # Safety
    ///
    /// The valid positions are readable global memory.
    #[inline(always)]
    pub unsafe fn load<const N: usize>(&self, vectors: [u32; N], lane_count: u32) -> [Vector; N] {
        let is_full = |vector: u32| vector.wrapping_sub(self.first.min(1)) < self.full_vector_count;
        let mut loaded = unroll::map(
            vectors,
            #[inline(always)]
            |vector| {
                let address = self.origin.wrapping_add(16 * vector as usize).cast();
                // SAFETY: a full vector is aligned, and all its positions are valid.
                if is_full(vector) { unsafe { global::load(address) } } else { [0; 4] }
            },
        );
        let is_partial =
            unroll::map(vectors, |vector| !is_full(vector) & (vector < self.vector_count));
        let mut has_partial = false;
        unroll::for_each::<N>(|slot| has_partial |= is_partial[slot]);
        if !has_partial {
            return loaded;
        }
        for lane in 0..lane_count {
            let elements = unroll::map(
                vectors,
                #[inline(always)]
                |vector| {
                    let position = vector
                        .wrapping_mul(T::LANES)
                        .wrapping_add(lane)
                        .max(self.first)
                        .min(self.end - 1);
                    let address =
                        self.origin.wrapping_add((u64::from(position) * self.stride) as usize);
                    // SAFETY: the position is valid.
                    unsafe { global::load(address.cast::<T>()) }
                },
            );
            unroll::for_each::<N>(
                #[inline(always)]
                |slot| {
                    let shifted = cast::<_, u128>(loaded[slot]) >> T::BITS
                        | u128::from(elements[slot].into()) << (128 - T::BITS);
                    loaded[slot] = select(is_partial[slot], cast(shifted), loaded[slot]);
                },
            );
        }
        loaded
    }

    /// The keys of what [`load`](Self::load) returned.
    #[inline(always)]
    pub fn encode(&self, loaded: Vector) -> Vector {
        if self.holds_elements { T::encode(loaded, &self.problem.order) } else { loaded }
    }

    /// Calls `visit(key, position)` in some thread of the block for each element whose key is at
    /// least `min_key`, in the vectors `get_vector(0..item_count)`.
    ///
    /// # Safety
    ///
    /// The valid positions are readable global memory.
    #[inline(always)]
    pub unsafe fn filter(
        &self,
        item_count: u32,
        get_vector: impl Fn(u32) -> u32,
        min_key: u64,
        mut visit: impl FnMut(u64, u32),
    ) {
        let min_key = T::from_low_bits(min_key).to_key();
        let mut first_item = get_thread_index();
        while first_item < item_count {
            let vectors: [_; VECTORS_PER_THREAD] = unroll::from_fn(
                #[inline(always)]
                |slot| {
                    let item = first_item + slot as u32 * get_thread_count();
                    if item < item_count { get_vector(item) } else { u32::MAX }
                },
            );
            // SAFETY: the caller's guarantee is the same.
            let loaded = unsafe { self.load(vectors, self.problem.vector_length) };
            unroll::for_each::<VECTORS_PER_THREAD>(
                #[inline(always)]
                |slot| {
                    let (vector, loaded) = (vectors[slot], loaded[slot]);
                    if vector >= self.vector_count {
                        return;
                    }
                    let keys = self.encode(loaded);
                    let mut passing_lanes = 0u32;
                    unroll::for_each::<16>(
                        #[inline(always)]
                        |lane| {
                            if (lane as u32) < T::LANES
                                && T::extract_key(keys, lane as u32) >= min_key
                            {
                                passing_lanes |= 1 << lane;
                            }
                        },
                    );
                    // A loop over the set bits runs as often as the busiest lane of the warp needs.
                    while passing_lanes != 0 {
                        let lane = passing_lanes.ilog2();
                        passing_lanes ^= 1 << lane;
                        let position = vector * T::LANES + lane;
                        if (self.first..self.end).contains(&position) {
                            visit(T::extract_key(keys, lane).into(), position);
                        }
                    }
                },
            );
            first_item += VECTORS_PER_THREAD as u32 * get_thread_count();
        }
    }
}
