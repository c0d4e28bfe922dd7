//! Runs one block to its end.

use std::cell::RefCell;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use cuda_minmax::block::SCRATCH_BYTES;
use cuda_minmax::emulation::Instruction;

use crate::warp::{self, State};
use crate::{Launch, ResetCurrentThread, Thread};

/// Enough for an unoptimised kernel and a panic's backtrace. Only the pages in use take memory.
const STACK_BYTES: usize = 1 << 20;
/// Shared memory starts as this, so that reading it too early gives a wrong answer.
const JUNK: u128 = 0x7f7f_7f7f_8080_8080_ffff_ffff_7e7e_7e7e;

type Lane = Coroutine<u32, Instruction, ()>;

thread_local! {
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

pub fn run(launch: &Launch, block: [u32; 3], kernel: &dyn Fn()) {
    // The words after the dynamic part show a write past what the launch asked for.
    let used = SCRATCH_BYTES + launch.shared_bytes;
    let mut shared = vec![JUNK; used.div_ceil(16) + 64];
    let scratch = shared.as_mut_ptr().expose_provenance();
    let dynamic = scratch + SCRATCH_BYTES;

    let mut lanes: Vec<Lane> = (0..launch.block.iter().product())
        .map(|index| {
            let stack = SPARE_STACKS.with_borrow_mut(Vec::pop);
            let stack = stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("a stack"));
            // SAFETY: the coroutines are finished or dropped before this function's borrows end.
            unsafe {
                Coroutine::with_stack_unchecked(stack, move |scheduler, _| {
                    let thread = Thread { launch, block, index, scratch, dynamic, scheduler };
                    thread.make_current();
                    kernel();
                })
            }
        })
        .collect();
    schedule(&mut lanes, fastrand::Rng::with_seed(block[0].into()));

    assert!(shared[used.div_ceil(16)..].iter().all(|&word| word == JUNK), "shared memory overrun");
    SPARE_STACKS.with_borrow_mut(|spare| spare.extend(lanes.into_iter().map(Lane::into_stack)));
}

fn schedule(lanes: &mut [Lane], mut rng: fastrand::Rng) {
    let mut states = vec![State::Ready(0); lanes.len()];
    loop {
        let mut warps: Vec<_> = lanes.chunks_mut(32).zip(states.chunks_mut(32)).collect();
        rng.shuffle(&mut warps);
        for (lanes, states) in warps {
            run_warp(lanes, states);
        }
        if states.iter().all(|&state| state == State::Exited) {
            return;
        }
        let at_barrier = State::Waiting(Instruction::Barrier);
        if let Some(thread) = states.iter().position(|&state| state != at_barrier) {
            let waiting = states.iter().find(|&&state| state != State::Exited);
            panic!(
                "stuck at {waiting:?}, which not all reach: thread {thread} is {:?}",
                states[thread]
            );
        }
        states.fill(State::Ready(0));
    }
}

fn run_warp(lanes: &mut [Lane], states: &mut [State]) {
    loop {
        for (lane, state) in lanes.iter_mut().zip(&mut *states) {
            if let State::Ready(answer) = *state {
                // Also on a panic, which would leave it pointing into a freed stack.
                let _reset = ResetCurrentThread;
                *state = match lane.resume(answer) {
                    CoroutineResult::Yield(instruction) => State::Waiting(instruction),
                    CoroutineResult::Return(()) => State::Exited,
                };
            }
        }
        if !warp::answer_one_instruction(states) {
            return;
        }
    }
}
