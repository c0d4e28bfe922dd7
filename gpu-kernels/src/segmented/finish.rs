//! Joins each partition's head with the tails before it. A warp takes a *group* of 32 consecutive
//! partitions for one thread of a row, or all partitions for several.

use bytemuck::Zeroable;
use cuda_minmax::warp::{self, Runs};
use cuda_minmax::{global, min, select, shuffle, thread, unroll};

use super::merge_path::load_segment;
use super::params::{GroupTails, Params};
use super::results::{Part, Results};
use crate::common::ranking::Ranking;
use crate::common::score::{Score, load_vectors, store_vectors};
use crate::common::threads::{get_thread_count, get_thread_index};
use crate::common::{PreviousKernelDone, Workspace};

/// A thread has `BATCH_LENGTH` partial results in flight.
///
/// # Safety
///
/// `params` describes valid device memory, on which `flat` or `wide` was launched just before.
#[inline(always)]
pub unsafe fn finish<R: Ranking, const BATCH_LENGTH: usize>(params: Params, workspace: Workspace) {
    let (side, block_index) = params.sides.select();
    let (log2_length, partition_count) = (params.log2_group_length, params.partition_count);
    let global_index =
        u64::from(block_index) * u64::from(get_thread_count()) + u64::from(get_thread_index());
    let (group, thread_in_row) = params.columns.thread_count.divide(global_index >> log2_length);
    let (first, lane) = (group << log2_length, thread::lane() & ((1 << log2_length) - 1));
    let results = Results::new::<R>(&params, &side, &workspace, thread_in_row);
    PreviousKernelDone::wait().launch_dependents();
    let index = first + u64::from(lane);
    let clamped = min(index, partition_count - 1);
    // SAFETY: each partition is clamped to those that exist, and each offset is one of theirs. A head
    // that was not stored is loaded and not used.
    unsafe {
        let load_partial = |part, index| load_vectors(results.get_partial::<R>(part, index));
        let [offset_index, offset_end] = unroll::map([index, index + 1], |index| {
            let first_offsets = params.first_offsets.resolve::<u64>(&workspace);
            let loaded = global::load(first_offsets.add(min(index, partition_count - 1) as usize));
            select(index < partition_count, loaded, params.offset_count)
        });
        let (head, tail) = (load_partial(Part::Head, clamped), load_partial(Part::Tail, clamped));
        if params.group_tails == GroupTails::Stored {
            let group_tail = R::reduce_in_warp(tail);
            if lane == 0 && first < partition_count {
                store_vectors(results.get_partial::<R>(Part::GroupTail, group), group_tail);
            }
            return;
        }
        let has_offset = offset_index < offset_end;
        let lanes_with_offset = warp::ballot(has_offset);
        if lanes_with_offset == 0 {
            return;
        }
        let rows = load_segment(&params, min(offset_index, params.offset_count - 1));

        // Only a group's first segment can have begun before it.
        let start_position = (min(rows.start, params.row_count) + offset_index).saturating_sub(1);
        let start = params.partition_length.divide(shuffle::from_lane(start_position, 0)).0;
        let (mut part, mut earlier, mut end) =
            (Part::Tail, start + u64::from(lane), select(log2_length == 5, first, 0));
        let mut carry = R::Scores::zeroed();
        if params.group_tails == GroupTails::Loaded {
            if earlier < first {
                carry = load_partial(Part::Tail, earlier);
            }
            (part, earlier, end) = (Part::GroupTail, start.div_ceil(32) + u64::from(lane), group);
        }
        while earlier < end {
            let tails: [_; BATCH_LENGTH] = unroll::from_fn(|item| {
                load_partial(part, min(earlier + 32 * item as u64, end - 1))
            });
            unroll::for_each::<BATCH_LENGTH>(|item| carry = R::merge(carry, tails[item]));
            earlier += 32 * BATCH_LENGTH as u64;
        }
        let (carry, runs) = (R::reduce_in_warp(carry), Runs::from_heads(has_offset || lane == 0));
        let is_first_run = lanes_with_offset & ((1 << lane) - 1) == 0;
        let prefix = R::from_fn(
            #[inline(always)]
            |column| {
                let within_warp = shuffle::up(R::get_lane(tail, column).scan_in(runs), 1);
                within_warp.keep_if(lane != 0).max(R::get_lane(carry, column).keep_if(is_first_run))
            },
        );
        if has_offset && offset_index != 0 {
            results.store_segment::<R>(offset_index - 1, R::merge(head, prefix), rows.is_empty());
        }
    }
}
