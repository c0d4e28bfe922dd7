//! A warp's part of a tile of `rows`, in shared memory and in the array's order.

use bytemuck::Zeroable;
use cuda_minmax::{global, min, select, shared, thread, unroll, warp};

use super::params::{ROWS_HEADER_BYTES, RowsParams};
use crate::common::SharedArray;
use crate::common::order::{Vector, Width};
use crate::common::ranking::Ranking;
use crate::common::score::Score;
use crate::common::side::Side;
use crate::common::threads::get_thread_index;

/// Loads of single elements that a thread has in flight.
const BATCH_LENGTH: usize = 8;

pub struct Chunk<R: Ranking> {
    elements: SharedArray<R::Element>,
    length: u32,
    is_backward: bool,
    /// The offset in the array of element 0, modulo 2^64.
    first_offset: u64,
    /// The step at which the scan enters it.
    pub first_step: u64,
    /// Whether it lies inside the array, and is aligned in every array.
    pub is_whole: bool,
}

impl<R: Ranking> Chunk<R> {
    /// This warp's chunk of `tile`. Elements outside the array are unspecified.
    ///
    /// # Safety
    ///
    /// The whole warp calls it once, under the kernel's requirements.
    #[inline(always)]
    pub unsafe fn load(params: &RowsParams, input: *const R::Element, tile: u32) -> Self {
        let (length, count, lane) = (params.chunk_length, params.element_count, thread::lane());
        let (start_in_tile, is_backward) =
            (get_thread_index() / 32 * length, params.is_backward != 0);
        let first_step = u64::from(tile) * params.tile_length.value + u64::from(start_in_tile);
        let step_count = count.next_multiple_of(R::Element::LANES.into());
        let first_offset = select(
            is_backward,
            step_count.wrapping_sub(first_step + u64::from(length)),
            first_step,
        );
        let is_whole = params.is_aligned != 0
            && first_offset < count
            && first_offset + u64::from(length) <= count;
        let tile_elements = SharedArray::<R::Element>::new(
            shared::Address::of(shared::dynamic()).plus(ROWS_HEADER_BYTES),
        );
        let elements = SharedArray::new(tile_elements.get_address(start_in_tile));
        // SAFETY: each access is in the chunk, and in the array by the condition or by clamping.
        unsafe {
            if is_whole {
                let (source, mut index) =
                    (input.add(first_offset as usize), lane * R::Element::LANES);
                while index < length {
                    elements.get_address(index).start_copy(source.add(index as usize).cast());
                    index += 32 * R::Element::LANES;
                }
                shared::end_copy_group();
                shared::wait_for_copies::<0>();
            } else {
                let mut first = lane;
                while first < length {
                    let indices: [u32; BATCH_LENGTH] =
                        unroll::from_fn(|item| first + 32 * item as u32);
                    let batch = unroll::map(indices, |index| {
                        global::load(
                            input
                                .add(min(first_offset.wrapping_add(index.into()), count - 1)
                                    as usize),
                        )
                    });
                    unroll::for_each::<BATCH_LENGTH>(|item| {
                        if indices[item] < length {
                            elements.store(indices[item], batch[item]);
                        }
                    });
                    first += 32 * BATCH_LENGTH as u32;
                }
            }
        }
        warp::barrier();
        Self { elements, length, is_backward, first_offset, first_step, is_whole }
    }

    /// The offset in the array of the element at `index`. It is out of range if there is none.
    #[inline(always)]
    pub fn get_offset(&self, index: u32) -> u64 {
        self.first_offset.wrapping_add(index.into())
    }

    /// The lanes from `index`.
    ///
    /// # Safety
    ///
    /// `index` is in the chunk, and a multiple of the lanes.
    #[inline(always)]
    pub unsafe fn load_vector(&self, index: u32) -> Vector {
        let address = self.elements.get_address(index);
        // SAFETY: the caller guarantees the lanes.
        unsafe {
            match R::LANES * size_of::<R::Element>() as u32 {
                4 => [address.load(), 0, 0, 0],
                8 => {
                    let [low, high]: [u32; 2] = address.load();
                    [low, high, 0, 0]
                }
                _ => address.load(),
            }
        }
    }

    /// The extreme of the last `tail_length` steps, for the whole warp.
    #[inline(always)]
    pub fn reduce_tail(&self, side: &Side, tail_length: u32) -> R::Score {
        let (stride, lane_start) = (32 * R::LANES, thread::lane() * R::LANES);
        let start = select(self.is_backward, 0, self.length - tail_length);
        let (mut index, mut best) = (start / stride * stride + lane_start, R::Score::zeroed());
        // SAFETY: the loops stay in the chunk.
        let load_keys = |index| R::encode(side, unsafe { self.load_vector(index) });
        if !R::HAS_INDEX && tail_length == self.length {
            let mut scores = R::Scores::zeroed();
            while index < self.length {
                scores = R::merge(scores, R::score_lanes(side, load_keys(index), 0));
                index += stride;
            }
            R::for_each_lane(|lane| best = best.max(R::get_lane(scores, lane)));
        }
        while index < start + tail_length {
            let (keys, offset) = (load_keys(index), self.get_offset(index));
            R::for_each_lane(
                #[inline(always)]
                |lane| {
                    let score = R::score_lane(side, keys, lane, offset | u64::from(lane));
                    best =
                        best.max(score.keep_if((index + lane).wrapping_sub(start) < tail_length));
                },
            );
            index += stride;
        }
        best.reduce_in_warp()
    }
}
