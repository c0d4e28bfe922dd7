//! Extremes of groups that an unsorted index assigns.
//!
//! Each result has a zeroed *cell* in the workspace, in which integer atomics keep the greatest score
//! (`update`). That makes the result independent of their order. A second kernel turns the cells into
//! values and indices (`finish`).

mod cache;
pub mod entries;
mod finish;
pub mod params;
mod update;

use cuda_minmax::Element;

use crate::common::Workspace;
use crate::common::score::Score;
use crate::common::side::Side;

/// A score, and the cell of at most 64 bits that holds it or one half of it.
trait HasCell: Score {
    type Cell: Score + Element + Into<u64>;
}

impl HasCell for u32 {
    type Cell = u32;
}

impl HasCell for u64 {
    type Cell = u64;
}

impl HasCell for u128 {
    type Cell = u64;
}

/// The first cell of `side`.
#[inline(always)]
fn get_cells<Cell>(side: &Side, workspace: &Workspace) -> *mut Cell {
    if side.temporary.is_null() {
        workspace.mailbox.cast()
    } else {
        side.temporary.resolve(workspace)
    }
}
