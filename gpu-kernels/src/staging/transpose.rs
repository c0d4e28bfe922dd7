//! Packs a view whose elements are closest along an axis other than its last.

use cuda_minmax::{block, global, min, shared, thread, unroll};

use super::params::{ITEMS_PER_THREAD, TILE_SIZE, TransposeParams};
use crate::common::order::Width;
use crate::common::threads::get_thread_index;
use crate::common::{PreviousKernelDone, SharedArray, Workspace};

/// A block loads a square tile with its lanes along y, and stores it with its lanes along x.
///
/// # Safety
///
/// `params` describes valid device memory. The block has a thread for every [`ITEMS_PER_THREAD`]
/// elements of a tile, and shared memory for `TILE_SIZE + 1` rows of it.
#[inline(always)]
pub unsafe fn transpose<T: Width>(params: TransposeParams, workspace: Workspace) {
    let (rest, column) = params.tile_counts[0].divide_u32(thread::block_position()[0]);
    let (matrix, row) = params.tile_counts[1].divide_u32(rest);
    let [source_start, target_start] = params.matrix_offsets.get_offsets(matrix.into());
    let [first_x, first_y] =
        unroll::map([column, row], |tile| u64::from(tile) * u64::from(TILE_SIZE));
    let ([x_axis, y_axis], lane) = (params.axes, thread::lane());
    let lines: [u32; ITEMS_PER_THREAD] =
        unroll::from_fn(|item| get_thread_index() / 32 * ITEMS_PER_THREAD as u32 + item as u32);
    let tile = SharedArray::<T>::new(shared::Address::of(shared::dynamic()));
    let (source, target) = (params.source.cast::<T>(), params.target.resolve::<T>(&workspace));
    PreviousKernelDone::wait().launch_dependents();
    // SAFETY: loads are clamped to the view, and stores check their coordinates. The barrier separates
    // the accesses to the tile.
    unsafe {
        let line_start =
            source_start + min(first_y + u64::from(lane), y_axis.size - 1) * y_axis.strides[0];
        let elements = unroll::map(lines, |line| {
            let x = min(first_x + u64::from(line), x_axis.size - 1);
            global::load(source.add((line_start + x * x_axis.strides[0]) as usize))
        });
        unroll::for_each::<ITEMS_PER_THREAD>(|item| {
            tile.store(lines[item] * (TILE_SIZE + 1) + lane, elements[item])
        });
        block::barrier();
        unroll::for_each::<ITEMS_PER_THREAD>(|item| {
            let (x, y) = (first_x + u64::from(lane), first_y + u64::from(lines[item]));
            if x < x_axis.size && y < y_axis.size {
                let element = tile.load(lane * (TILE_SIZE + 1) + lines[item]);
                global::store(
                    target.add((target_start + y * y_axis.strides[1] + x) as usize),
                    element,
                );
            }
        });
    }
}
