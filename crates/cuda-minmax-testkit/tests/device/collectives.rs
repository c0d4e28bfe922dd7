//! Warps, tiles, runs, sets of lanes, blocks and grids.

use std::collections::BTreeMap;

use cuda_minmax::grid::Mailbox;
use cuda_minmax::{Indexed, op};
use cuda_minmax_probes::collectives::{REDUCTION_OUTPUTS, group};
use cuda_minmax_testkit::oracle::{self, Rule};
use cuda_minmax_testkit::runner::Runner;
use cuda_minmax_testkit::value::{Type, Value};
use fastrand::Rng;

use crate::{Instance, emulated_and_on_gpu, gpus, instances, on_each};

emulated_and_on_gpu!(
    warps_and_tiles,
    runs_of_lanes,
    sets_of_lanes,
    blocks_of_awkward_sizes,
    the_extreme_in_the_last_thread_of_a_short_warp,
    grids_twice_with_one_mailbox
);

pub const AWKWARD_BLOCKS: [[u32; 3]; 7] =
    [[1, 1, 1], [31, 1, 1], [33, 1, 1], [7, 5, 3], [16, 16, 1], [993, 1, 1], [4, 4, 64]];

/// Indices that tie in their upper and lower parts, and that use their top bits. No two are equal
/// in their low 16 bits, and bit 0 is `odd`.
pub fn indices(rng: &mut Rng, count: usize, odd: impl Fn(&mut Rng) -> bool) -> Vec<u64> {
    let mut places: Vec<_> = (0..count as u64).collect();
    rng.shuffle(&mut places);
    let tops = [1 << 15, 1 << 31, 1 << 32, 1 << 63];
    let index = |place: u64| {
        let top: u64 = tops.iter().map(|top| top * rng.u64(0..2)).sum();
        top | place << 1 | u64::from(odd(rng))
    };
    places.into_iter().map(index).collect()
}

fn check(
    runner: &Runner,
    instance: Instance,
    block: [u32; 3],
    how: [u32; 2],
    bits: Vec<u64>,
    mut indices: Vec<u64>,
) {
    let Instance { kernel, rule, ty } = instance;
    let mut input = ty.bytes(bits);
    let values = ty.read_all(&input);
    let mut outputs = vec![[[0u8; 8]; REDUCTION_OUTPUTS.len()]; values.len()];
    let buffers = &mut [
        &mut *input,
        bytemuck::cast_slice_mut(&mut indices),
        bytemuck::cast_slice_mut(&mut outputs),
    ];
    // SAFETY: each buffer has an entry for each thread.
    unsafe { runner.run(kernel, ([1; 3], block), buffers, [how[0], how[1], 0, 0]) };

    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (thread, index) in indices.iter().enumerate() {
        let id = match how[0] {
            group::WARP => thread / 32,
            group::TILE => thread >> how[1],
            group::LANES => thread / 32 * 2 + *index as usize % 2,
            group::RUNS => {
                (0..=thread).rfind(|&head| head % 32 == 0 || indices[head] % 2 == 1).unwrap()
            }
            _ => 0,
        };
        groups.entry(id).or_default().push(thread);
    }
    for members in groups.values() {
        let own = || members.iter().map(|&thread| values[thread]);
        let mut expected = vec![(ty, rule.reduce(own()))];
        for index_type in [4, 2, 8].map(Type::Unsigned) {
            let mask = u64::MAX >> (64 - 8 * index_type.size());
            let (value, index) = rule
                .arg_reduce(members.iter().map(|&thread| (values[thread], indices[thread] & mask)));
            expected.extend([(ty, value), (index_type, Value::Integer(index.into()))]);
        }
        expected
            .extend([false, true].map(|greatest| (ty, Rule { greatest, ..rule }.reduce(own()))));
        expected.push((ty.magnitude(), rule.reduce(own().map(oracle::magnitude))));
        let signs = own().map(|x| oracle::function("sign", ty, [x; 3]).unwrap());
        expected.extend([expected[0], (ty, rule.reduce(signs))]);

        let mut running = values[members[0]];
        for &thread in members {
            running = rule.pick(running, values[thread]);
            let scan =
                matches!(how[0], group::WARP | group::TILE | group::RUNS).then_some((ty, running));
            for ((&(ty, expected), found), what) in
                expected.iter().chain(&scan).zip(&outputs[thread]).zip(REDUCTION_OUTPUTS)
            {
                assert_eq!(
                    ty.read(found),
                    expected,
                    "{what} of {} in thread {thread} of {block:?}, group {how:?}, on {runner}",
                    kernel.name
                );
            }
        }
    }
}

