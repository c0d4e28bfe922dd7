//! What a library of streams and buffers implements.

use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUcontext, CUstream};

use crate::error::Result;
use crate::tensor::{DeviceSpan, Layout};

/// What a [`Queue`](crate::Queue) enqueues on: cudarc's `Arc<CudaStream>`, a
/// [`RawStream`](crate::RawStream), or with the feature `cust` a `cust::CustStream`.
///
/// # Safety
///
/// The handles are always the same, and stay valid while the value lives.
pub unsafe trait Stream {
    /// The stream, and the context that it belongs to.
    fn handles(&self) -> Result<(CUstream, CUcontext)>;

    /// Whether later work on every blocking stream of the context must wait for each call, because
    /// the stream's library could otherwise free or overwrite a buffer there.
    fn needs_fence(&self) -> bool {
        false
    }
}

/// Device memory that a kernel on a stream `S` can read.
///
/// ```
/// use cuda_minmax_host::*;
///
/// /// Memory that is never freed, and that only one stream uses.
/// struct StaticTensor(DeviceSpan);
///
/// // SAFETY: see above.
/// unsafe impl Buffer<AnyScalar, RawStream> for StaticTensor {
///     fn begin_read<'a>(&'a self, _: AccessRequest<'a, RawStream>) -> Result<BufferAccess<'a>, Error> {
///         Ok(BufferAccess::new(self.0))
///     }
/// }
/// ```
///
/// # Safety
///
/// Until the work that the call enqueues has run, the span of the access is readable in the stream's
/// context, and no other stream writes it.
pub unsafe trait Buffer<T, S = Arc<CudaStream>> {
    /// Orders the stream after earlier writes to the buffer. The stream's context is current.
    fn begin_read<'a>(&'a self, request: AccessRequest<'a, S>) -> Result<BufferAccess<'a>>;
}

/// Device memory that a kernel on a stream `S` can write.
///
/// # Safety
///
/// As for [`Buffer`]. The span is also writable, and no other stream reads it.
pub unsafe trait BufferMut<T, S = Arc<CudaStream>>: Buffer<T, S> {
    /// Orders the stream after earlier accesses to the buffer. The stream's context is current.
    fn begin_write<'a>(&'a mut self, request: AccessRequest<'a, S>) -> Result<BufferAccess<'a>>;
}

/// The call that asks for a buffer.
#[non_exhaustive]
pub struct AccessRequest<'a, S> {
    /// The queue's stream.
    pub stream: &'a S,
    /// Names the argument in an error.
    pub what: &'static str,
    /// Whether the stream is being captured, so that a graph may repeat the access at any later time.
    pub is_capturing: bool,
}

pub type EnqueuedCallback<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

/// A buffer's memory, for one call.
pub struct BufferAccess<'a> {
    pub(crate) span: DeviceSpan,
    /// That of a [`View`](crate::View).
    pub(crate) layout: Option<&'a Layout>,
    pub(crate) on_enqueued: Option<EnqueuedCallback<'a>>,
}

impl<'a> BufferAccess<'a> {
    /// An access that needs nothing after the launch.
    pub fn new(span: DeviceSpan) -> Self {
        Self { span, layout: None, on_enqueued: None }
    }

    /// Calls `callback` after the call's last launch, to record an event for instance. It is dropped
    /// if nothing is launched.
    #[must_use]
    pub fn on_enqueued(self, callback: impl FnOnce() -> Result<()> + 'a) -> Self {
        Self { on_enqueued: Some(Box::new(callback)), ..self }
    }
}
