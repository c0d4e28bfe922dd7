//! Kernels that prepare workspace for an operation's own.

pub mod entries;
pub mod params;
mod transpose;

use cuda_minmax::{global, thread, unroll};
use params::{ClearParams, ITEMS_PER_THREAD, PackParams};

use crate::common::order::{Vector, Width};
use crate::common::threads::list_block_items;
use crate::common::{PreviousKernelDone, Workspace};

/// Zeroes an array.
///
/// # Safety
///
/// `params` describes valid device memory.
#[inline(always)]
unsafe fn clear(params: ClearParams, workspace: Workspace) {
    PreviousKernelDone::wait().launch_dependents();
    let first = params.target.resolve::<Vector>(&workspace);
    let items =
        list_block_items::<ITEMS_PER_THREAD>(thread::block_position()[0], params.vector_count);
    unroll::for_each::<ITEMS_PER_THREAD>(|item| {
        if let (index, true) = items[item] {
            // SAFETY: the index is in the array.
            unsafe { global::store(first.add(index as usize), Vector::default()) };
        }
    });
}

/// Copies a view into a dense array.
///
/// # Safety
///
/// `params` describes valid device memory.
#[inline(always)]
unsafe fn pack<T: Width>(params: PackParams, workspace: Workspace) {
    let items =
        list_block_items::<ITEMS_PER_THREAD>(thread::block_position()[0], params.element_count);
    let offsets = params.offsets.get_offsets_of_each(unroll::map(items, |(index, _)| index));
    PreviousKernelDone::wait().launch_dependents();
    let (source, target) = (params.source.cast::<T>(), params.target.resolve::<T>(&workspace));
    // SAFETY: each index is in the view and in the target.
    unsafe {
        let elements = unroll::map(offsets, |[offset]| global::load(source.add(offset as usize)));
        unroll::for_each::<ITEMS_PER_THREAD>(|item| {
            if let (index, true) = items[item] {
                global::store(target.add(index as usize), elements[item]);
            }
        });
    }
}
