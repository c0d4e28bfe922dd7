//! Scans along a strided axis.
//!
//! ```text
//! each thread loads ROWS_PER_THREAD rows of one chain, and reduces them
//! the threads of a chain scan those extremes in shared memory, by doubling
//! a warp looks back for each chain
//! each thread loads its rows again from the cache, scans them from what reaches them, and stores
//! ```

use bytemuck::{Pod, Zeroable};
use cuda_minmax::{block, min, select, shared, thread};

use super::look_back::{Leaf, Tree, claim_tile};
use super::params::{ColumnsParams, ROWS_PER_THREAD, TICKET_BYTES};
use crate::common::lanes::load_lanes;
use crate::common::merge_rows::{Rows, merge_rows};
use crate::common::order::Vector;
use crate::common::ranking::Ranking;
use crate::common::score::{for_each_piece, join_pieces};
use crate::common::side::Winner;
use crate::common::threads::{get_thread_count, get_thread_index};
use crate::common::{PreviousKernelDone, SharedArray, Workspace};

/// # Safety
///
/// `params` describes valid device memory. After `TICKET_BYTES`, the launch has shared memory for the
/// scores of each thread and of each of a tile's chains.
#[inline(always)]
pub unsafe fn scan_columns<R: Ranking>(params: ColumnsParams, workspace: Workspace) {
    let (side, block_index) = params.sides.select();
    let input = params.input.resolve::<R::Element>(&workspace).cast_const();
    PreviousKernelDone::wait().launch_dependents();
    // SAFETY: the caller guarantees the counter and the shared memory.
    let ticket = unsafe { claim_tile(&side, &workspace, block_index) };
    let (tile, strip) = params.strip_count.divide_u32(ticket);
    let strip = u64::from(strip);
    let (thread_index, thread_count) = (get_thread_index(), get_thread_count());
    let (log2_width, width) = (params.log2_tile_width, 1 << params.log2_tile_width);
    let chain = (strip << log2_width) + u64::from(thread_index & (width - 1));
    let (outer, thread_in_row) =
        params.columns.thread_count.divide(min(chain, params.chain_count - 1));
    let (first_column, layout) = params.columns.get_lanes::<R>(thread_in_row);
    let pitch = params.columns.count;
    let origin = outer * params.length * pitch + first_column;
    let first_step = u64::from(ROWS_PER_THREAD)
        * (u64::from(tile) * u64::from(thread_count >> log2_width)
            + u64::from(thread_index >> log2_width));
    let row_count = min(params.length.saturating_sub(first_step), ROWS_PER_THREAD.into()) as u32;
    let (is_backward, row_count) =
        (params.is_backward != 0, select(chain < params.chain_count, row_count, 0));
    let lowest_row = select(
        is_backward,
        params.length.wrapping_sub(first_step + u64::from(row_count)),
        first_step,
    );
    let get_offset = |row: u64| origin.wrapping_add(row.wrapping_mul(pitch));

    let (mut inclusive, mut merged_count) = (R::Scores::zeroed(), 0);
    while merged_count < row_count {
        let row = lowest_row + u64::from(merged_count);
        let (first, count) =
            (input.wrapping_add(get_offset(row) as usize), row_count - merged_count);
        let rows = Rows { first, layout, pitch, position: row, count: count.into() };
        // SAFETY: the chain and the rows exist.
        merged_count += unsafe { merge_rows::<R>(&side, &mut inclusive, rows) };
    }
    let (table, mut extremes) = (ScoreTable::new(thread_count + width), R::Scores::zeroed());
    // SAFETY: the table has those slots, and barriers separate the accesses to each.
    unsafe {
        table.store(thread_index, inclusive);
        block::barrier();
        let mut distance = width;
        while distance < thread_count {
            let source =
                select(thread_index >= distance, thread_index.wrapping_sub(distance), thread_index);
            inclusive = R::merge(inclusive, table.load(source));
            block::barrier();
            table.store(thread_index, inclusive);
            block::barrier();
            distance *= 2;
        }
        if !side.temporary.is_null() {
            let mut column = thread_index / 32;
            while column < width {
                let chain = (strip << log2_width) + u64::from(column);
                let extreme = table.load(thread_count - width + column);
                let leaf = Leaf { tile, first_tile: 0, extreme, has_row_start: false };
                let tree = Tree::new(&side, &workspace, chain, params.tiles_per_chain);
                let prefix = tree.exchange(leaf, R::merge, R::reduce_in_warp);
                if thread::lane() == 0 {
                    table.store(thread_count + column, prefix);
                }
                column += thread_count / 32;
            }
            block::barrier();
            extremes = table.load(thread_count + (thread_index & (width - 1)));
        }
        if thread_index >= width {
            extremes = R::merge(extremes, table.load(thread_index - width));
        }
    }
    if row_count == 0 {
        return;
    }

    let locate = |lane: u32, row: u64| Winner {
        exists: true,
        offset: get_offset(row).wrapping_add((lane * layout.step).into()),
        index: row,
    };
    let get_row =
        |step: u32| lowest_row + u64::from(select(is_backward, row_count - 1 - step, step));
    // SAFETY: the lanes of the rows exist, and each of their scans has an element.
    unsafe {
        let load_row =
            |step| load_lanes::<R, 1>([input.add(get_offset(get_row(step)) as usize)], layout)[0];
        let mut elements = load_row(0);
        for step in 0..row_count {
            let (row, keys) = (get_row(step), R::encode(&side, elements));
            elements = load_row(min(step + 1, row_count - 1));
            extremes = R::merge(extremes, R::score_lanes(&side, keys, row));
            side.store::<R>(
                &workspace,
                input,
                (get_offset(row), layout),
                (extremes, false),
                locate,
            );
        }
    }
}

/// Slots of one or more vectors in shared memory, by vector and then by slot.
struct ScoreTable {
    vectors: SharedArray<Vector>,
    slot_count: u32,
}

impl ScoreTable {
    #[inline(always)]
    fn new(slot_count: u32) -> Self {
        let start = shared::Address::of(shared::dynamic()).plus(TICKET_BYTES);
        Self { vectors: SharedArray::new(start), slot_count }
    }

    /// # Safety
    ///
    /// As for [`SharedArray::load`].
    #[inline(always)]
    unsafe fn load<S: Pod>(&self, slot: u32) -> S {
        // SAFETY: the caller guarantees the slot.
        join_pieces(|index| unsafe { self.vectors.load(index as u32 * self.slot_count + slot) })
    }

    /// # Safety
    ///
    /// As for [`SharedArray::store`].
    #[inline(always)]
    unsafe fn store<S: Pod>(&self, slot: u32, scores: S) {
        // SAFETY: the caller guarantees the slot.
        for_each_piece(scores, |index, vector| unsafe {
            self.vectors.store(index as u32 * self.slot_count + slot, vector)
        });
    }
}
