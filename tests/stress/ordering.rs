//! Nothing overtakes an enqueued call, on any thread or stream.

use std::sync::Arc;
use std::thread;

use cuda_minmax_host::cudarc::driver::sys::{self, CUresult};
use cuda_minmax_host::cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DriverError, LaunchConfig, PushKernelArg,
};
use cuda_minmax_host::*;

use crate::alone;

/// `delay` triggers its dependents at once, spins for 200 ms, and then sets its flag. `sample` copies
/// a flag, without waiting for the kernel before it.
const KERNELS: &str = "
.version 8.1
.target TARGET
.address_size 64
.entry delay(.param .u64 flag) {
    .reg .u64 pointer, now, deadline;
    .reg .pred is_early;
    TRIGGER
    mov.u64 deadline, %globaltimer;
    add.u64 deadline, deadline, 200000000;
spin:
    mov.u64 now, %globaltimer;
    setp.lt.u64 is_early, now, deadline;
    @is_early bra spin;
    ld.param.u64 pointer, [flag];
    st.volatile.u32 [pointer], 1;
}
.entry sample(.param .u64 flag) {
    .reg .u64 pointer;
    .reg .u32 value;
    ld.param.u64 pointer, [flag];
    ld.volatile.u32 value, [pointer];
    st.volatile.u32 [pointer + 4], value;
}";

/// Keeps a stream busy.
pub struct Delay {
    module: Arc<cudarc::driver::CudaModule>,
    flags: CudaSlice<u32>,
    address: u64,
}

impl Delay {
    pub fn new(context: &Arc<CudaContext>) -> Self {
        let [target, trigger] = if has_dependent_launch(context) {
            ["sm_90", "griddepcontrol.launch_dependents;"]
        } else {
            ["sm_75", ""]
        };
        let module = context
            .load_module(KERNELS.replace("TARGET", target).replace("TRIGGER", trigger).into())
            .unwrap();
        let stream = context.default_stream();
        let flags = stream.alloc_zeros(2).unwrap();
        let address = flags.device_ptr(&stream).0;
        // A first call compiles its kernel, which may synchronise the context.
        Queue::new(stream).unwrap().preload(DType::U8).unwrap();
        context.synchronize().unwrap();
        Self { module, flags, address }
    }

    pub fn enqueue(&self, stream: &CudaStream) {
        let config =
            LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        let function = self.module.load_function("delay").unwrap();
        // SAFETY: it writes the first flag, which the tests keep until the context is idle.
        unsafe { stream.launch_builder(&function).arg(&self.address).launch(config) }.unwrap();
    }

    /// Reads the flags on a stream that waits for no other.
    fn read_flags(&self) -> [u32; 2] {
        use cudarc::driver::result::{memcpy_dtoh_async, stream};
        let mut flags = [0; 2];
        self.flags.context().bind_to_thread().unwrap();
        // SAFETY: the stream is new, and the copy ends before `flags` does.
        unsafe {
            let own = stream::create(stream::StreamKind::NonBlocking).unwrap();
            memcpy_dtoh_async(&mut flags, self.address, own).unwrap();
            stream::synchronize(own).and(stream::destroy(own)).unwrap();
        }
        flags
    }

    pub fn has_finished(&self) -> bool {
        self.read_flags()[0] == 1
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        _ = self.flags.context().synchronize();
    }
}

fn has_dependent_launch(context: &CudaContext) -> bool {
    context.compute_capability().unwrap().0 >= 9
}

fn run_on_another_thread<T: Send>(function: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(function).join().unwrap())
}

