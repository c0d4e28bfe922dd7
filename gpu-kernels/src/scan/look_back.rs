//! Decoupled look-back over a tree of radix 32.
//!
//! Each tile publishes its extreme as a leaf, and the last of every 32 nodes publishes their parent.
//! The tiles before any other are then at most 31 nodes of each level, which a warp reads at once. No
//! tile waits for another's prefix, so the latency of memory does not limit the rate of tiles.
//!
//! A node covers its tiles from the last row start in them. Each of its 32-bit words has a 64-bit
//! cell with a flag, so no fence is needed.

use bytemuck::Pod;
use cuda_minmax::{block, global, grid, shared, thread, warp};

use super::params::{COUNTER_CELLS, count_tree_nodes};
use crate::common::score::{for_each_piece, join_pieces};
use crate::common::side::Side;
use crate::common::threads::get_thread_index;
use crate::common::{SharedArray, Workspace};

const IS_PUBLISHED: u64 = 1 << 32;

/// This block's tile. With look-back, tiles are numbered in the order in which their blocks start, so
/// a block waits only for those that are already running.
///
/// # Safety
///
/// The whole block calls it once, after the previous kernel has finished. `side.temporary` is null or
/// starts with a counter from zero, and shared memory starts with `TICKET_BYTES` for this.
#[inline(always)]
pub unsafe fn claim_tile(side: &Side, workspace: &Workspace, block_index: u32) -> u32 {
    if side.temporary.is_null() {
        return block_index;
    }
    let ticket = SharedArray::<u32>::new(shared::Address::of(shared::dynamic()));
    // SAFETY: the caller guarantees both cells, and the barrier orders the shared one.
    unsafe {
        if get_thread_index() == 0 {
            ticket.store(0, global::fetch_add(side.temporary.resolve(workspace), 1));
        }
        block::barrier();
        ticket.load(0)
    }
}

/// The tree of one chain of tiles, whose nodes are `S`s.
pub struct Tree<S> {
    /// By word, then by level and node.
    cells: *mut u64,
    tile_count: u32,
    node: core::marker::PhantomData<S>,
}

/// What a tile adds to its tree.
pub struct Leaf<S> {
    pub tile: u32,
    /// The tile in which the scan that reaches this tile's first element starts.
    pub first_tile: u32,
    /// The extreme from the last row start in the tile, or of the whole tile.
    pub extreme: S,
    pub has_row_start: bool,
}

impl<S: Pod> Tree<S> {
    #[inline(always)]
    pub fn new(side: &Side, workspace: &Workspace, chain: u64, tile_count: u32) -> Self {
        let start =
            COUNTER_CELLS + chain * (size_of::<S>() as u64 / 4) * count_tree_nodes(tile_count);
        let cells = side.temporary.resolve::<u64>(workspace).wrapping_add(start as usize);
        Self { cells, tile_count, node: core::marker::PhantomData }
    }

    #[inline(always)]
    fn get_cell(&self, node: u32, word: usize) -> *mut u64 {
        self.cells.wrapping_add(word * count_tree_nodes(self.tile_count) as usize + node as usize)
    }

    /// Publishes `leaf`, and returns the extreme of the tiles from its `first_tile` up to it.
    ///
    /// # Safety
    ///
    /// A whole warp calls it with one `leaf`, once for each tile. The cells were zero at the launch.
    #[inline(always)]
    pub unsafe fn exchange(
        &self,
        leaf: Leaf<S>,
        merge: impl Fn(S, S) -> S,
        reduce_in_warp: impl Fn(S) -> S,
    ) -> S {
        let (mut node, mut first_node) = (leaf.tile, leaf.first_tile);
        let (mut level_start, mut level_length) = (0, self.tile_count);
        let (mut prefix, mut completes_node) = (S::zeroed(), true);
        while completes_node || first_node < node {
            if completes_node && thread::lane() == 0 {
                let extreme =
                    if leaf.has_row_start { leaf.extreme } else { merge(prefix, leaf.extreme) };
                // SAFETY: a level has the parent of each complete group below it.
                for_each_piece(extreme, |word, bits: u32| unsafe {
                    let cell = self.get_cell(level_start + node, word);
                    global::store_relaxed(cell, IS_PUBLISHED | u64::from(bits));
                });
            }
            let sibling = node & !31 | thread::lane();
            // SAFETY: an earlier sibling is complete, so an earlier tile publishes it.
            let extreme = unsafe {
                self.wait_for(level_start + sibling, (first_node..node).contains(&sibling))
            };
            prefix = merge(prefix, reduce_in_warp(extreme));
            completes_node &= node % 32 == 31;
            (level_start, level_length) = (level_start + level_length, level_length / 32);
            (node, first_node) = (node / 32, first_node / 32);
        }
        prefix
    }

    /// `node` if `is_needed`, else zero.
    ///
    /// # Safety
    ///
    /// A whole warp calls it. A node that is needed exists, and a running block publishes it.
    #[inline(always)]
    unsafe fn wait_for(&self, node: u32, is_needed: bool) -> S {
        loop {
            let (mut extreme, mut flags) = (S::zeroed(), IS_PUBLISHED);
            if is_needed {
                extreme = join_pieces(|word| {
                    // SAFETY: the caller guarantees the node.
                    let cell = unsafe { global::load_relaxed(self.get_cell(node, word)) };
                    flags &= cell;
                    cell as u32
                });
            }
            if warp::ballot(flags == 0) == 0 {
                return extreme;
            }
            grid::spin();
        }
    }
}
