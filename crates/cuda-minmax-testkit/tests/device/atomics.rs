//! Atomics on global and shared memory.

use cuda_minmax::{atomic, op};
use cuda_minmax_probes::collectives::update;
use cuda_minmax_testkit::runner::Runner;
use fastrand::Rng;

use crate::{Instance, emulated_and_on_gpu, instances};

emulated_and_on_gpu!(
    random_updates,
    every_edge_in_the_cell_against_every_edge,
    from_minus_one,
    values_with_indices,
    arrays_lane_by_lane
);

const FORMS: [u32; 6] = [
    update::PLAIN,
    update::FETCH,
    update::CONTENDED,
    update::SHARED,
    update::MIXED,
    update::BY_CELL,
];

/// One block, in which thread `n` offers `offers[n]` to cell `targets[n]`.
fn check(
    runner: &Runner,
    instance: Instance,
    form: u32,
    cells: &[u64],
    offers: &[u64],
    mut targets: Vec<u32>,
) {
    let Instance { kernel, rule, ty } = instance;
    let (mut memory, mut input) =
        (ty.bytes(cells.iter().copied()), ty.bytes(offers.iter().copied()));
    // A small cell's atomic covers the word around it.
    memory.resize(memory.len().next_multiple_of(4), 0);
    let (before, offers) = (ty.read_all(&memory), ty.read_all(&input));
    let (shape, numbers) =
        (([1; 3], [offers.len() as u32, 1, 1]), [form, cells.len() as u32, 0, 0]);
    // SAFETY: each thread has an offer and the number of a cell that exists.
    unsafe {
        runner.run(
            kernel,
            shape,
            &mut [&mut input, bytemuck::cast_slice_mut(&mut targets), &mut memory],
            numbers,
        )
    };

    let fetched = ty.read_all(&input);
    for (cell, (after, before)) in ty.read_all(&memory).into_iter().zip(before).enumerate() {
        let threads: Vec<_> =
            (0..offers.len()).filter(|&thread| targets[thread] == cell as u32).collect();
        let context = format!("{} in form {form} on {runner}, from {before:?}", kernel.name);
        assert_eq!(
            after,
            rule.reduce(threads.iter().map(|&thread| offers[thread]).chain([before])),
            "{context}"
        );
        if form == update::FETCH {
            // The updates that changed the cell must form one chain from its first value to its last.
            let step =
                |&thread: &usize| (fetched[thread], rule.pick(fetched[thread], offers[thread]));
            let mut changes: Vec<_> =
                threads.iter().map(step).filter(|(old, new)| old != new).collect();
            let mut history = vec![before];
            while let Some(next) = changes.iter().position(|(old, _)| Some(old) == history.last()) {
                history.push(changes.swap_remove(next).1);
            }
            assert!(
                changes.is_empty() && history.last() == Some(&after),
                "{context}: {history:?}, {changes:?}"
            );
            assert!(threads.iter().all(|&thread| history.contains(&fetched[thread])), "{context}");
        }
    }
}

fn random_updates(runner: &Runner) {
    let rng = &mut Rng::with_seed(8);
    for instance in instances("atomics") {
        for (form, cells) in
            FORMS.into_iter().flat_map(|form| [1, 1, 2, 7, 40].map(|cells| (form, cells)))
        {
            let threads = rng.usize(1..300);
            let targets = (0..threads).map(|_| rng.u32(..cells as u32)).collect();
            check(
                runner,
                instance,
                form,
                &instance.ty.sample(rng, cells),
                &instance.ty.sample(rng, threads),
                targets,
            );
        }
    }
}

/// Among these: -MAX against -0, and each kind of NaN in the cell.
fn every_edge_in_the_cell_against_every_edge(runner: &Runner) {
    for instance in instances("atomics") {
        let edges = instance.ty.edges();
        let pairs: Vec<_> =
            edges.iter().flat_map(|&cell| edges.iter().map(move |&offer| (cell, offer))).collect();
        for (form, pairs) in
            FORMS.into_iter().flat_map(|form| pairs.chunks(400).map(move |pairs| (form, pairs)))
        {
            let (cells, offers): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            check(runner, instance, form, &cells, &offers, (0..pairs.len() as u32).collect());
        }
    }
}

