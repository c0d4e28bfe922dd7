//! A stream with scratch memory of its own. Each operation adds its methods.

use std::sync::Arc;

use cuda_minmax_kernels::common::{DType, Kernel};
use cudarc::driver::CudaStream;

use super::{Call, Executor, GpuExecutor, Stream, Target, Tuning};
use crate::error::Result;

/// Enqueues work on one stream. It owns scratch memory, so make one for each stream and keep it.
///
/// The manual's `host.md` says when a call may wait or allocate, and what a graph needs.
pub struct Queue<S: Stream = Arc<CudaStream>> {
    /// Dropped before the stream, for which it waits.
    pub(crate) executor: Box<dyn Executor>,
    pub(crate) target: Target,
    pub(crate) stream: S,
}

impl<S: Stream> Queue<S> {
    /// Checks that the kernels can run on the stream's GPU, and sets scratch memory aside.
    pub fn new(stream: S) -> Result<Self> {
        let (handle, context) = stream.handles()?;
        // SAFETY: the queue owns `stream`, and drops the executor first.
        let executor = unsafe { GpuExecutor::new(handle, context) }?;
        Ok(Self { target: executor.get_target(), executor: Box::new(executor), stream })
    }

    /// The stream.
    pub fn stream(&self) -> &S {
        &self.stream
    }

    /// Overrides the launch shape of later calls.
    pub fn set_tuning(&mut self, tuning: Tuning) -> Result<()> {
        self.target.tuning = tuning.validate()?;
        Ok(())
    }

    /// Loads every kernel that a call on `dtype` can launch, for all queues of the context. No such
    /// call then compiles a kernel, which may synchronise the context.
    pub fn preload(&mut self, dtype: DType) -> Result<()> {
        let mut call = self.begin_call()?;
        let serves_dtype = |kernel: &&Kernel| [dtype, dtype.to_unsigned()].contains(&kernel.dtype);
        let mut kernels = cuda_minmax_kernels::iter_kernels().filter(serves_dtype);
        kernels.try_for_each(|kernel| call.get_executor().preload(kernel))
    }

    /// Waits for all work on the stream.
    pub fn synchronize(&mut self) -> Result<()> {
        self.begin_call()?.synchronize()
    }

    pub(crate) fn begin_call(&mut self) -> Result<Call<'_, S>> {
        Call::begin(&self.stream, &mut *self.executor, self.target)
    }
}

impl<S: Stream> std::fmt::Debug for Queue<S> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Queue")
            .field("handles", &self.stream.handles())
            .finish_non_exhaustive()
    }
}
