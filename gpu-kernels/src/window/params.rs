//! The kernel's parameter, and the constants that the planner shares with it.

use crate::common::side::Sides;
use crate::common::{Divisor, SmallDivisor};

/// The words of a line that a thread filters. It is odd, so threads along x have no bank conflict.
pub const CHUNK_LENGTH: usize = 15;

/// The keys in a word, for elements of `element_size` bytes.
pub const fn count_planes(element_size: usize) -> usize {
    if element_size < 4 { 2 } else { 1 }
}

/// The words in a 16-byte vector.
pub const fn count_group_words(element_size: usize) -> usize {
    if element_size < 8 { 4 } else { 2 }
}

/// The array is consecutive *slabs*, each a matrix whose last row may be short. Pairs are `[x, y]`.
///
/// A block has a thread for every [`CHUNK_LENGTH`] words of a tile. If the window is higher than one
/// row, that also divides the tile's height.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Params {
    /// Each `temporary` is the input, and each `fill` the element whose key is zero.
    pub sides: Sides,
    /// Elements in a slab.
    pub slab_length: u64,
    /// Elements in a row.
    pub pitch: u64,
    /// Elements in the array.
    pub element_count: u64,
    /// Elements in the slabs that share a tile. Small slabs are stacked along y, with a halo between.
    pub stack_length: u64,
    /// Tiles in a slab.
    pub tiles_per_slab: [Divisor; 2],
    // The pairs come first: LLVM copies an array that straddles 8-byte words to local memory.
    /// The results of a tile. Along x they are whole groups.
    pub result_shape: [u32; 2],
    /// The window's size.
    pub window: [u32; 2],
    /// How far a tile starts before its first result. Along x it is whole groups.
    pub halo: [u32; 2],
    /// By how much `halo[0]` exceeds the window's own reach.
    pub shift: u32,
    /// Words in a row of a tile: whole groups.
    pub tile_width: SmallDivisor,
    /// Those groups.
    pub groups_per_row: SmallDivisor,
    /// Rows of a tile from one stacked slab to the next; the tile's height if it has one slab.
    pub slab_period: SmallDivisor,
    /// Rows in a tile.
    pub tile_height: u32,
    /// Tiles in the array, below 2^31.
    pub tile_count: u32,
    /// The groups of results in a row.
    pub result_groups_per_row: SmallDivisor,
    /// Non-zero if every group in global memory is an aligned vector.
    pub is_vectorized: u32,
}

impl Params {
    /// The shared memory of a block: the tile, what its last chunks read past it, and a word for each
    /// thread.
    #[inline(always)]
    pub fn count_shared_words(&self, thread_count: u32) -> u32 {
        count_shared_words(self.tile_width.value, self.window[1], thread_count)
    }
}

/// [`Params::count_shared_words`] for a tile of `width` and a window of `window_height`.
#[inline(always)]
pub const fn count_shared_words(width: u32, window_height: u32, thread_count: u32) -> u32 {
    let stride = if window_height > 1 { width } else { 0 };
    CHUNK_LENGTH as u32 * (thread_count + stride + 2) + thread_count
}
