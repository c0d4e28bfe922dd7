//! Validates a segmented reduction, and chooses its partitions.

use cuda_minmax_kernels::common::order::repeat_bits;
use cuda_minmax_kernels::common::vector::count_vector_lanes;
use cuda_minmax_kernels::common::{Columns, Divisor};
use cuda_minmax_kernels::segmented::entries::{Stage, select_kernel};
use cuda_minmax_kernels::segmented::params::*;

use crate::error::{Error, Result};
use crate::ops::dense::InputView;
use crate::ops::outputs::OutputSpans;
use crate::ops::sides::{Results, SideGroup};
use crate::runtime::{Launch, Plan, Target};
use crate::{AnyScalar, DeviceSpan, Reduction};

pub const OFFSETS: &str = "the offsets";

const THREAD_COUNT: u32 = 128;
/// Threads for each multiprocessor: a few times those that are resident, which evens out their costs.
/// More would spend too long on searching, and leave `finish` too many partial results.
const THREADS_PER_MULTIPROCESSOR: u64 = 2048;
/// Rows and offsets in a partition of `wide`, at least.
const MIN_WIDE_PARTITION_LENGTH: u64 = 16;
/// Up to here, one warp reads all tails in about the time of a few launches.
const MAX_UNGROUPED_PARTITIONS: u64 = 10_000;

pub fn plan_segments(
    target: Target,
    input: DeviceSpan,
    reduction: &Reduction,
    offsets: DeviceSpan,
    fill: Option<AnyScalar>,
    outputs: &OutputSpans,
) -> Result<Plan> {
    let view = InputView::new(input, reduction, 1)?;
    let (dtype, [row_count, column_count]) = (view.dtype(), view.get_matrix_shape());
    let offset_count = offsets.len as u64;
    let offsets = offsets.to_index_input(OFFSETS, offsets.len.max(1))?;
    if let Some(AnyScalar { dtype: found, .. }) = fill.filter(|fill| fill.dtype != dtype) {
        return Err(Error::DTypeMismatch { what: "the fill value", expected: dtype, found });
    }
    let count = (offset_count - 1).saturating_mul(column_count);
    let results = Results {
        dtype,
        nan: reduction.nan,
        count,
        axis_length: row_count,
        position_count: row_count,
    };
    let groups = SideGroup::list(target, outputs, results)?;
    let mut plan = Plan { reports_errors: true, ..Plan::default() };
    if column_count == 0 {
        return Ok(plan);
    }
    // With no segment there is no output to bound the columns, and one offset to check.
    let column_count = if row_count == 0 && count == 0 { 1 } else { column_count };
    let input = view.make_matrix(&mut plan)?;

    let thread_count = target.limit_threads(THREAD_COUNT);
    let thread_budget = match target.tuning.blocks {
        Some(blocks) => u64::from(blocks) * u64::from(thread_count),
        None => THREADS_PER_MULTIPROCESSOR * u64::from(target.multiprocessors),
    };
    let total_length = row_count.saturating_add(offset_count);
    if total_length > isize::MAX as u64 {
        return Err(Error::ShapeOverflow { shape: view.shape().into() });
    }
    for mut group in groups {
        let kind = group.kind;
        let columns = Columns::new(
            column_count,
            kind.count_lanes(dtype.size()),
            group.is_aligned_with(input),
        );
        let (stage, partition_length, threads_per_partition, shared_bytes) = if column_count == 1 {
            let vector_length = count_vector_lanes(dtype.size()) as u32;
            let thread_length = count_flat_vectors(kind, dtype.size()) * vector_length;
            // A partition's first chunk starts up to a vector before it.
            let (chunk_length, slack) = (32 * u64::from(thread_length), u64::from(vector_length));
            let length = (total_length.div_ceil(thread_budget / 32) + slack)
                .next_multiple_of(chunk_length)
                - slack;
            let warp_bytes = count_warp_shared_bytes(thread_length, kind.count_score_bytes(dtype));
            (Stage::Flat, length, 32, thread_count / 32 * warp_bytes)
        } else {
            let threads_per_row = columns.thread_count.value;
            let length = total_length.div_ceil((thread_budget / threads_per_row).max(1));
            (Stage::Wide, length.max(MIN_WIDE_PARTITION_LENGTH), threads_per_row, 0)
        };
        let partition_count = total_length.div_ceil(partition_length);
        let make_grid =
            |threads: u64| group.make_grid(threads.div_ceil(thread_count.into()), view.shape());
        let grid = make_grid(partition_count.saturating_mul(threads_per_partition))?;
        let group_length = partition_count.next_power_of_two().min(32);
        let finish_threads = partition_count
            .next_multiple_of(group_length)
            .saturating_mul(columns.thread_count.value);
        let finish_grid = make_grid(finish_threads)?;

        let partial_bytes = u64::from(kind.count_lane_score_bytes(dtype));
        let bytes =
            count_partial_results(partition_count) * columns.thread_count.value * partial_bytes;
        group.allocate_temporaries(bytes, |bytes| Ok(plan.allocate(bytes)))?;
        if let Some(fill) = fill {
            group.iter_sides().for_each(|side| side.fill = repeat_bits(dtype, fill.bits));
        }
        let mut params = Params {
            sides: group.sides,
            input,
            row_count,
            columns,
            offsets,
            offset_count,
            partition_length: Divisor::new(partition_length),
            partition_count,
            log2_group_length: group_length.ilog2(),
            group_tails: GroupTails::Unused,
            first_offsets: plan.allocate(8 * partition_count),
        };
        let mut launch = |stage, grid, shared_bytes, params: Params| {
            let kernel = select_kernel(stage, kind, dtype);
            plan.launches.push(Launch::new(
                kernel,
                grid,
                [thread_count, 1, 1],
                shared_bytes,
                params,
            ));
        };
        launch(stage, grid, shared_bytes, params);
        if partition_count
            > if target.forced_strategy.is_some() { 32 } else { MAX_UNGROUPED_PARTITIONS }
        {
            params.group_tails = GroupTails::Stored;
            launch(Stage::Finish, finish_grid, 0, params);
            params.group_tails = GroupTails::Loaded;
        }
        launch(Stage::Finish, finish_grid, 0, params);
    }
    Ok(plan)
}
