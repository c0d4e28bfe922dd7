//! The kernels' parameters, and the constants that the planner shares with them.

use crate::common::side::Sides;
use crate::common::{Columns, DeviceAddress, Divisor};

/// The rows that a thread of `columns` scans.
pub const ROWS_PER_THREAD: u32 = 8;

/// The shared memory before a kernel's own arrays, which holds the block's tile index.
pub const TICKET_BYTES: u32 = 16;

/// The shared memory before the tile of `rows`: the ticket, and a score and a flag for each warp. It is
/// whole cache lines.
pub const ROWS_HEADER_BYTES: u32 = (TICKET_BYTES + 32 * (16 + 4)).next_multiple_of(128);

/// The cells before a side's tree, which hold its tile counter.
pub const COUNTER_CELLS: u64 = 32;

/// An upper bound on the nodes of a look-back tree with `tile_count` leaves.
#[inline(always)]
pub const fn count_tree_nodes(tile_count: u32) -> u64 {
    tile_count as u64 + tile_count as u64 / 16
}

/// For `rows`. A block is whole warps.
///
/// A *step* counts elements in the order of the scan, from the first of the whole 16-byte vectors that
/// cover the array.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RowsParams {
    /// Each `temporary` is a zeroed look-back tree, or null if every tile starts a row.
    pub sides: Sides,
    /// The first element.
    pub input: DeviceAddress,
    /// The elements of all rows.
    pub element_count: u64,
    /// The length of a row.
    pub length: Divisor,
    /// Makes `step + phase` a multiple of `length` where a row's scan starts.
    pub phase: u64,
    /// The steps between a thread's vectors, modulo `length`.
    pub vector_stride: u64,
    /// Bit `n` is set if `length` divides `n`.
    pub head_pattern: u32,
    /// Elements for each warp: whole rows of 32 vectors of 16 bytes.
    pub chunk_length: u32,
    /// Tiles in the array.
    pub tile_count: u32,
    /// Elements in a tile.
    pub tile_length: Divisor,
    /// Non-zero for a scan from the last position.
    pub is_backward: u32,
    /// Non-zero if every array is aligned to 16.
    pub is_aligned: u32,
}

/// For `columns`. A block has a power of two of threads.
///
/// A *chain* is the lanes of one thread of `columns`, along the axis of one `outer` position.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ColumnsParams {
    /// Each `temporary` is a zeroed look-back tree for each chain, or null if one tile spans the axis.
    pub sides: Sides,
    /// The first element.
    pub input: DeviceAddress,
    /// The `inner` positions.
    pub columns: Columns,
    /// The length of the axis.
    pub length: u64,
    /// Chains in the array.
    pub chain_count: u64,
    /// Tiles across the chains.
    pub strip_count: Divisor,
    /// Tiles along the axis.
    pub tiles_per_chain: u32,
    /// The logarithm of the chains in a tile.
    pub log2_tile_width: u32,
    /// Non-zero for a scan from the last position.
    pub is_backward: u32,
}
