//! The minimum or the maximum as run-time values, and the stores of its results.
//!
//! A launch that computes both has two neighbouring blocks for each piece of work. The second finds
//! the input in the cache, so device memory is read once.

use bytemuck::{Pod, Zeroable, cast};
use cuda_minmax::{global, select, thread, unroll};

use super::lanes::{LaneLayout, pack_lane, repeat_to_vector, store_lanes, store_vector};
use super::order::{KeyOrder, Vector, Width};
use super::ranking::{Ranking, ScoreKind};
use super::{DeviceAddress, IndexOutput, Workspace};

/// One of the two extremes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Side {
    /// Invertible if there are no `indices`.
    pub order: KeyOrder,
    /// The value output, or null.
    pub values: DeviceAddress,
    /// The index output, or null.
    pub indices: DeviceAddress,
    /// Non-zero if indices have 64 bits.
    pub has_wide_indices: u32,
    /// -1 if the lowest position wins a tie, and 1 if the highest does.
    pub rank_sign: i32,
    /// The value of an empty result, repeated.
    pub fill: u64,
    /// An array of the operation's own.
    pub temporary: DeviceAddress,
}

// SAFETY: it has only integers, and no padding.
unsafe impl Zeroable for Side {}
// SAFETY: as above.
unsafe impl Pod for Side {}

/// The sides of one launch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Sides {
    /// The second is unused if there is one.
    pub sides: [Side; 2],
    /// 0 for one side, and 1 for two.
    pub log2_count: u32,
}

impl Sides {
    /// This block's side, and its index among that side's blocks.
    #[inline(always)]
    pub(crate) fn select(&self) -> (Side, u32) {
        let block_index = thread::block_position()[0];
        // A kernel parameter that is indexed at run time would be copied to local memory.
        let [first, second]: [[u64; size_of::<Side>() / 8]; 2] = cast(self.sides);
        let words = select(block_index & self.log2_count == 0, first, second);
        (cast(words), block_index >> self.log2_count)
    }
}

/// Where a result's element is.
pub(crate) struct Winner {
    /// Whether the result has one.
    pub exists: bool,
    /// Its offset in the input.
    pub offset: u64,
    /// What the index output gets.
    pub index: u64,
}

impl Side {
    /// The lower half of a score. It is never zero, so every element beats an empty score.
    #[inline(always)]
    pub(crate) fn get_rank(&self, position: u64) -> u64 {
        position.wrapping_add(1).wrapping_mul(self.rank_sign as u64)
    }

    /// The position in `score`; all ones if it is empty.
    #[inline(always)]
    fn get_position<R: Ranking>(&self, score: R::Score) -> u64 {
        let product = (score.into() as u64).wrapping_mul(self.rank_sign as u64);
        let successor = if R::KIND == ScoreKind::Index { (product as u32).into() } else { product };
        successor.wrapping_sub(1)
    }

    /// Stores "no index" at `offset`, if there is an index output.
    ///
    /// # Safety
    ///
    /// The outputs have that element.
    #[inline(always)]
    pub(crate) unsafe fn store_no_index(&self, workspace: &Workspace, offset: u64) {
        if !self.indices.is_null() {
            // SAFETY: the caller guarantees the element.
            unsafe { self.get_index_output().store(workspace, offset, u64::MAX) };
        }
    }

    #[inline(always)]
    fn get_index_output(&self) -> IndexOutput {
        IndexOutput { address: self.indices, is_wide: self.has_wide_indices }
    }

    /// Stores the results of `scores` in the lanes at `offset`. A value with an index is loaded again
    /// from `input`, where `locate` finds it from its lane and position. A value alone is decoded,
    /// unless `is_empty`.
    ///
    /// # Safety
    ///
    /// The outputs have those lanes. `input` has each winner that exists.
    #[inline(always)]
    pub(crate) unsafe fn store<R: Ranking>(
        &self,
        workspace: &Workspace,
        input: *const R::Element,
        (offset, layout): (u64, LaneLayout),
        (scores, is_empty): (R::Scores, bool),
        mut locate: impl FnMut(u32, u64) -> Winner,
    ) {
        let values = self.values.resolve::<R::Element>(workspace).wrapping_add(offset as usize);
        if !R::HAS_INDEX {
            let elements = R::Element::decode(cast(scores), &self.order);
            // SAFETY: the caller guarantees the lanes.
            return unsafe {
                store_lanes::<R>(
                    values,
                    layout,
                    select(is_empty, repeat_to_vector(self.fill), elements),
                )
            };
        }
        let (mut elements, mut indices) = (Vector::default(), [0; 4]);
        R::for_each_lane(
            #[inline(always)]
            |lane| {
                let winner = locate(lane, self.get_position::<R>(R::get_lane(scores, lane)));
                let exists = winner.exists & (lane < layout.count);
                indices[lane as usize % 4] = select(exists, winner.index, u64::MAX);
                let mut element = R::Element::from_low_bits(self.fill);
                if exists & !self.values.is_null() {
                    // SAFETY: the caller guarantees the winner.
                    element = unsafe { global::load(input.add(winner.offset as usize)) };
                }
                pack_lane::<R::Element>(&mut elements, lane, element.into());
            },
        );
        // SAFETY: the caller guarantees the lanes.
        unsafe {
            self.store_indices::<R>(workspace, offset, layout, indices);
            if !self.values.is_null() {
                store_lanes::<R>(values, layout, elements);
            }
        }
    }

    /// # Safety
    ///
    /// The index output has the lanes at `offset`.
    #[inline(always)]
    unsafe fn store_indices<R: Ranking>(
        &self,
        workspace: &Workspace,
        offset: u64,
        layout: LaneLayout,
        indices: [u64; 4],
    ) {
        // SAFETY: the caller guarantees the lanes.
        unsafe {
            if !layout.is_vector {
                R::for_each_lane(
                    #[inline(always)]
                    |lane| {
                        if lane < layout.count {
                            let offset = offset + u64::from(lane * layout.step);
                            self.get_index_output().store(
                                workspace,
                                offset,
                                indices[lane as usize % 4],
                            );
                        }
                    },
                );
            } else if self.has_wide_indices != 0 {
                let first = self.indices.resolve::<u64>(workspace).add(offset as usize);
                global::store(first.cast(), [indices[0], indices[1]]);
                if R::LANES > 2 {
                    global::store(first.add(2).cast(), [indices[2], indices[3]]);
                }
            } else {
                let first = self.indices.resolve::<u32>(workspace).add(offset as usize);
                store_vector(first, 4 * R::LANES, unroll::map(indices, |it| it as u32));
            }
        }
    }
}
