//! Kernels that test the loads and the relaxed atomics of `global` and `shared`.

use bytemuck::Pod;
use cuda_minmax::{Element, atomic, block, global, grid, op, shared, thread};

use crate::{Arguments, Kernel, kernel};

/// Buffers: a source and a target, each with an element for each thread of a 1-D launch. The first
/// number is the size of an element: 1, 2, 4, 8 or 16.
pub const STREAMING_COPY: Kernel = kernel!(["streaming_copy"], Arguments, |arguments| {
    #[inline(always)]
    unsafe fn copy_element<T: Pod>(arguments: Arguments) {
        let [source, target, ..] = arguments.buffers.map(<*mut u8>::cast::<T>);
        let index = thread::global_index_1d();
        // SAFETY: the launch provides the buffers.
        unsafe { global::store(target.add(index), global::load_streaming(source.add(index))) }
    }
    // SAFETY: the buffers hold elements of that size.
    unsafe {
        match arguments.numbers[0] {
            1 => copy_element::<u8>(arguments),
            2 => copy_element::<u16>(arguments),
            4 => copy_element::<u32>(arguments),
            8 => copy_element::<u64>(arguments),
            _ => copy_element::<[u32; 4]>(arguments),
        }
    }
});

/// A chained scan: each block of one thread takes a ticket, and adds its input to the sum that the
/// previous ticket's block publishes.
///
/// Buffers: a nonzero `u64` for each block; a zeroed `u64` for each, which gets the inclusive sum;
/// and a zeroed `u32` counter.
pub const CHAINED_SUM: Kernel = kernel!(["chained_sum"], Arguments, |arguments| {
    let [inputs, sums, counter, _] = arguments.buffers.map(<*mut u8>::cast::<u64>);
    // SAFETY: the launch provides the buffers, and only atomics access the last two.
    unsafe {
        let ticket = global::fetch_add(counter.cast(), 1) as usize;
        let mut prefix = 0;
        while ticket != 0 && prefix == 0 {
            prefix = global::load_relaxed(sums.add(ticket - 1));
            if prefix == 0 {
                grid::spin();
            }
        }
        global::store_relaxed(sums.add(ticket), prefix + inputs.add(ticket).read());
    }
});

/// The number of slots in the table of [`FILTERED_MAXIMA`].
const SLOT_COUNT: u32 = 8;

/// A scatter as a kernel author writes it. The first thread to claim a slot of a table in shared
/// memory reserves it for its cell; other cells go to global memory. A load filters every update.
#[inline(always)]
unsafe fn scatter_maxima<T: Element + Ord>(arguments: Arguments) {
    let [inputs, targets, cells, _] = arguments.buffers.map(<*mut u8>::cast::<T>);
    let (index, table) = (thread::global_index_1d(), shared::Address::of(shared::dynamic()));
    // A slot is a tag, which is 0 or a cell's number plus 1, and at offset 8 its maximum.
    let get_slot = |number: u32| table.plus(16 * (number % SLOT_COUNT));
    // SAFETY: the launch provides the buffers and the table. Between the barriers only atomics
    // access the table, and only atomics ever access the cells.
    unsafe {
        let update_cell = |target: u32, x: T| {
            let cell = cells.add(target as usize);
            if x > global::load_stale(cell) {
                atomic::reduce(op::Max, cell, x);
            }
        };
        let (owns_slot, own_slot) = (thread::index() < SLOT_COUNT, get_slot(thread::index()));
        if owns_slot {
            own_slot.store([0u32; 4]);
        }
        block::barrier();
        let (x, target) = (inputs.add(index).read(), targets.cast::<u32>().add(index).read());
        let (slot, tag) = (get_slot(target), target + 1);
        let previous_tag = slot.compare_and_swap(0, tag);
        if previous_tag != 0 && previous_tag != tag {
            update_cell(target, x);
        } else if x > slot.plus(8).load_relaxed() {
            slot.plus(8).store_max(x);
        }
        block::barrier();
        if owns_slot && let Some(target) = own_slot.load::<u32>().checked_sub(1) {
            update_cell(target, own_slot.plus(8).load());
        }
    }
}

/// Buffers: an unsigned integer for each thread of a 1-D launch with at least 8 in a block, the
/// `u32` number of each thread's cell, and the cells. The first number is their size: 4 or 8.
pub const FILTERED_MAXIMA: Kernel = kernel!(["filtered_maxima"], Arguments, |arguments| {
    // SAFETY: the buffers hold integers of that size.
    unsafe {
        match arguments.numbers[0] {
            4 => scatter_maxima::<u32>(arguments),
            _ => scatter_maxima::<u64>(arguments),
        }
    }
});
