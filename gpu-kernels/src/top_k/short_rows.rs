//! Rows that fit in the registers of a tile of lanes.

use bytemuck::Zeroable;
use cuda_minmax::warp::Lanes;
use cuda_minmax::{add_max, max, select, thread, unroll};

use super::params::ShortRowsParams;
use super::row::Row;
use crate::common::order::Width;
use crate::common::threads::{get_thread_count, get_thread_index, reduce_max_in_tile};
use crate::common::{PreviousKernelDone, Workspace};

/// The kernel, for `VECTORS` vectors, which are `ITEMS` elements, in each lane.
///
/// # Safety
///
/// The launch is as [`ShortRowsParams`] describes, with at least one tile for each row.
#[inline(always)]
pub unsafe fn select_in_short_rows<T: Width, const VECTORS: usize, const ITEMS: usize>(
    params: ShortRowsParams,
    workspace: Workspace,
) {
    const { assert!(VECTORS * T::LANES as usize == ITEMS) };
    let ShortRowsParams { ref problem, log2_tile_width } = params;
    let rows_per_block = get_thread_count() >> log2_tile_width;
    let number = u64::from(thread::block_position()[0]) * u64::from(rows_per_block)
        + u64::from(get_thread_index() >> log2_tile_width);
    let tile_lane = get_thread_index() & ((1 << log2_tile_width) - 1);
    let get_vector = |slot: usize| ((slot as u32) << log2_tile_width) + tile_lane;
    PreviousKernelDone::wait().launch_dependents();

    // SAFETY: a tile past the last row repeats that row, so that its warp stays converged.
    let row =
        unsafe { Row::<T>::new(problem, &workspace, number.min(problem.row_count - 1), false) };
    let (segment, length) = (row.get_segment(0, u32::MAX), row.length as u32);
    // SAFETY: the segment lies in the row.
    let loaded: [_; VECTORS] = unsafe { segment.load(unroll::from_fn(get_vector), T::LANES) };
    let vectors = unroll::map(
        loaded,
        #[inline(always)]
        |vector| segment.encode(vector),
    );

    let lanes = T::LANES as usize;
    let positions: [_; ITEMS] =
        unroll::from_fn(|item| get_vector(item / lanes) * T::LANES + (item % lanes) as u32);
    let mut keys: [_; ITEMS] = unroll::from_fn(
        #[inline(always)]
        |item| T::extract_key(vectors[item / lanes], (item % lanes) as u32),
    );
    if length < (ITEMS as u32) << log2_tile_width {
        // The least key at a position past the end ranks after every element.
        keys = unroll::from_fn(|item| {
            select(positions[item] < length, keys[item], Zeroable::zeroed())
        });
    }

    // The constant width gives whole warps a copy of the loop with no branch on the width.
    let position = if log2_tile_width == 5 {
        find_position_of_rank::<T, ITEMS>(5, keys, positions, problem.k, tile_lane)
    } else {
        find_position_of_rank::<T, ITEMS>(
            log2_tile_width.min(4),
            keys,
            positions,
            problem.k,
            tile_lane,
        )
    };
    if tile_lane < problem.k && number < problem.row_count {
        // SAFETY: each rank has one lane, and ranks below the row's length select its elements.
        unsafe { row.store_result(tile_lane, position.into()) };
    }
}

/// The position of the tile's element of rank `own_rank`, if that is below `k`.
///
/// A key and its position share one 32-bit word, which makes a rank one fused add-max for each
/// element and one reduction. Keys of 32 or 64 bits fit only as offsets within a window.
///
/// ```text
/// loop:
///     window = the keys just below the greatest that remains
///     word = (offset of the key in the window, reversed position), or 0 outside the window
///     while some word is below the previous winner:
///         winner = previous + max(word - previous)    // what was taken wraps around to the bottom
///     remove what was taken
/// ```
#[inline(always)]
fn find_position_of_rank<T: Width, const ITEMS: usize>(
    log2_tile_width: u32,
    mut keys: [T::Key; ITEMS],
    positions: [u32; ITEMS],
    k: u32,
    own_rank: u32,
) -> u32 {
    let position_bits = ITEMS.ilog2() + log2_tile_width;
    let (position_count, has_one_window) = (1 << position_bits, T::BITS <= 16);
    let (scale, window_length) = if has_one_window {
        (1 << 16, 0)
    } else {
        (position_count, (u32::MAX >> position_bits) - 1)
    };
    // A tag is non-zero until its element is removed.
    let mut tags = unroll::map(positions, |position| position_count - position);
    let (mut rank, mut result) = (0, 0u32);
    loop {
        let mut window_start = T::from_low_bits(0).to_key();
        if !has_one_window {
            let mut greatest = keys[0];
            unroll::for_each::<ITEMS>(|item| greatest = max(greatest, keys[item]));
            let greatest = T::from_low_bits(reduce_max_in_tile(greatest, log2_tile_width).into());
            window_start =
                T::from_low_bits(Into::<u64>::into(greatest).saturating_sub(window_length.into()))
                    .to_key();
        }
        let words: [u32; ITEMS] = unroll::from_fn(
            #[inline(always)]
            |item| {
                let offset = (keys[item].into() as u32).wrapping_sub(window_start.into() as u32);
                select(
                    keys[item] >= window_start,
                    offset.wrapping_mul(scale).wrapping_add(tags[item]),
                    0,
                )
            },
        );
        let mut previous = 0u32;
        loop {
            let mut distance = words[0].wrapping_sub(previous);
            unroll::for_each::<ITEMS>(|item| {
                if item > 0 {
                    distance = add_max(words[item], previous.wrapping_neg(), distance);
                }
            });
            let winner = previous.wrapping_add(reduce_max_in_tile(distance, log2_tile_width));
            // SAFETY: the warp is full and converged.
            if !has_one_window && !unsafe { Lanes::from_mask(u32::MAX) }.all(winner != 0) {
                break;
            }
            result = select(rank == own_rank, winner, result);
            (previous, rank) = (winner, rank + 1);
            if rank == k {
                return result.wrapping_neg() & (position_count - 1);
            }
        }
        unroll::for_each::<ITEMS>(
            #[inline(always)]
            |item| {
                let is_taken = words[item] >= previous;
                keys[item] = select(is_taken, Zeroable::zeroed(), keys[item]);
                tags[item] = select(is_taken, 0, tags[item]);
            },
        );
    }
}
