//! Streaming loads, and relaxed atomics in global and shared memory.

use bytemuck::cast_slice_mut;
use cuda_minmax_probes::memory::{CHAINED_SUM, FILTERED_MAXIMA, STREAMING_COPY};
use cuda_minmax_testkit::oracle::Rule;
use cuda_minmax_testkit::runner::Runner;
use cuda_minmax_testkit::value::Type;
use fastrand::Rng;

crate::emulated_and_on_gpu!(
    streaming_loads_read_every_size,
    blocks_poll_their_predecessors,
    filtered_updates_lose_no_maximum
);

const SHAPE: ([u32; 3], [u32; 3]) = ([5, 1, 1], [70, 1, 1]);
const THREAD_COUNT: usize = 350;

fn streaming_loads_read_every_size(runner: &Runner) {
    let mut rng = Rng::with_seed(30);
    for size in [1, 2, 4, 8, 16] {
        let mut source: Vec<u8> = (0..size * THREAD_COUNT).map(|_| rng.u8(..)).collect();
        let mut target = vec![0; source.len()];
        let numbers = [size as u32, 0, 0, 0];
        // SAFETY: both buffers have an element for each thread.
        unsafe { runner.run(&STREAMING_COPY, SHAPE, &mut [&mut source, &mut target], numbers) };
        assert_eq!(target, source, "elements of {size} bytes on {runner}");
    }
}

fn blocks_poll_their_predecessors(runner: &Runner) {
    const BLOCK_COUNT: usize = 300;
    let mut rng = Rng::with_seed(31);
    let mut inputs = [(); BLOCK_COUNT].map(|()| rng.u64(1..1 << 50));
    let (mut sums, mut counter) = ([0u64; BLOCK_COUNT], [0; 4]);
    let buffers = &mut [cast_slice_mut(&mut inputs), cast_slice_mut(&mut sums), &mut counter];
    // SAFETY: each block has a nonzero input and a zeroed sum.
    unsafe { runner.run(&CHAINED_SUM, ([BLOCK_COUNT as u32, 1, 1], [1; 3]), buffers, [0; 4]) };
    let expected: [u64; _] = std::array::from_fn(|last| inputs[..=last].iter().sum());
    assert_eq!(sums, expected, "on {runner}");
    assert_eq!(u32::from_le_bytes(counter), BLOCK_COUNT as u32, "on {runner}");
}

fn filtered_updates_lose_no_maximum(runner: &Runner) {
    let (rng, max) = (&mut Rng::with_seed(32), Rule { greatest: true, nan_wins: false });
    for size in [4, 8].repeat(20) {
        let (ty, cell_count) = (Type::Unsigned(size), rng.usize(1..40));
        let mut input = ty.bytes(ty.sample(rng, THREAD_COUNT));
        let mut cells = ty.bytes(ty.sample(rng, cell_count));
        let mut targets = [(); THREAD_COUNT].map(|()| rng.u32(..cell_count as u32));
        let mut expected = ty.read_all(&cells);
        for (x, target) in ty.read_all(&input).into_iter().zip(targets) {
            expected[target as usize] = max.pick(expected[target as usize], x);
        }
        let buffers = &mut [&mut *input, cast_slice_mut(&mut targets), &mut cells];
        // SAFETY: each thread has a value and the number of a cell that exists.
        unsafe { runner.run(&FILTERED_MAXIMA, SHAPE, buffers, [size as u32, 0, 0, 0]) };
        assert_eq!(ty.read_all(&cells), expected, "{ty:?} on {runner}");
    }
}
