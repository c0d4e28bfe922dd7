//! Sliding-window extremes over a rectangle of a matrix.
//!
//! A block copies a tile and its halo to shared memory as keys (`tile`), filters it in place along x
//! and then along y (`filter`), and stores the part whose windows lay inside.
//!
//! A *word* of shared memory is one key of 32 or 64 bits, or two 16-bit keys from two different tiles.
//! So 8- and 16-bit types use packed instructions, and no window ever shifts lanes within a word.

pub mod entries;
mod filter;
pub mod params;
mod tile;

use cuda_minmax::{block, shared};
use filter::filter_lines;
use params::{CHUNK_LENGTH, Params};
use tile::Tiles;

use crate::common::order::Width;
use crate::common::threads::{get_thread_count, get_thread_index};
use crate::common::{PreviousKernelDone, SharedArray, Workspace};

/// `GROUP` words make a vector, and each has `PLANES` keys.
///
/// # Safety
///
/// `params` describes valid device memory, and the launch has its `count_shared_words`.
#[inline(always)]
unsafe fn reduce_window<T: Width, const GROUP: usize, const PLANES: usize>(
    params: Params,
    workspace: Workspace,
) {
    let words = SharedArray::<T::Key>::new(shared::Address::of(shared::dynamic()));
    let chunk_extremes = SharedArray::new(
        words.get_address(params.count_shared_words(get_thread_count()) - get_thread_count()),
    );
    let tiles = Tiles::<T, GROUP, PLANES>::new(&params, &workspace, words);
    let (word_count, width) = (params.tile_width.value * params.tile_height, params.tile_width);
    PreviousKernelDone::wait().launch_dependents();
    // SAFETY: the caller guarantees the memory, and a barrier follows each step.
    unsafe {
        tiles.load();
        block::barrier();
        if params.window[0] > 1 {
            let first = get_thread_index() * CHUNK_LENGTH as u32;
            filter_lines::<T>(
                [words, chunk_extremes],
                word_count,
                (first, 1),
                params.shift,
                params.window[0],
            );
        }
        if params.window[1] > 1 {
            let (chunk, x) = width.divide(get_thread_index());
            let first = chunk * CHUNK_LENGTH as u32 * width.value + x;
            filter_lines::<T>(
                [words, chunk_extremes],
                word_count,
                (first, width.value),
                0,
                params.window[1],
            );
        }
        tiles.store();
    }
}
