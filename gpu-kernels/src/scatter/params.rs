//! The kernels' parameters, and the constants that the planner shares with them.

use crate::common::side::Sides;
use crate::common::{Columns, DeviceAddress, Divisor, IndexInput};

/// Elements or cells that a thread has in flight.
pub const ITEMS_PER_THREAD: usize = 4;

/// What the cells after the first `cell_count` hold, if there are as many more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum SecondCells {
    /// There are none.
    None,
    /// Non-zero if the group has an element whose score is zero, and so is not empty.
    ZeroFlags,
    /// The rank of a wide score, whose key is in the first cells. No atomic takes both, so `update` is
    /// launched for the keys and then for the ranks.
    Ranks,
}

/// For both kernels. A block is whole warps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Params {
    /// Each `temporary` is the cells, or null if they are in the mailbox.
    pub sides: Sides,
    /// The first element of a dense matrix.
    pub input: DeviceAddress,
    /// Its columns, and those of the outputs.
    pub column_count: Divisor,
    /// How `update` deals a row to threads, each of which has [`ITEMS_PER_THREAD`] lanes. A matrix of
    /// one column counts as one row.
    pub columns: Columns,
    /// The threads that all rows take.
    pub thread_count: u64,
    /// The blocks that those fill, below 2^31.
    pub tile_count: u32,
    /// The group of each row or element.
    pub index: IndexInput,
    /// Non-zero if `index` has an element for each of the input's, as it has with one column.
    pub is_index_per_element: u32,
    /// Non-zero if the values in the outputs take part.
    pub includes_old_values: u32,
    /// The rows of the outputs.
    pub group_count: u64,
    /// Their elements.
    pub cell_count: u64,
    /// What follows those cells.
    pub second_cells: SecondCells,
    /// Non-zero in the launch of `update` for [`SecondCells::Ranks`].
    pub updates_ranks: u32,
    /// The logarithm of the slots in a block's cache, each a `u32` tag and a cell.
    pub log2_slot_count: u32,
}
