//! Kernels whose results test the collectives and the atomics, named `what__operator__type`.

use crate::kernel;
use cuda_minmax::grid::Mailbox;
use cuda_minmax::op::Op;
use cuda_minmax::warp::{Lanes, Runs, Tile, Warp};
use cuda_minmax::*;

use crate::block_scans::block_scans;
use crate::{Arguments, Kernel};

/// What each thread of [`reductions`] writes, in order: 8 bytes for each.
pub const REDUCTION_OUTPUTS: [&str; 13] = [
    "reduce",
    "arg value",
    "arg index",
    "small arg value",
    "small arg index",
    "wide arg value",
    "wide arg index",
    "least",
    "greatest",
    "magnitude",
    "lane 0",
    "lane 1",
    "scan",
];

/// Who reduces together in [`reductions`]: its first number.
#[allow(missing_docs)]
pub mod group {
    pub const WARP: u32 = 0;
    /// The second number is the logarithm of the width.
    pub const TILE: u32 = 1;
    /// Lanes whose index is odd, and lanes whose index is even.
    pub const LANES: u32 = 2;
    pub const BLOCK: u32 = 3;
    /// A lane whose index is odd starts a run.
    pub const RUNS: u32 = 4;
}

#[inline(always)]
unsafe fn input<T: Copy>(arguments: Arguments, buffer: usize) -> T {
    // SAFETY: the buffer has a `T` for each thread.
    unsafe { arguments.buffers[buffer].cast::<T>().add(thread::global_index()).read() }
}

#[inline(always)]
pub(crate) unsafe fn put<T>(outputs: *mut u64, slot: usize, value: T) {
    // SAFETY: the caller owns the slot.
    unsafe { outputs.add(slot).cast::<T>().write(value) }
}

/// Buffers: a `T` for each thread, a `u64` index for each, and [`REDUCTION_OUTPUTS`] for each.
#[inline(always)]
pub unsafe fn reductions<O: Op, T: Element>(arguments: Arguments) {
    #[inline(always)]
    unsafe fn all<O: Op, T: Element>(
        group: &mut impl Group,
        op: O,
        x: T,
        index: u64,
        out: *mut u64,
    ) {
        let arg = group.arg_reduce(op, x, index as u32);
        let small = group.arg_reduce(op, x, index as u16);
        let wide = group.arg_reduce(op, x, index);
        let both = group.min_max(op, x);
        let lanes = group.reduce(op, [x, sign(x)]);
        // SAFETY: this thread owns these outputs.
        unsafe {
            put(out, 0, group.reduce(op, x));
            put(out, 1, arg.0);
            put(out, 2, arg.1);
            put(out, 3, small.0);
            put(out, 4, small.1);
            put(out, 5, wide.0);
            put(out, 6, wide.1);
            put(out, 7, both.0);
            put(out, 8, both.1);
            put(out, 9, group.reduce_magnitude(op, x));
            put(out, 10, lanes[0]);
            put(out, 11, lanes[1]);
        }
    }

    // SAFETY: the launch provides the buffers; this is the kernel's one scratch handle.
    unsafe {
        let (op, x, index) = (O::default(), input::<T>(arguments, 0), input::<u64>(arguments, 1));
        let out = arguments.buffers[2]
            .cast::<u64>()
            .add(thread::global_index() * REDUCTION_OUTPUTS.len());
        match arguments.numbers[0] {
            group::WARP => {
                all(&mut Warp, op, x, index, out);
                put(out, 12, warp::scan(op, x));
            }
            group::TILE => {
                let mut tile = Tile::of_log2(arguments.numbers[1]);
                all(&mut tile, op, x, index, out);
                put(out, 12, tile.scan(op, x));
            }
            group::RUNS => {
                let mut runs = Runs::from_heads(index & 1 == 1);
                all(&mut runs, op, x, index, out);
                put(out, 12, runs.scan(op, x));
            }
            group::LANES => all(&mut Lanes::agreeing_on(index & 1 == 1), op, x, index, out),
            _ => all(&mut shared::scratch(), op, x, index, out),
        }
    }
}

