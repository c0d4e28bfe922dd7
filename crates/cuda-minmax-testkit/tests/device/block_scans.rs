//! Scans over a block, alone and between reductions.

use bytemuck::cast_slice_mut;
use cuda_minmax_probes::block_scans::call;
use cuda_minmax_testkit::runner::Runner;
use cuda_minmax_testkit::value::Value;
use fastrand::Rng;

use crate::collectives::{AWKWARD_BLOCKS, indices};
use crate::{Instance, emulated_and_on_gpu, gpus, instances, on_each};

emulated_and_on_gpu!(
    every_call_in_blocks_of_awkward_sizes,
    scans_and_reductions_in_random_order,
    the_extreme_of_each_warp_reaches_a_short_last_warp
);

/// Runs `calls` in one block. `bits` has each thread's value for each call.
fn check_calls(
    runner: &Runner,
    Instance { kernel, rule, ty }: Instance,
    block: [u32; 3],
    calls: &[u8],
    bits: Vec<u64>,
    rng: &mut Rng,
) {
    let thread_count = bits.len() / calls.len();
    let (mut input, mut indices) = (ty.bytes(bits), indices(rng, thread_count, Rng::bool));
    let mut outputs = vec![[[0u8; 8]; 2]; calls.len() * thread_count];
    let buffers = &mut [
        &mut *input,
        cast_slice_mut(&mut indices),
        cast_slice_mut(&mut outputs),
        &mut calls.to_vec(),
    ];
    // SAFETY: each thread has an index, and a value and two outputs for each call.
    unsafe { runner.run(kernel, ([1; 3], block), buffers, [calls.len() as u32, 0, 0, 0]) };

    let values = ty.read_all(&input);
    for (step, &call) in calls.iter().enumerate() {
        let index_mask = match call {
            call::REDUCE | call::SCAN => 0,
            call::SCAN_WITH_U16 => u16::MAX.into(),
            call::SCAN_WITH_U64 => u64::MAX,
            _ => u32::MAX.into(),
        };
        let merge = |a: (Value, u64), b: (Value, u64)| match call {
            call::REDUCE | call::SCAN | call::SCAN_PAIR => (rule.pick(a.0, b.0), a.1.min(b.1)),
            _ => rule.arg_reduce([a, b].into_iter()),
        };
        let first = step * thread_count;
        let mut expected: Vec<_> = (0..thread_count)
            .map(|thread| (values[first + thread], indices[thread] & index_mask))
            .collect();
        for thread in 1..thread_count {
            expected[thread] = merge(expected[thread - 1], expected[thread]);
        }
        if matches!(call, call::REDUCE | call::ARG_REDUCE) {
            expected = vec![expected[thread_count - 1]; thread_count];
        }
        for (thread, expected) in expected.into_iter().enumerate() {
            let [value, index] = outputs[first + thread];
            assert_eq!(
                (ty.read(&value), u64::from_le_bytes(index)),
                expected,
                "step {step} of {calls:?} in {}, thread {thread} of {block:?}, on {runner}",
                kernel.name
            );
        }
    }
}

fn check_random_values(
    runner: &Runner,
    instance: Instance,
    block: [u32; 3],
    calls: &[u8],
    rng: &mut Rng,
) {
    let thread_count = block.iter().product::<u32>() as usize;
    let bits = calls.iter().flat_map(|_| instance.ty.sample(rng, thread_count)).collect();
    check_calls(runner, instance, block, calls, bits, rng);
}

fn generate_calls(rng: &mut Rng) -> [u8; 16] {
    // Half are reductions, so that one often repeats its type across a scan.
    [(); 16].map(|()| {
        let last_call = if rng.bool() { call::ARG_REDUCE } else { call::SCAN_PAIR };
        rng.u8(..=last_call)
    })
}

fn every_call_in_blocks_of_awkward_sizes(runner: &Runner) {
    let (rng, calls) = (&mut Rng::with_seed(20), Vec::from_iter(0..=call::SCAN_PAIR));
    for (instance, block) in
        instances("block_scans").into_iter().zip(AWKWARD_BLOCKS.into_iter().cycle())
    {
        check_random_values(runner, instance, block, &calls, rng);
    }
}

fn scans_and_reductions_in_random_order(runner: &Runner) {
    let rng = &mut Rng::with_seed(21);
    for instance in instances("block_scans") {
        let block = [rng.u32(1..30), rng.u32(1..9), rng.u32(1..4)];
        check_random_values(runner, instance, block, &generate_calls(rng), rng);
    }
}

/// The sizes lie on both sides of the condition for a second pass.
fn the_extreme_of_each_warp_reaches_a_short_last_warp(runner: &Runner) {
    let rng = &mut Rng::with_seed(22);
    let thread_counts = [33, 65, 66, 163, 164, 165, 993, 1022, 1023];
    for (instance, thread_count) in instances("block_scans").into_iter().zip(thread_counts) {
        let Instance { rule, ty, .. } = instance;
        let calls = vec![call::SCAN; thread_count / 32];
        let mut bits = vec![ty.bits_of(5.0); calls.len() * thread_count];
        for (warp, step_bits) in bits.chunks_mut(thread_count).enumerate() {
            step_bits[32 * warp + rng.usize(..32)] =
                ty.bits_of(if rule.greatest { 9.0 } else { 1.0 });
        }
        check_calls(runner, instance, [thread_count as u32, 1, 1], &calls, bits, rng);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_block_size_on_the_gpu() {
    on_each(gpus(), |gpu| {
        let (rng, instances) = (&mut Rng::with_seed(23), instances("block_scans"));
        for thread_count in 1..=1024 {
            let instance = instances[rng.usize(..instances.len())];
            check_random_values(gpu, instance, [thread_count, 1, 1], &generate_calls(rng), rng);
        }
    });
}
