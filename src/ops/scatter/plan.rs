//! Validates a scatter, and lays out its cells.

use cuda_minmax_kernels::common::ranking::ScoreKind;
use cuda_minmax_kernels::common::{Columns, Divisor, Workspace};
use cuda_minmax_kernels::scatter::entries::{Stage, select_kernel};
use cuda_minmax_kernels::scatter::params::{ITEMS_PER_THREAD, Params, SecondCells};

use super::OldValues;
use crate::error::{Error, Result};
use crate::ops::dense::{InputView, allocate_zeroed};
use crate::ops::outputs::{OutputSpans, VALUE_NAMES};
use crate::ops::sides::{Results, SideGroup};
use crate::runtime::{Launch, Plan, Target, make_grid};
use crate::{DeviceSpan, Reduction};

pub const INDEX: &str = "the index";

const UPDATE_THREAD_COUNT: u32 = 512;
const FINISH_THREAD_COUNT: u32 = 256;
/// Blocks of `update` that are resident on a multiprocessor.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 2;
/// The slots of a cache that cannot hold every cell, and so has only the popular ones.
const PARTIAL_CACHE_SLOTS: u64 = 2048;
/// A cache's tag has the bits of a cell's index above its slot's, of which there are then at least 11.
const MAX_CELL_COUNT: u64 = 1 << 40;

pub fn plan_scatter(
    target: Target,
    input: DeviceSpan,
    reduction: &Reduction,
    index: DeviceSpan,
    group_count: usize,
    old_values: OldValues,
    outputs: &OutputSpans,
) -> Result<Plan> {
    let view = InputView::new(input, reduction, 1)?;
    let (dtype, [row_count, column_count]) = (view.dtype(), view.get_matrix_shape());
    let (element_count, group_count) = (view.count_elements(), group_count as u64);
    if ![row_count, element_count].contains(&(index.len as u64)) {
        return Err(Error::IndexLengthMismatch {
            found: index.len,
            position_count: row_count,
            element_count,
        });
    }
    let is_index_per_element = index.len as u64 == element_count;
    let index = index.to_index_input(INDEX, index.len)?;
    let includes_old_values = old_values == OldValues::Include;
    for side in outputs.iter_sides() {
        if includes_old_values && outputs.values[side].is_none() {
            return Err(Error::NoOldValues { what: VALUE_NAMES[side] });
        }
    }
    let cell_count = group_count.saturating_mul(column_count);
    let results = Results {
        dtype,
        nan: reduction.nan,
        count: cell_count,
        axis_length: row_count,
        position_count: row_count,
    };
    let groups = SideGroup::list(target, outputs, results)?;
    let mut plan = Plan { reports_errors: true, ..Plan::default() };
    if element_count == 0 && cell_count == 0 {
        return Ok(plan);
    }
    if cell_count > MAX_CELL_COUNT {
        return Err(Error::GridOverflow {
            shape: vec![group_count as usize, column_count as usize],
        });
    }
    let input = view.make_matrix(&mut plan)?;

    let update_threads = target.limit_threads(UPDATE_THREAD_COUNT);
    let [dealt_rows, dealt_columns] =
        if column_count == 1 { [1, row_count.max(1)] } else { [row_count, column_count] };
    let columns = Columns::new(dealt_columns, ITEMS_PER_THREAD as u32, false);
    let thread_count = dealt_rows * columns.thread_count.value;
    let [tile_count, ..] = make_grid(thread_count.div_ceil(update_threads.into()), view.shape())?;
    let resident_blocks = target.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    for mut group in groups {
        let kind = group.kind;
        let second_cells = match kind {
            ScoreKind::WideIndex => SecondCells::Ranks,
            ScoreKind::Value if !includes_old_values => SecondCells::ZeroFlags,
            _ => SecondCells::None,
        };
        let cell_bytes = u64::from(kind.count_score_bytes(dtype).min(8));
        // An element with a bad index reads the first cell.
        let bytes =
            cell_bytes * (cell_count << u32::from(second_cells != SecondCells::None)).max(1);
        // The mailbox is zero already, which saves a launch.
        if group.count_sides() == 1 && bytes <= 8 * Workspace::MAILBOX_CELLS {
            plan.uses_mailbox = true;
        } else {
            group.allocate_temporaries(bytes, |bytes| {
                allocate_zeroed(&mut plan, bytes, view.shape())
            })?;
        }

        let block_count = target.limit_blocks(
            tile_count.min(resident_blocks.div_ceil(group.count_sides() as u32)).into(),
        );
        let (slot_bytes, all_slots) = (cell_bytes + 4, cell_count.next_power_of_two());
        let fits =
            all_slots * slot_bytes <= u64::from(target.shared_bytes / BLOCKS_PER_MULTIPROCESSOR);
        let slot_count = if fits { all_slots } else { PARTIAL_CACHE_SLOTS };
        let mut params = Params {
            sides: group.sides,
            input,
            columns,
            thread_count,
            tile_count,
            column_count: Divisor::new(column_count),
            index,
            is_index_per_element: is_index_per_element.into(),
            includes_old_values: includes_old_values.into(),
            group_count,
            cell_count,
            second_cells,
            updates_ranks: 0,
            log2_slot_count: slot_count.ilog2(),
        };
        if element_count != 0 {
            let (kernel, grid) = (
                select_kernel(Stage::Update, kind, dtype),
                group.make_grid(block_count.into(), view.shape())?,
            );
            for updates_ranks in 0..=u32::from(second_cells == SecondCells::Ranks) {
                params.updates_ranks = updates_ranks;
                let shared_bytes = (slot_count * slot_bytes) as u32;
                plan.launches.push(Launch::new(
                    kernel,
                    grid,
                    [update_threads, 1, 1],
                    shared_bytes,
                    params,
                ));
            }
        }
        if cell_count != 0 {
            let thread_count = target.limit_threads(FINISH_THREAD_COUNT);
            let grid = group.make_grid(
                cell_count.div_ceil(u64::from(thread_count) * ITEMS_PER_THREAD as u64),
                view.shape(),
            )?;
            let kernel = select_kernel(Stage::Finish, kind, dtype);
            plan.launches.push(Launch::new(kernel, grid, [thread_count, 1, 1], 0, params));
        }
    }
    Ok(plan)
}