/// Buffers: a `T` for each thread, a mailbox with a slot for each block, and two `u64` for the extreme
/// and its thread.
#[inline(always)]
pub unsafe fn whole_grid<O: Op, T: Element>(arguments: Arguments) {
    // SAFETY: the launch provides the buffers; this is the kernel's one scratch handle.
    unsafe {
        let x = Indexed { value: input::<T>(arguments, 0), index: thread::global_index() };
        let mailbox = Mailbox::from_raw(arguments.buffers[1].cast());
        if let Some(best) = grid::reduce(O::default(), x, &mut shared::scratch(), mailbox) {
            put(arguments.buffers[2].cast(), 0, best.value);
            put(arguments.buffers[2].cast(), 1, best.index);
        }
    }
}

/// How [`atomics`] updates its cells: its first number.
#[allow(missing_docs)]
pub mod update {
    pub const PLAIN: u32 = 0;
    /// Each thread's input is replaced with what its cell held.
    pub const FETCH: u32 = 1;
    pub const CONTENDED: u32 = 2;
    /// Through a copy of the cells in dynamic shared memory; the second number counts them.
    pub const SHARED: u32 = 3;
    /// The same for the odd cells only, so that a warp has addresses in both spaces.
    pub const MIXED: u32 = 4;
    pub const BY_CELL: u32 = 5;
}

/// Buffers: a `T` for each thread, the `u32` number of each thread's cell, and the cells.
#[inline(always)]
pub unsafe fn atomics<O: Op, T: Element>(arguments: Arguments) {
    let [inputs, _, cells, _] = arguments.buffers.map(<*mut u8>::cast::<T>);
    // SAFETY: the launch provides the buffers, and all threads use the same operator.
    unsafe {
        let (op, x, cell) =
            (O::default(), input::<T>(arguments, 0), input::<u32>(arguments, 1) as usize);
        match arguments.numbers[0] {
            update::PLAIN => atomic::reduce(op, cells.add(cell), x),
            update::FETCH => {
                inputs.add(thread::global_index()).write(atomic::fetch_reduce(
                    op,
                    cells.add(cell),
                    x,
                ));
            }
            update::CONTENDED => atomic::reduce_contended(op, cells.add(cell), x),
            update::BY_CELL => atomic::reduce_by_cell(op, cells.add(cell), x),
            form => {
                let (local, count) = (shared::dynamic::<T>(), arguments.numbers[1] as usize);
                let own =
                    || (thread::index() as usize..count).step_by(thread::block_size() as usize);
                own().for_each(|n| local.add(n).write(cells.add(n).read()));
                block::barrier();
                let is_local = |cell: usize| form == update::SHARED || cell % 2 == 1;
                atomic::reduce(op, if is_local(cell) { local } else { cells }.add(cell), x);
                block::barrier();
                own()
                    .filter(|&n| is_local(n))
                    .for_each(|n| cells.add(n).write(local.add(n).read()));
            }
        }
    }
}

/// Buffers: a `T` for each thread, a `u32` index for each, zeroed `u64` cells, and two `u64` for
/// what each cell holds. A thread's cell is its index modulo the second number.
///
/// The first number is [`update::PLAIN`] or [`update::BY_CELL`] for a launch that fills the cells,
/// or [`update::FETCH`] for one in which each thread reads a cell.
#[inline(always)]
pub unsafe fn indexed_atomic<O: Op, T: Element>(arguments: Arguments) {
    let [_, _, cells, out] = arguments.buffers.map(<*mut u8>::cast::<u64>);
    let (op, [form, cell_count, ..]) = (O::default(), arguments.numbers);
    // SAFETY: the launch provides the buffers.
    unsafe {
        if form == update::FETCH {
            let cell = thread::global_index();
            let (value, index) = key::from_arg_key::<O, T>(op, cells.add(cell).read());
            put(out, 2 * cell, value);
            return put(out, 2 * cell + 1, index);
        }
        let (x, index) = (input::<T>(arguments, 0), input::<u32>(arguments, 1));
        let cell = cells.add((index % cell_count) as usize);
        match form {
            update::PLAIN => atomic::arg_reduce(op, cell, x, index),
            _ => atomic::arg_reduce_by_cell(op, cell, x, index),
        }
    }
}

