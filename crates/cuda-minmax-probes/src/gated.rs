//! Kernels as a user writes them, whose SASS `tests/gate.rs` of the testkit checks. None is launched.
//!
//! # Safety
//!
//! No function here may be called: they are only compiled.

#![allow(non_snake_case)]

use cuda_minmax::warp::{Lanes, Runs, Tile, Warp};
use cuda_minmax::*;

/// A kernel `$name__T` for each 32-bit `T`. Its thread loads `$x` and has a `$cell` of its own.
macro_rules! for_32_bit_types {
    ($($name:literal: |$x:ident, $cell:ident| $body:expr;)*) => {$(
        for_32_bit_types!(@ $name, $x, $cell, $body, i32);
        for_32_bit_types!(@ $name, $x, $cell, $body, u32);
        for_32_bit_types!(@ $name, $x, $cell, $body, f32);
    )*};
    (@ $name:literal, $x:ident, $cell:ident, $body:expr, $type:ident) => {
        const _: () = {
            #[unsafe(export_name = concat!($name, "__", stringify!($type)))]
            unsafe extern "ptx-kernel" fn entry(input: *const $type, cells: *mut $type) {
                // SAFETY: the kernel is only compiled.
                unsafe {
                    let index = thread::global_index_1d();
                    let ($x, $cell) = (input.add(index).read(), cells.add(16 * index));
                    $body
                }
            }
        };
    };
}

/// Every method of a [`Group`], each with a result that is stored.
#[inline(always)]
unsafe fn use_group<T: Element>(group: &mut impl Group, x: T, output: *mut T) {
    // SAFETY: the kernel is only compiled.
    unsafe {
        output.write(group.reduce(op::Max, x));
        output.add(2).cast::<(T, u32)>().write(group.arg_reduce(op::Minimum, x, thread::index()));
        output.add(4).cast::<(T, T)>().write(group.min_max(op::Max, x));
        output.add(6).cast::<T::Magnitude>().write(group.reduce_magnitude(op::Maximum, x));
        output.add(8).cast::<[T; 3]>().write(group.reduce(op::Min, [x, sign(x), relu(x)]));
    }
}

for_32_bit_types! {
    "warp": |x, cell| use_group(&mut Warp, x, cell);
    "warp_scan": |x, cell| cell.write(warp::scan(op::Max, x));
    "tile": |x, cell| use_group(&mut Tile::new::<16>(), x, cell);
    "tile_scan": |x, cell| cell.write(Tile::new::<16>().scan(op::Max, x));
    "full_warp_tile": |x, cell| use_group(&mut Tile::in_full_warp::<16>(), x, cell);
    "runs": |x, cell| use_group(&mut Runs::of_equal_keys(x), x, cell);
    "runs_scan": |x, cell| cell.write(Runs::of_equal_keys([x, sign(x)]).scan(op::Max, x));
    "active_lanes": |x, cell| use_group(&mut Lanes::active(), x, cell);
    "block": |x, cell| use_group(&mut shared::scratch(), x, cell);
    "block_arg_reduce": |x, cell| {
        let best = block::arg_reduce(op::Max, x, thread::index(), &mut shared::scratch());
        cell.cast::<[u32; 2]>().write([bytemuck::cast(best.0), best.1])
    };
    "block_scan": |x, cell| {
        let scratch = &mut shared::scratch();
        let best = block::scan(op::Max, Indexed::new(x, thread::index()), scratch);
        cell.cast::<Indexed<_>>().write(best);
        cell.add(2).write(block::reduce(op::Max, x, scratch));
        cell.add(3).cast::<[_; 3]>().write(block::scan(op::Min, [x, sign(x), relu(x)], scratch))
    };
    "warp_top_k": |x, cell| {
        let indices = [thread::lane(), 32 + thread::lane()];
        cell.cast::<(_, u32)>().write(warp::top_k(op::Max, [x, sign(x)], indices, 4))
    };
    "block_top_k": |x, cell| {
        let best = block::top_k(op::Max, [x], [thread::index()], 4, &mut shared::scratch());
        cell.cast::<(_, u32)>().write(best)
    };
    "grid": |x, cell| {
        let mailbox = grid::Mailbox::from_raw(cell.cast());
        if let Some(best) = grid::reduce(op::Max, x, &mut shared::scratch(), mailbox) {
            cell.write(best);
        }
    };
    "grid_indexed": |x, cell| {
        let (mailbox, x) = (grid::Mailbox::from_raw(cell.cast()), Indexed::new(x, thread::index()));
        if let Some(best) = grid::reduce(op::Max, x, &mut shared::scratch(), mailbox) {
            cell.cast::<Indexed<_>>().write(best);
        }
    };
    "atomic_reduce": |x, cell| atomic::reduce(op::Max, cell, x);
    "atomic_reduce_propagating": |x, cell| atomic::reduce(op::Minimum, cell, x);
    "atomic_fetch_reduce": |x, cell| cell.add(1).write(atomic::fetch_reduce(op::Max, cell, x));
    "atomic_reduce_contended": |x, cell| atomic::reduce_contended(op::Max, cell, x);
    "atomic_arg_reduce": |x, cell| atomic::arg_reduce(op::Max, cell.cast(), x, thread::index());
    "atomic_reduce_by_cell": |x, cell| atomic::reduce_by_cell(op::Max, cell, x);
    "atomic_arg_reduce_by_cell": |x, cell| {
        atomic::arg_reduce_by_cell(op::Max, cell.cast(), x, thread::index())
    };
    "atomic_arrays": |x, cell| {
        atomic::reduce(op::Min, cell.cast(), [x, sign(x), relu(x)]);
        atomic::reduce(op::Max, cell.add(3).cast(), [x, sign(x), relu(x)])
    };
}

