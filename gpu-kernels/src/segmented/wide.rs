//! Segments of rows with several columns. A thread walks down its lanes through one partition.

use bytemuck::Zeroable;
use cuda_minmax::{global, min, select, unroll};

use super::merge_path::{Partition, load_segment};
use super::params::Params;
use super::results::Results;
use crate::common::merge_rows::{Rows, merge_rows};
use crate::common::ranking::Ranking;
use crate::common::threads::{get_thread_count, get_thread_index};
use crate::common::{PreviousKernelDone, Workspace};

/// How many rows ahead a thread prefetches, after a batch of fewer.
const PREFETCH_DISTANCE: u32 = 4;

/// # Safety
///
/// `params` describes valid device memory.
#[inline(always)]
pub unsafe fn reduce_wide<R: Ranking>(params: Params, workspace: Workspace) {
    let (side, block_index) = params.sides.select();
    let global_index =
        u64::from(block_index) * u64::from(get_thread_count()) + u64::from(get_thread_index());
    let (index, thread_in_row) = params.columns.thread_count.divide(global_index);
    PreviousKernelDone::wait().launch_dependents();
    if index >= params.partition_count {
        return;
    }
    let results = Results::new::<R>(&params, &side, &workspace, thread_in_row);
    let Results { first_column, layout, .. } = results;
    let input = params.input.resolve::<R::Element>(&workspace).cast_const();
    let get_address =
        |row: u64| input.wrapping_add((row * params.columns.count + first_column) as usize);

    // SAFETY: the caller guarantees the arrays. Each row and offset is one of the partition's.
    unsafe {
        let partition = Partition::find::<1>(&params, index, 1, u32::from);
        let (mut row, mut offset_index) = (partition.rows.start, partition.offsets.start);
        let mut segment = load_segment(&params, min(offset_index, params.offset_count - 1));
        let mut scores = R::Scores::zeroed();
        // One loop for rows and segments keeps threads with different segments in step.
        loop {
            let has_offset = offset_index < partition.offsets.end;
            let end = min(select(has_offset, segment.end, u64::MAX), partition.rows.end);
            let [next_offset] =
                params.offsets.load_each([min(offset_index + 1, params.offset_count - 1)]);
            if row < end {
                let pitch = params.columns.count;
                let rows = Rows {
                    first: get_address(row),
                    layout,
                    pitch,
                    position: row,
                    count: end - row,
                };
                let count = merge_rows::<R>(&side, &mut scores, rows);
                row += u64::from(count);
                if count < PREFETCH_DISTANCE {
                    // Short batches would otherwise leave few bytes in flight.
                    unroll::for_each::<2>(|index| {
                        let ahead = row + u64::from(PREFETCH_DISTANCE) + index as u64;
                        global::prefetch(get_address(min(ahead, partition.rows.end - 1)));
                    });
                }
            }
            if row >= end {
                if !has_offset {
                    break;
                }
                results.check_segment(offset_index, &segment);
                results.end_segment::<R>(
                    (index, &partition),
                    offset_index,
                    scores,
                    segment.is_empty(),
                );
                (segment, scores) = (segment.end..next_offset, R::Scores::zeroed());
                offset_index += 1;
            }
        }
        results.store_tail::<R>(index, &partition, scores);
    }
}
