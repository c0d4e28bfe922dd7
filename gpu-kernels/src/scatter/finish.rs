//! Turns cells into values and indices.

use bytemuck::Zeroable;
use cuda_minmax::{global, unroll};

use super::params::{Params, SecondCells};
use super::{HasCell, get_cells};
use crate::common::lanes::{LaneLayout, pack_lane, unpack_lane};
use crate::common::order::Vector;
use crate::common::ranking::{Ranking, ScoreKind};
use crate::common::score::Score;
use crate::common::side::Winner;
use crate::common::threads::list_block_items;
use crate::common::{PreviousKernelDone, Workspace};

/// # Safety
///
/// `params` describes valid device memory with at least one cell, and `update` has filled the cells.
#[inline(always)]
pub unsafe fn finish<R: Ranking<Score: HasCell>>(params: Params, workspace: Workspace) {
    const ITEMS: usize = super::params::ITEMS_PER_THREAD;
    let (side, block_index) = params.sides.select();
    let cells = get_cells::<<R::Score as HasCell>::Cell>(&side, &workspace);
    let (input, values) = (
        params.input.resolve::<R::Element>(&workspace),
        side.values.resolve::<R::Element>(&workspace),
    );
    let items = list_block_items::<ITEMS>(block_index, params.cell_count);
    PreviousKernelDone::wait().launch_dependents();
    // SAFETY: each item is a cell and an element of the outputs, which only its own thread accesses. A
    // score's position is a row of the input.
    unsafe {
        let take_cells = |first: u64| {
            let taken = unroll::map(items, |(index, is_own)| {
                if is_own { global::load(cells.add((first + index) as usize)).into() } else { 0u64 }
            });
            unroll::for_each::<ITEMS>(|item| {
                if side.temporary.is_null() && taken[item] != 0 {
                    global::store(cells.add((first + items[item].0) as usize), Zeroable::zeroed());
                }
            });
            taken
        };
        let second_cells = if params.second_cells == SecondCells::None {
            [0; ITEMS]
        } else {
            take_cells(params.cell_count)
        };
        let first_cells = take_cells(0);
        let old_scores = unroll::map(items, |(index, is_own)| {
            if params.includes_old_values == 0 || !is_own {
                return R::Score::zeroed();
            }
            let mut vector = Vector::default();
            pack_lane::<R::Element>(
                &mut vector,
                0,
                global::load(values.add(index as usize)).into(),
            );
            // Rank 0 loses every tie.
            R::make_score(unpack_lane::<R::Element>(R::encode(&side, vector), 0), 0)
        });
        unroll::for_each::<ITEMS>(
            #[inline(always)]
            |item| {
                let ((index, is_own), first, second) =
                    (items[item], first_cells[item], second_cells[item]);
                let score = R::Score::from_low_bits(match R::KIND {
                    ScoreKind::WideIndex => u128::from(first) << 64 | u128::from(second),
                    _ => first.into(),
                });
                if first | second != 0 && score >= old_scores[item] {
                    let locate = |_, row: u64| {
                        let row_start = row.wrapping_mul(params.column_count.value);
                        let offset = row_start.wrapping_add(params.column_count.divide(index).1);
                        Winner { exists: true, offset, index: row }
                    };
                    let scores = R::from_fn(|lane| score.keep_if(lane == 0));
                    side.store::<R>(
                        &workspace,
                        input,
                        (index, LaneLayout::SCALAR),
                        (scores, false),
                        locate,
                    );
                } else if R::HAS_INDEX && is_own {
                    side.store_no_index(&workspace, index);
                }
            },
        );
    }
}