/// The median of a 5×5 window, with ordinary loops and this `sort`.
#[inline(always)]
unsafe fn filter_window(image: *mut f32, width: usize, sort: impl Fn(&mut [f32; 25])) {
    let (index, mut window) = (thread::global_index_1d(), [0.0; 25]);
    for y in 0..5 {
        for x in 0..5 {
            // SAFETY: the kernel is only compiled.
            window[5 * y + x] = unsafe { image.add(index + y * width + x).read() };
        }
    }
    sort(&mut window);
    // SAFETY: as above.
    unsafe { image.add(index).write(window[12]) };
}

#[inline(always)]
fn exchange(window: &mut [f32; 25], index: usize) {
    (window[index], window[index + 1]) = sort2(window[index], window[index + 1]);
}

entry_point! {
    unsafe fn loops__bubble_sort(image: *mut f32, width: usize) {
        // SAFETY: the kernel is only compiled.
        unsafe {
            filter_window(image, width, |window| {
                for pass in 0..25 {
                    for index in 0..24 - pass {
                        exchange(window, index);
                    }
                }
            });
        }
    }

    unsafe fn loops__odd_even_sort(image: *mut f32, width: usize) {
        // SAFETY: the kernel is only compiled.
        unsafe {
            filter_window(image, width, |window| {
                for pass in 0..25 {
                    for index in (pass % 2..24).step_by(2) {
                        exchange(window, index);
                    }
                }
            });
        }
    }

    unsafe fn loops__array_by_value(input: *const [bf16; 8], peak: *mut [f32; 2]) {
        // SAFETY: the kernel is only compiled.
        unsafe {
            for value in global::load(input.add(thread::global_index_1d())) {
                let largest = warp::reduce(op::Max, [value, magnitude(value)]);
                atomic::reduce(op::Max, peak, largest.map(bf16::to_wide));
            }
        }
    }

    /// Each access to global and shared memory that has a cache operator or a scope.
    unsafe fn memory__qualified_accesses(cells: *mut u64) {
        // SAFETY: the kernel is only compiled.
        unsafe {
            let cell = cells.add(4 * thread::global_index_1d());
            let sum = global::load_streaming(cell)
                + global::load_stale(cell.add(1))
                + global::load_relaxed(cell.add(2));
            let ticket = global::fetch_add(cell.add(3).cast(), sum as u32);
            let slot = shared::Address::of(shared::dynamic()).plus(ticket);
            slot.store_max(slot.plus(4).compare_and_swap(0, ticket));
            global::store_relaxed(cell, sum + slot.plus(8).load_relaxed::<u64>());
        }
    }

    /// Branches that LLVM would hoist one `activemask` out of.
    unsafe fn arms__active_lanes(data: *mut u32) {
        #[inline(always)]
        fn reduce_active(op: impl op::Op, x: u32) -> u32 {
            Lanes::active().reduce(op, x)
        }
        // SAFETY: the kernel is only compiled.
        let x = unsafe { &mut *data.add(thread::global_index_1d()) };
        *x = if *x % 2 == 0 { reduce_active(op::Max, *x) } else { reduce_active(op::Min, *x) };
    }
}