fn from_minus_one(runner: &Runner) {
    for instance in instances("atomics") {
        let offers: Vec<_> = (0..512).map(|n| instance.ty.bits_of(n.into())).collect();
        for form in FORMS {
            check(runner, instance, form, &[instance.ty.bits_of(-1.0)], &offers, vec![0; 512]);
        }
    }
}

fn values_with_indices(runner: &Runner) {
    let rng = &mut Rng::with_seed(9);
    for Instance { kernel, rule, ty } in instances("indexed_atomic").repeat(12) {
        let (thread_count, cell_count) = (rng.u32(1..100), rng.u32(1..8));
        let mut input = ty.bytes(ty.sample(rng, thread_count as usize));
        let mut indices: Vec<_> =
            (0..thread_count).map(|thread| rng.u32(..) << 8 | thread).collect();
        for form in [update::PLAIN, update::BY_CELL] {
            let mut cells = vec![0; 8 * cell_count as usize];
            let mut output = vec![0; 2 * cells.len()];
            for (form, block_size) in [(form, thread_count), (update::FETCH, cell_count)] {
                let buffers = &mut [
                    &mut *input,
                    bytemuck::cast_slice_mut(&mut indices),
                    &mut cells,
                    &mut output,
                ];
                let (shape, numbers) = (([1; 3], [block_size, 1, 1]), [form, cell_count, 0, 0]);
                // SAFETY: each thread has a value and an index, and each cell has two outputs.
                unsafe { runner.run(kernel, shape, buffers, numbers) };
            }
            let offers = ty.read_all(&input).into_iter().zip(indices.iter().map(|&n| u64::from(n)));
            for (cell, output) in output.chunks(16).enumerate() {
                let context = format!("cell {cell} of {} in form {form} on {runner}", kernel.name);
                let offers = offers
                    .clone()
                    .filter(|(_, index)| index % u64::from(cell_count) == cell as u64);
                if offers.clone().count() == 0 {
                    assert_eq!(cells[8 * cell..][..8], [0; 8], "{context}");
                    continue;
                }
                let found = (ty.read(output), bytemuck::pod_read_unaligned(&output[8..]));
                assert_eq!(found, rule.arg_reduce(offers), "{context}");
            }
        }
    }
}

fn arrays_lane_by_lane(runner: &Runner) {
    let rng = &mut Rng::with_seed(10);
    for Instance { kernel, rule, ty } in instances("array_atomics").repeat(8) {
        let thread_count = rng.u32(1..100);
        let mut input = ty.bytes(ty.sample(rng, 3 * thread_count as usize));
        let mut cells = ty.bytes(ty.sample(rng, 12));
        let (offers, before) = (ty.read_all(&input), ty.read_all(&cells));
        // SAFETY: each thread has three offers, and there are four cells of three.
        unsafe {
            runner.run(
                kernel,
                ([1; 3], [thread_count, 1, 1]),
                &mut [&mut input, &mut cells],
                [0; 4],
            )
        };
        for (index, found) in ty.read_all(&cells).into_iter().enumerate() {
            let lane_offers = offers.iter().copied().skip(index % 3).step_by(3);
            let expected = rule.reduce(lane_offers.chain([before[index]]));
            assert_eq!(found, expected, "element {index} of {} on {runner}", kernel.name);
        }
    }
}

#[test]
fn cpu_threads_race_for_a_cell_that_holds_nan() {
    let cells = [f32::NAN, -f32::NAN].repeat(5000).into_iter().map(f32::to_bits);
    let cells: Vec<_> = cells.map(std::sync::atomic::AtomicU32::new).collect();
    std::thread::scope(|scope| {
        for offer in [-3.0f32, -1.0, f32::NAN, -2.0] {
            let cells = &cells;
            scope.spawn(move || {
                // SAFETY: all threads use the same operator on cells that outlive them.
                cells.iter().for_each(|cell| unsafe {
                    atomic::reduce(op::Max, cell.as_ptr().cast(), offer)
                })
            });
        }
    });
    assert!(cells.into_iter().all(|cell| f32::from_bits(cell.into_inner()) == -1.0));
}
