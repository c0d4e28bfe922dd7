//! Streams and buffers by their handles.

use std::marker::PhantomData;

use cudarc::driver::sys::{CUcontext, CUstream};

use crate::error::Result;
use crate::{
    AccessRequest, AnyScalar, Buffer, BufferAccess, BufferMut, DType, DeviceSpan, HasDType, Stream,
};

/// Device memory by its address, for any stream.
#[derive(Debug)]
pub struct Raw<T> {
    span: DeviceSpan,
    element: PhantomData<T>,
}

impl<T: HasDType> Raw<T> {
    /// `len` elements from `address`.
    ///
    /// # Safety
    ///
    /// Until all work that is enqueued with it has run, the memory is valid in the stream's context
    /// and nothing on another stream writes it. If it is an output, it is writable, and nothing
    /// on another stream reads it.
    pub unsafe fn new(address: u64, len: usize) -> Self {
        Self { span: DeviceSpan { address, len, dtype: T::DTYPE }, element: PhantomData }
    }
}

impl Raw<AnyScalar> {
    /// `len` elements of `dtype` from `address`.
    ///
    /// # Safety
    ///
    /// As for [`new`](Raw::new).
    pub unsafe fn with_dtype(address: u64, len: usize, dtype: DType) -> Self {
        Self { span: DeviceSpan { address, len, dtype }, element: PhantomData }
    }
}

// SAFETY: the constructors' callers guarantee it.
unsafe impl<T, S> Buffer<T, S> for Raw<T> {
    fn begin_read<'a>(&'a self, _: AccessRequest<'a, S>) -> Result<BufferAccess<'a>> {
        Ok(BufferAccess::new(self.span))
    }
}

// SAFETY: as above.
unsafe impl<T, S> BufferMut<T, S> for Raw<T> {
    fn begin_write<'a>(&'a mut self, _: AccessRequest<'a, S>) -> Result<BufferAccess<'a>> {
        Ok(BufferAccess::new(self.span))
    }
}

/// A stream by its handles, for [`Raw`] buffers.
#[derive(Debug)]
pub struct RawStream(CUstream, CUcontext);

impl RawStream {
    /// A null `stream` is the context's default stream.
    ///
    /// # Safety
    ///
    /// The stream belongs to the context, and both outlive this value.
    pub unsafe fn new(stream: CUstream, context: CUcontext) -> Self {
        Self(stream, context)
    }
}

// SAFETY: the driver lets any thread use these handles.
unsafe impl Send for RawStream {}

// SAFETY: the caller of `new` guarantees it.
unsafe impl Stream for RawStream {
    fn handles(&self) -> Result<(CUstream, CUcontext)> {
        Ok((self.0, self.1))
    }
}
