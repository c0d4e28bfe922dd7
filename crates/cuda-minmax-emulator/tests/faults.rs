//! The emulator must fail on kernels that a GPU would hang on or answer wrongly.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cuda_minmax::warp::Lanes;
use cuda_minmax::{Group, atomic, block, global, grid, op, shared, thread, warp};
use cuda_minmax_emulator::{Buffer, Launch};

fn run(threads: u32, kernel: impl Fn()) {
    Launch { grid: [1; 3], block: [threads, 1, 1], shared_bytes: 16, has_redux: false }
        .run(&kernel);
}

#[test]
#[should_panic(expected = "stuck at Some(Waiting(Barrier))")]
fn a_barrier_that_one_thread_skips() {
    run(64, || {
        if thread::index() != 40 {
            block::barrier();
        }
    });
}

#[test]
#[should_panic(expected = "which not all reach")]
fn a_warp_instruction_that_one_lane_skips() {
    run(32, || {
        if thread::lane() != 5 {
            warp::reduce(op::Max, 1);
        }
        block::barrier();
    });
}

#[test]
#[should_panic(expected = "lane 0 does not reach a shuffle")]
fn a_shuffle_from_a_lane_that_has_exited() {
    run(32, || {
        if thread::lane() != 0 {
            warp::scan(op::Max, 1);
        }
    });
}

#[test]
#[should_panic(expected = "not in its own mask")]
fn a_mask_without_the_caller() {
    // SAFETY: not kept, and the emulator is there to say so.
    run(3, || _ = unsafe { Lanes::from_mask(0b110) }.reduce(op::Max, 1));
}

#[test]
#[should_panic(expected = "Spin")]
fn waiting_for_a_post_that_never_comes() {
    let cell = Cell::new(0);
    run(1, || {
        // SAFETY: the cell is there; the emulator reports the missing post.
        _ = unsafe { grid::Mailbox::from_raw(cell.as_ptr()) }.take::<_, i32, 1>(op::Max, [0])
    });
}

#[test]
#[should_panic(expected = "Spin")]
fn polling_a_cell_that_is_never_written() {
    let cell = Buffer::<u64>::zeroed(1);
    run(1, || {
        // SAFETY: the buffer holds the cell.
        while unsafe { global::load_relaxed(cell.as_ptr()) } == 0 {
            grid::spin();
        }
    });
}

#[test]
#[should_panic(expected = "shared memory overrun")]
fn a_write_past_dynamic_shared_memory() {
    // SAFETY: the emulator keeps guard words there.
    run(1, || unsafe { shared::dynamic::<u32>().add(4).write(1) });
}

#[test]
#[should_panic(expected = "block [1025, 1, 1] must have 1 to 1024 threads")]
fn a_block_that_is_too_large() {
    run(1025, || ());
}

fn get_panic_message(kernel: impl Fn()) -> Option<String> {
    let payload = catch_unwind(AssertUnwindSafe(|| run(1, kernel))).err()?;
    Some(*payload.downcast().unwrap())
}

#[test]
fn every_kind_of_access_is_checked_at_both_ends() {
    type Access = unsafe fn(*mut u8);
    // SAFETY: only in-bounds accesses are made. The emulator panics before any other.
    let accesses: [(usize, Access); 15] = unsafe {
        [
            (16, |address| _ = global::load(address.cast::<[u32; 4]>())),
            (2, |address| global::store(address.cast(), 1u16)),
            (16, |address| _ = global::load_streaming(address.cast::<[u32; 4]>())),
            (4, |address| _ = global::load_stale(address.cast::<u32>())),
            (8, |address| _ = global::load_relaxed(address.cast())),
            (8, |address| global::store_relaxed(address.cast(), 1)),
            (4, |address| _ = global::fetch_add(address.cast(), 1)),
            (4, |address| atomic::reduce_by_cell(op::Max, address.cast(), 1i32)),
            (1, |address| global::prefetch(address)),
            (4, |address| atomic::reduce(op::Max, address.cast(), 1i32)),
            (8, |address| _ = atomic::fetch_reduce(op::Max, address.cast(), 1f64)),
            (2, |address| atomic::reduce_contended(op::Max, address.cast(), 1u16)),
            (8, |address| atomic::arg_reduce(op::Max, address.cast(), 1f32, 0)),
            (8, |address| grid::Mailbox::from_raw(address.cast()).post_bits(0, 1)),
            (16, |address| shared::Address::of(shared::dynamic()).start_copy(address)),
        ]
    };
    for (size, access) in accesses {
        let buffer = Buffer::<u8>::zeroed(32);
        let signed_size = size.cast_signed();
        let access_at = |offset| {
            // SAFETY: as above.
            get_panic_message(|| unsafe { access(buffer.as_mut_ptr().wrapping_offset(offset)) })
        };
        assert_eq!([access_at(0), access_at(32 - signed_size)], [None, None]);
        for offset in [-signed_size, 32, 1 << 20] {
            let expected =
                format!("{size} bytes at offset {offset} of the nearest buffer, which has 32");
            let message = access_at(offset).expect(&expected);
            assert!(message.contains(&expected), "{message}");
        }
    }
}

#[test]
#[should_panic(expected = "thread [1, 0, 0] of block [0, 0, 0] accesses 16 bytes at offset 16")]
fn a_vector_that_straddles_the_end() {
    let buffer = Buffer::<f32>::zeroed(7);
    run(2, || {
        // SAFETY: the emulator panics before the second load.
        _ = unsafe { global::load(buffer.as_ptr().cast::<[f32; 4]>().add(thread::global_index())) }
    });
}

#[test]
#[should_panic(expected = "out-of-bounds global access")]
fn a_buffer_that_was_dropped() {
    let _live = Buffer::<u32>::zeroed(1);
    let stale = Buffer::<u32>::zeroed(1).as_ptr();
    // SAFETY: the emulator panics before the load.
    run(1, || _ = unsafe { global::load(stale) });
}

#[test]
#[should_panic(expected = "write at offset 12 of a buffer of 12 bytes")]
fn a_plain_write_past_a_buffer() {
    let buffer = Buffer::<u32>::zeroed(3);
    // SAFETY: the buffer's allocation has a guard zone there.
    run(4, || unsafe { buffer.as_mut_ptr().add(thread::global_index()).write(0) });
}

#[test]
fn shared_memory_takes_atomics_but_not_global_loads() {
    let _buffer = Buffer::<u32>::zeroed(1);
    // SAFETY: the launch has 16 bytes of dynamic shared memory.
    unsafe {
        assert_eq!(get_panic_message(|| atomic::reduce(op::Max, shared::dynamic(), 1u32)), None);
        let message = get_panic_message(|| _ = global::load(shared::dynamic::<u32>())).unwrap();
        assert!(message.contains("accesses shared memory as global memory"), "{message}");
    }
}
