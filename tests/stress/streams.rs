//! Graphs, threads, and buffers that go away while work is in flight.

use std::sync::Arc;

use cuda_minmax_host::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cuda_minmax_host::cudarc::driver::{CudaSlice, CudaStream};
use cuda_minmax_host::*;

use crate::alone;

const LEN: usize = 1 << 22;
const INSTANTIATE: CUgraphInstantiate_flags =
    CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;

fn with_peak(stream: &Arc<CudaStream>, at: usize) -> CudaSlice<i16> {
    let mut data = stream.alloc_zeros(LEN).unwrap();
    stream.memcpy_htod(&[1], &mut data.slice_mut(at..=at)).unwrap();
    data
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_outlives_its_queue_and_runs_beside_other_work() {
    let (_turn, context) = alone();
    // SAFETY: each buffer is used on one stream only.
    unsafe { context.disable_event_tracking() };
    let [stream, other_stream] = [(); 2].map(|()| context.new_stream().unwrap());
    let (mut data, mut index) = (with_peak(&stream, 5), stream.alloc_zeros(1).unwrap());
    stream.synchronize().unwrap();

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    let mut queue = Queue::new(stream.clone()).unwrap();
    for _ in 0..50 {
        queue.imax(&data, Vector::dense(LEN), &mut index, 0).unwrap();
    }
    assert_eq!(max(&data), Err(Error::BlockingInCapture));
    drop(queue);
    let graph = stream.end_capture(INSTANTIATE).unwrap().unwrap();

    let other = with_peak(&other_stream, 77);
    for round in 1..50 {
        let at = round * 80_001;
        stream.memcpy_htod(&[round as i16 + 1], &mut data.slice_mut(at..=at)).unwrap();
        graph.launch().unwrap();
        assert_eq!(argmax(&other), Ok(77));
        assert_eq!(stream.clone_dtoh(&index).unwrap(), [at as u64]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_and_a_queue_may_be_dropped_while_in_use() {
    let (_turn, context) = alone();
    let [stream, owner] = [(); 2].map(|()| context.new_stream().unwrap());
    let mut index = stream.alloc_zeros(1).unwrap();
    for at in (0..LEN).step_by(LEN / 20) {
        let (data, mut queue) = (with_peak(&owner, at), Queue::new(stream.clone()).unwrap());
        (0..20).for_each(|_| queue.imax(&data, Vector::dense(LEN), &mut index, 0).unwrap());
        drop(data);
        let _likely_in_its_place = with_peak(&owner, LEN - 1 - at);
        drop(queue);
        assert_eq!(stream.clone_dtoh(&index).unwrap(), [at as u64]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_queue_on_the_per_thread_stream_may_change_threads() {
    let (_turn, context) = alone();
    let stream = context.per_thread_stream();
    let mut jobs: Vec<_> =
        (0..8).map(|at| (with_peak(&stream, at), stream.alloc_zeros(1).unwrap())).collect();
    let mut queue = Queue::new(stream.clone()).unwrap();
    queue.synchronize().unwrap();
    for (data, index) in &mut jobs {
        let enqueue =
            || (0..100).for_each(|_| queue.imax(data, Vector::dense(LEN), index, 0).unwrap());
        std::thread::scope(|scope| _ = scope.spawn(enqueue));
    }
    queue.synchronize().unwrap();
    for (at, (_, index)) in (0..).zip(&jobs) {
        assert_eq!(stream.clone_dtoh(index).unwrap(), [at]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_busy_queue_dropped_during_a_capture_returns_its_scratch() {
    let (_turn, context) = alone();
    // SAFETY: there is one stream.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream().unwrap();
    let (data, mut index) = (with_peak(&stream, 5), stream.alloc_zeros::<u64>(1).unwrap());
    let mut measure_free_bytes_after = |rounds| {
        for _ in 0..rounds {
            let mut queue = Queue::new(stream.clone()).unwrap();
            (0..20).for_each(|_| queue.imax(&data, Vector::dense(LEN), &mut index, 0).unwrap());
            stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
            drop(queue);
            stream.end_capture(INSTANTIATE).unwrap();
            assert_eq!(stream.clone_dtoh(&index).unwrap(), [5]);
        }
        context.mem_get_info().unwrap().0
    };
    let (before, after) = (measure_free_bytes_after(2), measure_free_bytes_after(50));
    assert!(after >= before, "{} bytes were lost, or taken by another process", before - after);
}

#[test]
#[ignore = "needs a GPU"]
fn the_workspace_grows_in_a_stream_and_in_a_graph() {
    let (_turn, context) = alone();
    // SAFETY: there is one stream.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream().unwrap();
    let mut data = stream.alloc_zeros::<u8>(1 << 30).unwrap();
    stream.memcpy_htod(&[1], &mut data.slice_mut(2000..2001)).unwrap();
    let mut indices = stream.alloc_zeros::<i64>(4).unwrap();
    let enqueue_all = |indices: &mut CudaSlice<i64>| {
        let mut queue = Queue::new(stream.clone()).unwrap();
        for (position, size) in [64, 256, 1024, 128].into_iter().enumerate() {
            // No two axes coalesce, so there are `size * size` partial results.
            let reversed =
                Reduction::view(&[size, size, size], &[1, size, size * size], &[0, 1, 2]);
            let index = &mut indices.slice_mut(position..=position);
            queue.reduce(&data, reversed, Outputs::new().argmax(index)).unwrap();
            assert!(cuda_minmax_host::testing::take_last_plan().workspace_bytes > 0);
        }
    };
    let expected = [64, 256, 1024, 128].map(|size| (2000 % size * size + 2000 / size) * size);
    enqueue_all(&mut indices);
    assert_eq!(stream.clone_dtoh(&indices).unwrap(), expected);

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    enqueue_all(&mut indices);
    let graph = stream.end_capture(INSTANTIATE).unwrap().unwrap();
    for _ in 0..3 {
        stream.memset_zeros(&mut indices).unwrap();
        graph.launch().unwrap();
        assert_eq!(stream.clone_dtoh(&indices).unwrap(), expected);
    }
}
