//! Device time, from replays of a CUDA graph.

use std::sync::Arc;

use anyhow::{Context, Result};
use cuda_minmax_probes::Arguments;
use cuda_minmax_testkit::artifacts;
use cuda_minmax_testkit::runner::{Parameter, runnable_architectures};
use cudarc::driver::sys::{self, CUdevice_attribute, CUevent_flags, CUstreamCaptureMode};
use cudarc::driver::*;

use crate::results::Spread;

const WARM_UP_REPLAYS: usize = 2;
const TIMED_REPLAYS: usize = 9;

/// The first GPU, with a stream that can be captured.
pub struct Gpu {
    /// Everything is enqueued here.
    pub stream: Arc<CudaStream>,
    /// The newest build that it runs.
    pub arch: &'static str,
}

impl Gpu {
    /// `None` on a machine with no driver or no GPU.
    pub fn find() -> Result<Option<Self>> {
        // SAFETY: it only tries to load the driver.
        if !unsafe { sys::is_culib_present() } || CudaContext::device_count().unwrap_or(0) == 0 {
            return Ok(None);
        }
        let context = CudaContext::new(0)?;
        // SAFETY: there is one stream, so no buffer needs events; they could not be captured.
        unsafe { context.disable_event_tracking() };
        let arch = runnable_architectures(&context).pop().context("the GPU is older than sm_75")?;
        Ok(Some(Self { stream: context.new_stream()?, arch }))
    }

    /// How many threads it holds at once.
    pub fn resident_threads(&self) -> Result<u32> {
        let context = self.stream.context();
        let multiprocessors =
            context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let each = context
            .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        Ok((multiprocessors * each) as u32)
    }

    /// Loads a module of [`artifacts::ptx`].
    pub fn module(&self, name: &str) -> Result<Arc<CudaModule>> {
        Ok(self.stream.context().load_module(artifacts::ptx(name, self.arch).into())?)
    }

    /// A buffer's address.
    pub fn address<T>(&self, buffer: &impl DevicePtr<T>) -> *mut u8 {
        buffer.device_ptr(&self.stream).0 as *mut u8
    }

    /// Enqueues a 1-D launch of a probe kernel or its C++ twin.
    ///
    /// # Safety
    ///
    /// `arguments` are what the kernel's comment asks for, whenever the launch runs.
    pub unsafe fn launch(
        &self,
        kernel: &CudaFunction,
        blocks: u32,
        threads: u32,
        arguments: Arguments,
    ) -> Result<()> {
        let config = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (threads, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.stream.launch_builder(kernel).arg(&Parameter(arguments)).launch(config) }?;
        Ok(())
    }

    /// Records what `enqueue` puts on the stream, which counts as `calls` calls.
    pub fn record(&self, calls: usize, enqueue: impl FnOnce() -> Result<()>) -> Result<Replay> {
        self.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
        let enqueued = enqueue();
        let graph = self.stream.end_capture(
            sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH,
        );
        enqueued?;
        Ok(Replay {
            graph: graph?.context("nothing was enqueued")?,
            stream: self.stream.clone(),
            calls,
        })
    }
}

/// Recorded work, ready to be timed.
pub struct Replay {
    graph: CudaGraph,
    stream: Arc<CudaStream>,
    /// How many calls one replay stands for.
    pub calls: usize,
}

impl Replay {
    /// Enqueues one replay.
    pub fn launch(&self) -> Result<()> {
        Ok(self.graph.launch()?)
    }

    /// The device time of each of `count` replays, in microseconds. All are enqueued before any is
    /// waited for, so the host's delay in launching stays out.
    pub fn microseconds(&self, count: usize) -> Result<Vec<f64>> {
        let mark = || self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        (0..WARM_UP_REPLAYS).try_for_each(|_| self.graph.launch())?;
        let mut marks = vec![mark()?];
        for _ in 0..count {
            self.graph.launch()?;
            marks.push(mark()?);
        }
        marks.windows(2).map(|pair| Ok(f64::from(pair[0].elapsed_ms(&pair[1])?) * 1e3)).collect()
    }

    /// Microseconds for each call, over nine replays.
    pub fn per_call(&self) -> Result<Spread> {
        Ok(Spread::of(self.microseconds(TIMED_REPLAYS)?).scaled(1.0 / self.calls as f64))
    }
}
