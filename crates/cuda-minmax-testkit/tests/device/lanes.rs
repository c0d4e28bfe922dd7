//! Shuffles, tiles of full warps, runs of equal keys, and the active lanes of a branch.

use bytemuck::cast_slice_mut;
use cuda_minmax_probes::lanes::{
    ACTIVE_LANES_IN_BOTH_ARMS, FULL_WARP_TILES, Payload, RUNS_OF_EQUAL_KEYS, SHUFFLES,
};
use cuda_minmax_testkit::oracle::Rule;
use cuda_minmax_testkit::runner::Runner;
use cuda_minmax_testkit::value::Type;
use fastrand::Rng;

use crate::emulated_and_on_gpu;

emulated_and_on_gpu!(
    shuffles_move_whole_values,
    tiles_of_full_warps,
    runs_start_where_keys_change,
    active_lanes_stay_in_their_arm
);

/// Three blocks of two warps.
const SHAPE: ([u32; 3], [u32; 3]) = ([3, 1, 1], [64, 1, 1]);
const THREAD_COUNT: usize = 192;

fn shuffles_move_whole_values(runner: &Runner) {
    let mut rng = Rng::with_seed(11);
    let mut input: Vec<Payload> =
        (0..THREAD_COUNT).map(|_| [(); 5].map(|()| rng.u16(..))).collect();
    for operand in [0, 1, 5, 16, 31, 37] {
        let mut output = vec![[Payload::default(); 4]; THREAD_COUNT];
        let buffers = &mut [cast_slice_mut(&mut input), cast_slice_mut(&mut output)];
        // SAFETY: both buffers have an entry for each thread.
        unsafe { runner.run(&SHUFFLES, SHAPE, buffers, [operand as u32, 0, 0, 0]) };
        for (thread, found) in output.into_iter().enumerate() {
            let (lane, distance) = (thread % 32, operand % 32);
            let up = lane.checked_sub(distance).unwrap_or(lane);
            let down = if lane + distance < 32 { lane + distance } else { lane };
            let expected =
                [lane ^ distance, distance, up, down].map(|source| input[thread - lane + source]);
            assert_eq!(found, expected, "thread {thread}, operand {operand}, on {runner}");
        }
    }
}

fn tiles_of_full_warps(runner: &Runner) {
    let (rng, ty) = (&mut Rng::with_seed(12), Type::F32);
    let max = Rule { greatest: true, nan_wins: false };
    for _ in 0..20 {
        let (mut data, mut count) = (ty.bytes(ty.sample(rng, THREAD_COUNT)), [0; 8]);
        let input = ty.read_all(&data);
        // SAFETY: the warps are full, and each thread has an element.
        unsafe { runner.run(&FULL_WARP_TILES, SHAPE, &mut [&mut data, &mut count], [0; 4]) };
        let expected = input.chunks(16).flat_map(|tile| [max.reduce(tile.iter().copied()); 16]);
        assert_eq!(ty.read_all(&data), Vec::from_iter(expected), "on {runner}");
        assert_eq!(u64::from_le_bytes(count), THREAD_COUNT as u64);
    }
}

fn runs_start_where_keys_change(runner: &Runner) {
    let mut rng = Rng::with_seed(15);
    for thread_count in 1..=96 {
        // Keys differ in either word alone, and recur in runs that are not adjacent.
        let mut keys = vec![0u64; thread_count as usize];
        for thread in 1..keys.len() {
            keys[thread] = keys[thread - 1] ^ [1, 1 << 40, 0, 0, 0, 0][rng.usize(..6)];
        }
        let mut output = vec![[0u32; 3]; keys.len()];
        let buffers = &mut [cast_slice_mut(&mut keys), cast_slice_mut(&mut output)];
        // SAFETY: both buffers have an entry for each thread.
        unsafe { runner.run(&RUNS_OF_EQUAL_KEYS, ([1; 3], [thread_count, 1, 1]), buffers, [0; 4]) };
        for (keys, found) in keys.chunks(32).zip(output.chunks(32)) {
            let (mut heads, mut lanes) = (0, Vec::new());
            for run in keys.chunk_by(u64::eq) {
                let (head, end) = (lanes.len() as u32, (lanes.len() + run.len()) as u32);
                heads |= 1 << head;
                lanes.extend((head..end).map(|lane| (lane == head, end - 1)));
            }
            let expected = lanes.iter().map(|&(is_head, last)| [heads, is_head.into(), last]);
            assert_eq!(found, Vec::from_iter(expected), "keys {keys:x?} on {runner}");
        }
    }
}

fn active_lanes_stay_in_their_arm(runner: &Runner) {
    let mut rng = Rng::with_seed(13);
    let input: Vec<u32> = (0..THREAD_COUNT).map(|_| rng.u32(..)).collect();
    let mut data: Vec<[u32; 2]> = input.iter().map(|&x| [x, 0]).collect();
    // SAFETY: each thread has two words.
    unsafe {
        runner.run(&ACTIVE_LANES_IN_BOTH_ARMS, SHAPE, &mut [cast_slice_mut(&mut data)], [0; 4])
    };
    for (thread, [found, mask]) in data.into_iter().enumerate() {
        let context = format!("thread {thread} with mask {mask:#x} on {runner}");
        let lanes = (0..32).filter(|lane| mask >> lane & 1 == 1);
        let (own, members) = (input[thread], lanes.map(|lane| input[thread / 32 * 32 + lane]));
        assert!(members.clone().any(|x| x == own), "{context}");
        assert!(members.clone().all(|x| x % 2 == own % 2), "{context}");
        let expected = if own % 2 == 0 { members.max() } else { members.min() };
        assert_eq!(Some(found), expected, "{context}");
    }
}