/// Buffers: a `[T; 3]` for each thread, and one `[T; 3]` cell for each of four functions.
#[inline(always)]
pub unsafe fn array_atomics<O: Op, T: Element>(arguments: Arguments) {
    let (op, cells) = (O::default(), arguments.buffers[1].cast::<[T; 3]>());
    // SAFETY: the launch provides the buffers, and all threads use the same operator.
    unsafe {
        let x = input::<[T; 3]>(arguments, 0);
        atomic::reduce(op, cells, x);
        atomic::fetch_reduce(op, cells.add(1), x);
        atomic::reduce_contended(op, cells.add(2), x);
        atomic::reduce_by_cell(op, cells.add(3), x);
    }
}

/// Compares both packed lanes and the scalar form with a table of ranks, for the `a` that is the
/// first number plus the block's index and for every `b`.
///
/// Buffers: for each 16-bit pattern its `i32` rank, or -1 for a NaN; and a `u32` for each thread,
/// which gets the number of pairs that were right.
#[inline(always)]
pub unsafe fn all_pairs<O: Op, T: Element>(arguments: Arguments) {
    // SAFETY: the table has an entry for each pattern.
    let rank = |bits: u16| unsafe { arguments.buffers[0].cast::<i32>().add(bits.into()).read() };
    let a = (arguments.numbers[0] + thread::block_position()[0]) as u16;
    let mut right = 0;
    for b in (thread::index()..1 << 16).step_by(thread::block_size() as usize).map(|b| b as u16) {
        let expected = match (rank(a), rank(b)) {
            (-1, _) | (_, -1) if O::PROPAGATES_NAN => -1,
            (-1, other) | (other, -1) => other,
            (a, b) if (a > b) == O::GREATEST => a,
            (_, b) => b,
        };
        let (x, y): (T, T) = (bytemuck::cast(a), bytemuck::cast(b));
        let [low, high] = O::default().apply([x, y], [y, x]);
        let results = [low, high, O::default().apply(x, y)];
        right += u32::from(results.iter().all(|&result| rank(bytemuck::cast(result)) == expected));
    }
    // SAFETY: the buffer has a count for each thread.
    unsafe { arguments.buffers[1].cast::<u32>().add(thread::global_index()).write(right) };
}

macro_rules! instance {
    (($body:ident, $op_name:literal, $op:ty) $name:literal $type:ty) => {
        kernel!([stringify!($body), "__", $op_name, "__", $name], Arguments, $body::<$op, $type>)
    };
}

macro_rules! for_halves {
    ($each:ident $arguments:tt) => {
        for_types!($each $arguments: "f16" f16, "bf16" bf16)
    };
}

macro_rules! for_array_lanes {
    ($each:ident $arguments:tt) => {
        for_types!($each $arguments: "i32" i32, "bf16" bf16, "f32" f32)
    };
}

macro_rules! for_operators {
    ($types:ident $body:ident) => {
        &[
            $types!(instance($body, "min", op::Min)),
            $types!(instance($body, "max", op::Max)),
            $types!(instance($body, "minimum", op::Minimum)),
            $types!(instance($body, "maximum", op::Maximum)),
        ]
    };
}

/// Every kernel of this module.
pub const KERNELS: &[&[&[Kernel]]] = &[
    for_operators!(for_elements reductions),
    for_operators!(for_elements block_scans),
    for_operators!(for_elements whole_grid),
    for_operators!(for_elements atomics),
    for_operators!(for_narrow_elements indexed_atomic),
    for_operators!(for_array_lanes array_atomics),
    for_operators!(for_halves all_pairs),
];
