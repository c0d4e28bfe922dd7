//! Safe code that takes memory, streams or buffers away at a bad moment.

use std::iter;

use cuda_minmax_host::cudarc::driver::result;
use cuda_minmax_host::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cuda_minmax_host::*;

use crate::alone;

/// Bytes that take the GPU far longer to read than the host to enqueue.
const LEN: usize = 1 << 28;

#[test]
#[ignore = "needs a GPU"]
fn a_graph_cannot_capture_a_buffer_that_safe_code_may_free() {
    let (_turn, context) = alone();
    let stream = context.per_thread_stream();
    let mut data = stream.clone_htod(&[9u8]).unwrap();
    let mut queue = Queue::new(stream.clone()).unwrap();
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    let refused = Err(Error::TrackedInCapture { what: "the output" });
    assert_eq!(queue.clamp_in_place(&mut data, 0, 1), refused);
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    stream.end_capture(flags).unwrap();

    queue.clamp_in_place(&mut data, 0, 5).unwrap();
    assert_eq!(stream.clone_dtoh(&data).unwrap(), [5]);
}

#[test]
#[ignore = "needs a GPU"]
fn work_is_not_lost_with_the_last_stream() {
    let (_turn, context) = alone();
    let owner = context.default_stream();
    let mut data = owner.alloc_zeros::<u8>(LEN).unwrap();
    let mut queue = Queue::new(context.new_stream().unwrap()).unwrap();
    (1..=100).for_each(|floor| queue.max_in_place(&mut data, floor).unwrap());
    drop(queue);
    assert_eq!(owner.clone_dtoh(&data.slice(LEN - 1..)).unwrap(), [100]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_write_waits_for_a_slow_reader_that_a_quick_one_followed() {
    let (_turn, context) = alone();
    let [mut slow, mut quick] =
        [(); 2].map(|()| Queue::new(context.new_stream().unwrap()).unwrap());
    let stream = quick.stream().clone();
    let mut ballast = stream.alloc_zeros::<u8>(LEN).unwrap();
    let [mut shared, mut early, mut late] = [(); 3].map(|()| stream.clone_htod(&[1u8]).unwrap());

    (0..100).for_each(|_| slow.max_in_place(&mut ballast, 1).unwrap());
    slow.max(&shared, 0, &mut late).unwrap();
    quick.max(&shared, 0, &mut early).unwrap();
    quick.max_in_place(&mut shared, 2).unwrap();
    assert_eq!(stream.clone_dtoh(&late).unwrap(), [1]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_gpu_is_an_error_and_calls_work_once_there_is_room() {
    let (_turn, context) = alone();
    let data = context.default_stream().clone_htod(&[4i16, 9, 2]).unwrap();
    let mut hoard = Vec::new();
    for bytes in (20..36).rev().map(|power| 1 << power) {
        // SAFETY: the context is current, and the memory is never read.
        hoard.extend(iter::from_fn(|| unsafe { result::malloc_sync(bytes) }.ok()));
    }
    let while_full = argmax(&data);
    // SAFETY: each was allocated above, and is freed once.
    hoard.into_iter().for_each(|address| unsafe { result::free_sync(address) }.unwrap());
    assert_eq!((while_full, argmax(&data)), (Err(Error::OutOfMemory), Ok(1)));
}
