//! Segments of single elements. A warp takes a partition in chunks, in which each thread has
//! consecutive elements.
//!
//! ```text
//! a chunk with no offset:  reduce it into the carry
//! any other:               flag the element at each offset
//!                          scan the elements into a table, starting again at each flag
//!                          give each offset a thread, which looks up the element before it
//! ```

use bytemuck::Zeroable;
use cuda_minmax::{clamp, min, select, shuffle, thread, warp};

use super::chunk::Chunk;
use super::merge_path::{Partition, load_segment};
use super::params::Params;
use super::results::Results;
use super::table::Table;
use crate::common::lanes::LaneLayout;
use crate::common::order::Width;
use crate::common::ranking::Ranking;
use crate::common::score::Score;
use crate::common::threads::{get_thread_count, get_thread_index};
use crate::common::{PreviousKernelDone, Workspace};

/// # Safety
///
/// `params` describes valid device memory with one column. The launch has `count_warp_shared_bytes`
/// for each warp.
#[inline(always)]
pub unsafe fn reduce_flat<R: Ranking, const VECTORS: usize>(params: Params, workspace: Workspace) {
    let (side, block_index) = params.sides.select();
    let (warp_index, lane) = (get_thread_index() / 32, thread::lane());
    let index = u64::from(block_index) * u64::from(get_thread_count() / 32) + u64::from(warp_index);
    PreviousKernelDone::wait().launch_dependents();
    if index >= params.partition_count {
        return;
    }
    let count_true = |condition| warp::ballot(condition).count_ones();
    // SAFETY: the caller guarantees the offsets.
    let partition = unsafe { Partition::find::<5>(&params, index, lane + 1, count_true) };
    let results = Results {
        params: &params,
        side: &side,
        workspace: &workspace,
        thread_in_row: 0,
        first_column: 0,
        layout: LaneLayout::SCALAR,
    };
    let to_lane_0 = |score: R::Score| R::from_fn(|lane| score.keep_if(lane == 0));
    let input = params.input.resolve::<R::Element>(&workspace).cast_const();
    let (table, chunk_length) =
        (Table::<R, VECTORS>::new(warp_index), 32 * Chunk::<R, VECTORS>::ELEMENTS);

    // Chunks start at aligned addresses, so the first may start before the input.
    let mut skipped = (input.addr() / size_of::<R::Element>() + partition.rows.start as usize)
        as u32
        % R::Element::LANES;
    let mut start = partition.rows.start as i64 - i64::from(skipped);
    // The next offset's index, and a lower bound on its value.
    let (mut next_index, mut next_offset) = (partition.offsets.start, 0);
    let mut carry = R::Score::zeroed();
    loop {
        let remaining = (partition.rows.end as i64 - start) as u64;
        let is_last = remaining <= chunk_length.into();
        let own = skipped..min(remaining, chunk_length.into()) as u32;
        let end = (start + i64::from(own.end)) as u64;
        // SAFETY: the caller guarantees the input.
        let chunk = unsafe { Chunk::<R, VECTORS>::load(&side, input, params.row_count, start) };
        if next_offset > end && !is_last {
            carry = carry.max(chunk.reduce(&side).reduce_in_warp());
        } else {
            // The low word of a valid offset in the chunk decides. A bad one is only kept in range.
            let localize = |offset: u32| {
                let position = offset.wrapping_sub(start as u32).cast_signed();
                clamp(position, own.start.cast_signed(), own.end.cast_signed()).cast_unsigned()
            };
            let (mut batch_start, limit) = (next_index, select(is_last, u64::MAX, end));
            // SAFETY: each index is one of the partition's offsets, and the table is this warp's.
            unsafe {
                table.clear_flags(own.start);
                next_offset = u64::MAX;
                while next_index < partition.offsets.end {
                    let available = min(partition.offsets.end - next_index, 32) as u32;
                    let own_index = next_index + u64::from(min(lane, available - 1));
                    let rows = load_segment(&params, own_index);
                    results.check_segment(own_index, &rows);
                    let count = min(warp::ballot(rows.end <= limit).trailing_ones(), available);
                    let position = localize(rows.end as u32);
                    if (lane < count)
                        & !rows.is_empty()
                        & (own.start < position)
                        & (position < own.end)
                    {
                        table.add_flag(position);
                    }
                    next_index += u64::from(count);
                    if count < available {
                        next_offset = shuffle::from_lane(rows.end, count);
                        break;
                    }
                }
                params
                    .offsets
                    .prefetch(min(next_index + u64::from(32 + 8 * lane), params.offset_count - 1));
                table.scan(&side, &chunk);

                // The carry belongs to the chunk's first segment, which has an earlier element if it is
                // not also the partition's first.
                let (mut segment_start, mut is_first) = (own.start, lane == 0);
                while batch_start < next_index {
                    let count = min(next_index - batch_start, 32) as u32;
                    let own_index = batch_start + u64::from(min(lane, count - 1));
                    let position = localize(params.offsets.load_low_word(own_index));
                    let positions =
                        select(lane == 0, segment_start, shuffle::up(position, 1))..position;
                    let is_empty = positions.is_empty() & !is_first;
                    let scores = to_lane_0(table.look_up(positions).max(carry.keep_if(is_first)));
                    if lane < count {
                        results.end_segment::<R>((index, &partition), own_index, scores, is_empty);
                    }
                    (segment_start, is_first) = (shuffle::from_lane(position, 31), false);
                    (batch_start, carry) = (batch_start + 32, R::Score::zeroed());
                }
                carry = carry.max(table.look_up(segment_start..own.end));
            }
        }
        if is_last {
            break;
        }
        (start, skipped) = (start + i64::from(chunk_length), 0);
    }
    if lane == 0 {
        // SAFETY: the partition exists.
        unsafe { results.store_tail::<R>(index, &partition, to_lane_0(carry)) };
    }
}