fn check_random(
    runner: &Runner,
    instance: Instance,
    block: [u32; 3],
    how: [u32; 2],
    rng: &mut Rng,
) {
    let threads = block.iter().product::<u32>() as usize;
    let density = rng.f32();
    let indices = indices(rng, threads, |rng| rng.f32() < density);
    check(runner, instance, block, how, instance.ty.sample(rng, threads), indices);
}

fn warps_and_tiles(runner: &Runner) {
    let rng = &mut Rng::with_seed(3);
    for instance in instances("reductions") {
        for _ in 0..8 {
            check_random(runner, instance, [rng.u32(33..=64), 1, 1], [group::WARP, 0], rng);
        }
        for log2 in 0..=5 {
            check_random(runner, instance, [rng.u32(33..=64), 1, 1], [group::TILE, log2], rng);
        }
    }
}

fn runs_of_lanes(runner: &Runner) {
    let rng = &mut Rng::with_seed(14);
    for instance in instances("reductions") {
        for head_density in [0.0, 0.05, 0.1, 0.2, 0.5, 1.0] {
            let thread_count = rng.usize(33..=64);
            let bits = instance.ty.sample(rng, thread_count);
            let indices = indices(rng, thread_count, |rng| rng.f32() < head_density);
            check(runner, instance, [thread_count as u32, 1, 1], [group::RUNS, 0], bits, indices);
        }
    }
}

fn sets_of_lanes(runner: &Runner) {
    let rng = &mut Rng::with_seed(4);
    for instance in instances("reductions") {
        for _ in 0..8 {
            check_random(runner, instance, [rng.u32(1..=96), 1, 1], [group::LANES, 0], rng);
        }
    }
}

fn blocks_of_awkward_sizes(runner: &Runner) {
    let rng = &mut Rng::with_seed(5);
    let shapes = AWKWARD_BLOCKS.into_iter().cycle();
    for (instance, fixed) in instances("reductions").into_iter().zip(shapes) {
        for block in
            [fixed, [rng.u32(1..=1024), 1, 1], [rng.u32(1..9), rng.u32(1..9), rng.u32(1..5)]]
        {
            check_random(runner, instance, block, [group::BLOCK, 0], rng);
        }
    }
}

fn the_extreme_in_the_last_thread_of_a_short_warp(runner: &Runner) {
    for instance in instances("reductions") {
        for threads in [3, 45, 129] {
            let mut bits = vec![instance.ty.bits_of(5.0); threads];
            bits[threads - 1] = instance.ty.bits_of(if instance.rule.greatest { 9.0 } else { 1.0 });
            for how in [group::WARP, group::BLOCK] {
                check(
                    runner,
                    instance,
                    [threads as u32, 1, 1],
                    [how, 0],
                    bits.clone(),
                    (0..threads as u64).collect(),
                );
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_block_size_and_many_masks_on_the_gpu() {
    on_each(gpus(), |gpu| {
        let (rng, instances) = (&mut Rng::with_seed(6), instances("reductions"));
        for threads in 1..=1024 {
            // The instances lie operator by operator: this takes every type, with one operator.
            for &instance in instances.chunks(12).nth(rng.usize(..4)).unwrap() {
                check_random(gpu, instance, [threads, 1, 1], [group::BLOCK, 0], rng);
            }
            let instance = instances[rng.usize(..instances.len())];
            for how in [
                [group::WARP, 0],
                [group::LANES, 0],
                [group::RUNS, 0],
                [group::TILE, rng.u32(1..5)],
            ] {
                check_random(gpu, instance, [threads, 1, 1], how, rng);
            }
        }
    });
}

fn grids_twice_with_one_mailbox(runner: &Runner) {
    let rng = &mut Rng::with_seed(7);
    for Instance { kernel, rule, ty } in instances("whole_grid") {
        let (grid, threads) = ([rng.u32(1..9), rng.u32(1..4), rng.u32(1..3)], rng.u32(1..70));
        let blocks = grid.iter().product::<u32>() as usize;
        let mut mailbox = vec![0; 8 * Mailbox::cells::<op::Max, Indexed<f64, u64>>(blocks)];
        for _ in 0..2 {
            let (mut input, mut output) =
                (ty.bytes(ty.sample(rng, blocks * threads as usize)), [0; 16]);
            // SAFETY: there is an input for each thread, and a zeroed slot for each block.
            unsafe {
                runner.run(
                    kernel,
                    (grid, [threads, 1, 1]),
                    &mut [&mut input, &mut mailbox, &mut output],
                    [0; 4],
                )
            };
            let found = (ty.read(&output), bytemuck::pod_read_unaligned(&output[8..]));
            assert_eq!(
                found,
                rule.arg_reduce(ty.read_all(&input).into_iter().zip(0..)),
                "{} on {runner}",
                kernel.name
            );
            assert!(mailbox.iter().all(|&byte| byte == 0), "{} left mail on {runner}", kernel.name);
        }
    }
}
