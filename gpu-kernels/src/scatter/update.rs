//! Merges each element's score into its cell.
//!
//! ```text
//! for each element, in a grid-stride loop:
//!     read its cell, from the block's cache if it has a slot there
//!     if any lane would raise its cell: combine runs of lanes with one cell, then issue the atomics
//! merge the cache into the cells
//! ```

use cuda_minmax::warp::{self, Runs};
use cuda_minmax::{global, select, thread, unroll};

use super::cache::Cache;
use super::params::{ITEMS_PER_THREAD, Params, SecondCells};
use super::{HasCell, get_cells};
use crate::common::lanes::pack_lane;
use crate::common::order::Vector;
use crate::common::ranking::{Ranking, ScoreKind};
use crate::common::score::Score;
use crate::common::side::Side;
use crate::common::threads::list_block_items;
use crate::common::{BadData, PreviousKernelDone, Workspace};

/// With more runs than this, combining a warp's lanes saves too few atomics.
const MAX_RUNS_TO_COMBINE: u32 = 24;

/// The index of a cell, and what an element offers it.
type Update<R> = (u64, <<R as Ranking>::Score as HasCell>::Cell);

/// # Safety
///
/// `params` describes valid device memory with at least one element and one cell. The launch has shared
/// memory for the cache, and its plan reports errors.
#[inline(always)]
pub unsafe fn update<R: Ranking<Score: HasCell>>(params: Params, workspace: Workspace) {
    let (side, block_index) = params.sides.select();
    let cells = get_cells::<<R::Score as HasCell>::Cell>(&side, &workspace);
    // SAFETY: the caller guarantees the shared memory.
    let cache = unsafe { Cache::new(params.log2_slot_count) };
    PreviousKernelDone::wait().launch_dependents();
    let mut tile = block_index;
    // SAFETY: each update names a cell that exists. Only atomics access cells, and a stale value of one
    // is a lower bound.
    unsafe {
        while tile < params.tile_count {
            let updates = load_updates::<R>(&params, &side, &workspace, tile);
            let slots = cache.claim_each(unroll::map(updates, |(index, _)| index));
            let held: [_; ITEMS_PER_THREAD] = unroll::from_fn(
                #[inline(always)]
                |item| match slots[item] {
                    (slot, true) => slot.load_relaxed(),
                    _ => global::load_stale(cells.add(updates[item].0 as usize)),
                },
            );
            unroll::for_each::<ITEMS_PER_THREAD>(
                #[inline(always)]
                |item| {
                    let (index, mut offer) = updates[item];
                    if warp::ballot(offer > held[item]) == 0 {
                        return;
                    }
                    let runs = Runs::of_equal_keys(index);
                    if runs.heads().count_ones() <= MAX_RUNS_TO_COMBINE {
                        offer = offer.reduce_in(runs).keep_if(runs.is_head());
                    }
                    match slots[item] {
                        _ if offer <= held[item] => {}
                        (slot, true) => slot.store_max(offer),
                        _ => global::store_max(cells.add(index as usize), offer),
                    }
                },
            );
            tile += thread::grid_shape()[0] >> params.sides.log2_count;
        }
        cache.drain(|index, offer| global::store_max(cells.add(index as usize), offer));
    }
}

/// This thread's updates in `tile`. An element with a bad index offers zero to cell 0.
///
/// # Safety
///
/// The kernel's requirements hold.
#[inline(always)]
unsafe fn load_updates<R: Ranking<Score: HasCell>>(
    params: &Params,
    side: &Side,
    workspace: &Workspace,
    tile: u32,
) -> [Update<R>; ITEMS_PER_THREAD] {
    let (input, column_count) =
        (params.input.resolve::<R::Element>(workspace), params.column_count.value);
    // Threads and lanes past the end repeat the last, which changes no cell.
    let [(thread, _)] = list_block_items(tile, params.thread_count);
    let (row, thread_in_row) = params.columns.thread_count.divide(thread);
    let (first_column, layout) =
        params.columns.get_spread_lanes(thread_in_row, ITEMS_PER_THREAD as u32);
    let lane_offsets: [u32; ITEMS_PER_THREAD] =
        unroll::from_fn(|lane| layout.get_offset(lane as u32));
    let (first_offset, is_per_element) =
        (row * column_count + first_column, params.is_index_per_element != 0);
    let first_position = select(is_per_element, first_offset, row);
    let index_positions = unroll::map(lane_offsets, |offset| {
        first_position + u64::from(select(is_per_element, offset, 0))
    });
    // SAFETY: the lanes are in the input, and the index has an element for each of them or their row.
    let (elements, groups) = unsafe {
        let first = input.add(first_offset as usize);
        let elements =
            unroll::map(lane_offsets, |offset| global::load_streaming(first.add(offset as usize)));
        (elements, params.index.load_each(index_positions))
    };
    let mut bad_element = None;
    let updates = unroll::from_fn(
        #[inline(always)]
        |item| {
            let is_valid = groups[item] < params.group_count;
            bad_element =
                if is_valid { bad_element } else { Some((index_positions[item], groups[item])) };
            let column = first_column + u64::from(lane_offsets[item]);
            let (row, column) = select(column_count == 1, (column, 0), (row, column));
            let index =
                select(is_valid, groups[item].wrapping_mul(column_count).wrapping_add(column), 0);
            let mut vector = Vector::default();
            pack_lane::<R::Element>(&mut vector, 0, elements[item].into());
            let score: u128 = R::score_lane(side, R::encode(side, vector), 0, row).into();
            let (is_second, offer) = match R::KIND {
                ScoreKind::Value if params.second_cells == SecondCells::ZeroFlags && score == 0 => {
                    (true, 1)
                }
                ScoreKind::WideIndex if params.updates_ranks == 0 => (false, score >> 64),
                ScoreKind::WideIndex => {
                    // SAFETY: the cell exists, and the previous launch completed it.
                    let key = unsafe {
                        global::load(get_cells::<u64>(side, workspace).add(index as usize))
                    };
                    (true, score.keep_if((score >> 64) as u64 == key))
                }
                _ => (false, score),
            };
            let offer = <R::Score as HasCell>::Cell::from_low_bits(offer);
            (index + select(is_second, params.cell_count, 0), offer.keep_if(is_valid))
        },
    );
    if let Some((position, group)) = bad_element {
        // SAFETY: the plan reports errors.
        unsafe { params.index.report(workspace, BadData::ScatterIndex, position, group) };
    }
    updates
}
