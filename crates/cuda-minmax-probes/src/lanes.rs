//! Kernels that test how lanes exchange values.

use cuda_minmax::warp::{self, Lanes, Runs, Tile};
use cuda_minmax::{Group, op, shuffle, thread};

use crate::{Arguments, Kernel, kernel};

/// The value that [`SHUFFLES`] moves: two whole words and a part of one.
pub type Payload = [u16; 5];

/// Buffers: a [`Payload`] for each thread of a 1-D launch, and four for each, which get the results
/// of `xor`, `from_lane`, `up` and `down` with the first number.
pub const SHUFFLES: Kernel = kernel!(["shuffles"], Arguments, |arguments| {
    let (index, operand) = (thread::global_index_1d(), arguments.numbers[0]);
    // SAFETY: the launch provides the buffers.
    unsafe {
        let x = arguments.buffers[0].cast::<Payload>().add(index).read();
        arguments.buffers[1].cast::<[Payload; 4]>().add(index).write([
            shuffle::xor(x, operand),
            shuffle::from_lane(x, operand),
            shuffle::up(x, operand),
            shuffle::down(x, operand),
        ]);
    }
});

/// Buffers: an `f32` for each thread of a 1-D launch of full warps, which becomes the maximum of its
/// 16 lanes; and a `u64`, which gets the number of threads.
pub const FULL_WARP_TILES: Kernel = kernel!(["full_warp_tiles"], Arguments, |arguments| {
    let index = thread::global_index_1d();
    // SAFETY: the launch provides the buffers and full warps.
    unsafe {
        let x = arguments.buffers[0].cast::<f32>().add(index);
        *x = Tile::in_full_warp::<16>().reduce(op::Max, *x);
        if index == 0 {
            arguments.buffers[1].cast::<u64>().write(thread::global_count_1d() as u64);
        }
    }
});

/// Buffer: two `u32` for each thread of a 1-D launch. They become the maximum of the first over the
/// active lanes if it is even, else the minimum; and the mask of those lanes.
pub const ACTIVE_LANES_IN_BOTH_ARMS: Kernel =
    kernel!(["active_lanes_in_both_arms"], Arguments, |arguments| {
        // SAFETY: the launch provides the buffer.
        let [x, mask] =
            unsafe { &mut *arguments.buffers[0].cast::<[u32; 2]>().add(thread::global_index_1d()) };
        (*x, *mask) = if *x % 2 == 0 {
            let mut lanes = Lanes::active();
            (lanes.reduce(op::Max, *x), lanes.mask())
        } else {
            let mut lanes = Lanes::active();
            (lanes.reduce(op::Min, *x), lanes.mask())
        };
    });

/// Buffers: a `u64` key for each thread of a 1-D launch, and three `u32` for each. They become the
/// heads of the runs of equal keys, whether the lane is a head, and the last lane of its run.
pub const RUNS_OF_EQUAL_KEYS: Kernel = kernel!(["runs_of_equal_keys"], Arguments, |arguments| {
    let index = thread::global_index_1d();
    // SAFETY: the launch provides the buffers.
    unsafe {
        let runs = Runs::of_equal_keys(arguments.buffers[0].cast::<u64>().add(index).read());
        let last_lane = warp::segmented_reduce(op::Max, thread::lane(), runs.is_head());
        let output = arguments.buffers[1].cast::<[u32; 3]>().add(index);
        output.write([runs.heads(), runs.is_head().into(), last_lane]);
    }
});
