//! A block's direct-mapped cache of cells in shared memory.
//!
//! A slot belongs to the first cell that asks for it. So few cells all get one, and of many the popular
//! ones do, since they come early.

use cuda_minmax::{block, horizontal_min, select, shared, unroll};

use crate::common::SharedArray;
use crate::common::score::Score;
use crate::common::threads::for_each_in_block;

/// Spreads cells that are a power of two apart, and keeps neighbours together.
const TAG_MULTIPLIER: u32 = 0x9e37_79b1;

pub struct Cache<Cell> {
    cells: SharedArray<Cell>,
    /// Zero in a free slot, else 1 more than the high bits of its cell's index.
    tags: SharedArray<u32>,
    log2_slot_count: u32,
}

impl<Cell: Score> Cache<Cell> {
    /// # Safety
    ///
    /// The whole block calls it once, and has shared memory for the slots.
    #[inline(always)]
    pub unsafe fn new(log2_slot_count: u32) -> Self {
        let cells = SharedArray::new(shared::Address::of(shared::dynamic()));
        let tags = SharedArray::new(cells.get_address(1 << log2_slot_count));
        // SAFETY: each slot has one thread until the barrier.
        for_each_in_block(1 << log2_slot_count, |slot| unsafe {
            cells.store(slot, Cell::zeroed());
            tags.store(slot, 0);
        });
        block::barrier();
        Self { cells, tags, log2_slot_count }
    }

    #[inline(always)]
    fn wrap(&self, slot: u32) -> u32 {
        slot & ((1 << self.log2_slot_count) - 1)
    }

    /// For the cell at each of `indices`, the address of its slot and whether it has that.
    ///
    /// # Safety
    ///
    /// Each `index >> log2_slot_count` is below `u32::MAX`, and `drain` has not been called.
    #[inline(always)]
    pub unsafe fn claim_each<const N: usize>(
        &self,
        indices: [u64; N],
    ) -> [(shared::Address, bool); N] {
        let tags = unroll::map(indices, |index| (index >> self.log2_slot_count) as u32 + 1);
        let slots: [u32; N] = unroll::from_fn(|item| {
            self.wrap((indices[item] as u32).wrapping_add(tags[item].wrapping_mul(TAG_MULTIPLIER)))
        });
        // SAFETY: only atomics access the tags until `drain`.
        let mut owners =
            unroll::map(slots, |slot| unsafe { self.tags.get_address(slot).load_relaxed::<u32>() });
        if horizontal_min(owners) == 0 {
            owners = unroll::from_fn(|item| {
                // SAFETY: as above.
                let owner =
                    unsafe { self.tags.get_address(slots[item]).compare_and_swap(0, tags[item]) };
                select(owner == 0, tags[item], owner)
            });
        }
        unroll::from_fn(|item| (self.cells.get_address(slots[item]), owners[item] == tags[item]))
    }

    /// Calls `body` with the index and the value of each cached cell that is not zero.
    ///
    /// # Safety
    ///
    /// The whole block calls it once.
    #[inline(always)]
    pub unsafe fn drain(self, mut body: impl FnMut(u64, Cell)) {
        block::barrier();
        for_each_in_block(1 << self.log2_slot_count, |slot| {
            // SAFETY: nothing writes after the barrier.
            let (tag, cell) = unsafe { (self.tags.load(slot), self.cells.load(slot)) };
            if cell != Cell::zeroed() {
                let low_bits = self.wrap(slot.wrapping_sub(tag.wrapping_mul(TAG_MULTIPLIER)));
                body(u64::from(tag - 1) << self.log2_slot_count | u64::from(low_bits), cell);
            }
        });
    }
}