#[test]
#[ignore = "needs a GPU"]
fn another_thread_waits_for_a_call_on_the_per_thread_stream() {
    // The queue outlives each action but the second, since dropping it would wait too.
    type Action = fn(&mut Option<Queue>, CudaSlice<u8>);
    let actions: [Action; 6] = [
        |queue, _| queue.as_mut().unwrap().synchronize().unwrap(),
        |queue, _| *queue = None,
        |queue, data| {
            assert_eq!(queue.as_mut().unwrap().extremes(&data, Nan::Propagate).unwrap().max, 5)
        },
        |_, data| assert_eq!(max(&data), Ok(5)),
        |_, data| assert_eq!(data.stream().clone_dtoh(&data).unwrap(), [5]),
        |_, data| {
            let stream = data.stream().clone();
            drop(data);
            assert_eq!(stream.clone_dtoh(&stream.clone_htod(&[7u8]).unwrap()).unwrap(), [7]);
        },
    ];
    let (_turn, context) = alone();
    for (number, action) in actions.into_iter().enumerate() {
        let (delay, stream) = (Delay::new(&context), context.per_thread_stream());
        let (mut queue, mut data) =
            (Queue::new(stream.clone()).unwrap(), stream.clone_htod(&[9u8]).unwrap());
        delay.enqueue(&stream);
        queue.clamp_in_place(&mut data, 0, 5).unwrap();
        assert!(!delay.has_finished(), "enqueueing waited");
        let mut queue = Some(queue);
        run_on_another_thread(|| action(&mut queue, data));
        assert!(delay.has_finished(), "action {number} did not wait");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn an_untracked_queue_on_the_per_thread_stream_follows_its_own_calls() {
    let (_turn, context) = alone();
    // SAFETY: the buffer is used through one queue, and outlives its work.
    unsafe { context.disable_event_tracking() };
    let (delay, stream) = (Delay::new(&context), context.per_thread_stream());
    let (mut queue, mut data) =
        (Queue::new(stream.clone()).unwrap(), stream.clone_htod(&[9u8]).unwrap());
    delay.enqueue(&stream);
    queue.clamp_in_place(&mut data, 0, 5).unwrap();
    assert_eq!(run_on_another_thread(|| queue.extremes(&data, Nan::Propagate).unwrap().max), 5);
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffers_own_stream_waits_for_a_read_that_a_later_one_hides() {
    let (_turn, context) = alone();
    let delay = Delay::new(&context);
    let mut queue = Queue::new(context.new_stream().unwrap()).unwrap();
    for owner in
        [context.new_stream().unwrap(), context.default_stream(), context.per_thread_stream()]
    {
        for is_freed in [false, true] {
            let (mut data, mut greatest) =
                (owner.clone_htod(&[3u8]).unwrap(), queue.stream().alloc_zeros(1).unwrap());
            delay.enqueue(queue.stream());
            queue.reduce(&data, Reduction::all(1), Outputs::new().max(&mut greatest)).unwrap();
            let _kept = run_on_another_thread(|| {
                owner.clone_dtoh(&data).unwrap();
                if is_freed {
                    drop(data);
                    return owner.clone_htod(&[9]).unwrap();
                }
                owner.memcpy_htod(&[9], &mut data).unwrap();
                data
            });
            assert_eq!(queue.stream().clone_dtoh(&greatest).unwrap(), [3], "freed: {is_freed}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn an_error_pending_in_cudarc_fails_the_call_that_it_would_leave_unordered() {
    let (_turn, context) = alone();
    let (mut queue, owner) =
        (Queue::new(context.new_stream().unwrap()).unwrap(), context.new_stream().unwrap());
    let (input, mut output) =
        (owner.clone_htod(&[9u8]).unwrap(), owner.clone_htod(&[1u8]).unwrap());
    let code = CUresult::CUDA_ERROR_INVALID_VALUE;
    context.record_err::<()>(Err(DriverError(code)));
    assert_eq!(queue.clamp(&input, 0, 5, &mut output), Err(Error::PendingInCudarc(code)));
    context.record_err::<()>(Err(DriverError(code)));
    assert_eq!(queue.max_in_place(&mut output, 7), Err(Error::PendingInCudarc(code)));
    assert_eq!(owner.clone_dtoh(&output).unwrap(), [1]);
    queue.clamp(&input, 0, 5, &mut output).unwrap();
    assert_eq!(owner.clone_dtoh(&output).unwrap(), [5]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_dependent_launch_after_a_call_does_not_overlap_the_kernel_before_it() {
    let (_turn, context) = alone();
    // SAFETY: there is one stream. Events between the launches would prevent any overlap.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream().unwrap();
    let mut queue = Queue::new(stream.clone()).unwrap();
    let [mut data, mut greatest] = [(); 2].map(|()| stream.alloc_zeros::<u8>(4096).unwrap());
    for reduction in [None, Some(Reduction::all(4096)), Some(Reduction::columns(64, 64))] {
        let delay = Delay::new(&context);
        let sample = delay.module.load_function("sample").unwrap();
        delay.enqueue(&stream);
        match reduction {
            None => queue.clamp_in_place(&mut data, 0, 1),
            Some(reduction) => queue.reduce(&data, reduction, Outputs::new().max(&mut greatest)),
        }
        .unwrap();
        let mut attribute = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: 1,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: 1,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            hStream: stream.cu_stream(),
            attrs: &mut attribute,
            numAttrs: has_dependent_launch(&context).into(),
        };
        let mut params = [(&raw const delay.address).cast_mut().cast()];
        // SAFETY: it accesses the two flags, which outlive it.
        unsafe {
            sys::cuLaunchKernelEx(
                &config,
                sample.cu_function(),
                params.as_mut_ptr(),
                std::ptr::null_mut(),
            )
        }
        .result()
        .unwrap();
        stream.synchronize().unwrap();
        assert_eq!(delay.read_flags(), [1, 1]);
    }
}
