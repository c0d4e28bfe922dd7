//! The one launch site, and the ordering that a stream's own does not give.

use std::ptr;
use std::thread::{self, ThreadId};

use cuda_minmax_kernels::common::{Kernel, Workspace};
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUcontext, CUlaunchAttributeID, CUstream};

use super::capture::{Capture, run_in_relaxed_capture_mode};
use super::workspace::QueueMemory;
use super::{
    CallState, Context, ContextGuard, Event, Executor, HostPage, LEGACY_STREAM, Launch, Plan,
    Target, Tuning, is_per_thread_stream, modules,
};
use crate::error::Result;

pub struct GpuExecutor {
    stream: CUstream,
    context_handle: CUcontext,
    context: &'static Context,
    /// The `sm_` number of the kernels that it launches.
    build: u32,
    memory: QueueMemory,
    fence: Option<Event>,
    /// The thread that last launched, until the stream has been waited for.
    launching_thread: Option<ThreadId>,
    /// The current call's.
    capture: Option<Capture>,
    needs_fence: bool,
}

// SAFETY: the driver lets any thread use these handles.
unsafe impl Send for GpuExecutor {}

impl GpuExecutor {
    /// # Safety
    ///
    /// `stream` belongs to `context_handle`, and both outlive the executor.
    pub unsafe fn new(stream: CUstream, context_handle: CUcontext) -> Result<Self> {
        // SAFETY: the context is alive, and is current for the other calls.
        let (context, memory) = unsafe {
            let _guard = ContextGuard::enter(context_handle)?;
            let context = Context::get(context_handle)?;
            (context, QueueMemory::new(context)?)
        };
        Ok(Self {
            stream,
            context_handle,
            context,
            build: modules::select_build(context.compute_capability)?,
            memory,
            fence: None,
            launching_thread: None,
            capture: None,
            needs_fence: false,
        })
    }

    pub fn get_target(&self) -> Target {
        Target {
            multiprocessors: self.context.multiprocessors,
            shared_bytes: self.context.dynamic_shared_bytes,
            has_dependent_launch: self.build >= 90,
            tuning: Tuning::default(),
            forced_strategy: None,
        }
    }

    /// Launches the newest build for `compute_capability` that this GPU runs, and returns its number.
    #[cfg(feature = "testing")]
    pub fn select_build(&mut self, compute_capability: u32) -> Result<u32> {
        self.build =
            modules::select_build(compute_capability.min(self.context.compute_capability))?;
        Ok(self.build)
    }

    /// Orders all blocking streams' later work after their earlier work. The host does not wait.
    fn record_fence(&mut self) -> Result<&Event> {
        // SAFETY: during a call the context is current.
        unsafe {
            let event = self.fence.take().map_or_else(|| Event::new(), Ok)?;
            let event = self.fence.insert(event);
            event.record(LEGACY_STREAM).map(|()| &*event)
        }
    }

    /// Orders this thread's per-thread stream after those that earlier work may be on.
    fn follow_other_threads(&mut self) -> Result<()> {
        let may_follow =
            self.launching_thread.map_or(self.needs_fence, |id| id != thread::current().id());
        if may_follow {
            let stream = self.stream;
            // SAFETY: the stream is alive, and during a call its context is current.
            unsafe { self.record_fence()?.block(stream) }?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Executor::execute`], with a `workspace` for the launch's plan.
    unsafe fn launch(&self, launch: &Launch, workspace: &Workspace) -> Result<()> {
        // SAFETY: during a call the context is current.
        let function = unsafe { self.context.load_function(self.build, launch.kernel) }?;
        let mut dependent_launch = sys::CUlaunchAttribute {
            id: CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: launch.grid[0],
            gridDimY: launch.grid[1],
            gridDimZ: launch.grid[2],
            blockDimX: launch.block[0],
            blockDimY: launch.block[1],
            blockDimZ: launch.block[2],
            sharedMemBytes: launch.shared_bytes,
            hStream: self.stream,
            attrs: &mut dependent_launch,
            numAttrs: function.uses_dependent_launch.into(),
        };
        let mut params = [launch.get_params_pointer(), ptr::from_ref(workspace).cast()]
            .map(|it| it.cast_mut().cast());
        // SAFETY: those are the kernel's two parameters, which the driver only reads.
        let status = unsafe {
            sys::cuLaunchKernelEx(&config, function.handle, params.as_mut_ptr(), ptr::null_mut())
        };
        Ok(status.result()?)
    }
}

impl Executor for GpuExecutor {
    fn begin_call(&mut self, needs_fence: bool) -> Result<CallState> {
        // SAFETY: the stream and its context are alive.
        let (guard, capture) =
            unsafe { (ContextGuard::enter(self.context_handle)?, Capture::query(self.stream)?) };
        (self.capture, self.needs_fence) = (capture, needs_fence);
        if capture.is_none() && is_per_thread_stream(self.stream) {
            self.follow_other_threads()?;
        }
        Ok(CallState { is_capturing: capture.is_some(), _context: Some(guard) })
    }

    unsafe fn execute(&mut self, plan: &Plan) -> Result<()> {
        // SAFETY: during a call the context is current. The plan's requirements are the caller's.
        unsafe {
            // A kernel that fails to load must not leave the outputs half written.
            plan.launches.iter().skip(1).try_for_each(|launch| self.preload(launch.kernel))?;
            let workspace = self.memory.prepare_workspace(plan, self.capture)?;
            let launched =
                plan.launches.iter().try_for_each(|launch| self.launch(launch, &workspace));
            if launched.is_err() && plan.uses_mailbox {
                // The kernel that would have zeroed it may be the one that failed.
                let bytes = Workspace::MAILBOX_CELLS as usize * size_of::<u64>();
                _ = result::memset_d8_async(workspace.mailbox.addr() as u64, 0, bytes, self.stream);
            }
            if self.capture.is_some() {
                return launched;
            }
            self.launching_thread = Some(thread::current().id());
            self.memory.record_use(plan, self.stream)?;
            if self.needs_fence {
                self.record_fence()?;
            }
            launched
        }
    }

    fn synchronize(&mut self) -> Result<()> {
        // SAFETY: the stream is alive.
        run_in_relaxed_capture_mode(|| Ok(unsafe { result::stream::synchronize(self.stream) }?))?;
        self.launching_thread = None;
        Ok(())
    }

    fn preload(&mut self, kernel: &'static Kernel) -> Result<()> {
        // SAFETY: during a call the context is current.
        unsafe { self.context.load_function(self.build, kernel) }.map(drop)
    }

    fn get_host_page(&mut self) -> *mut HostPage {
        self.memory.get_host_page()
    }
}

impl Drop for GpuExecutor {
    fn drop(&mut self) {
        if self.launching_thread.is_none() {
            return;
        }
        // SAFETY: the context outlives the executor.
        let _guard = unsafe { ContextGuard::enter(self.context_handle) };
        // The waits fail only once the context is unusable. cudarc stops ordering a buffer's uses when
        // its last stream is gone, which may be this one, so all work is waited for where possible.
        _ = match self.begin_call(false) {
            Ok(CallState { is_capturing: false, .. }) => self.synchronize(),
            _ => self.memory.wait_until_unused(),
        };
    }
}
