//! Strided operands.

use std::ops::{Deref, DerefMut};

use crate::error::{Error, Result};
use crate::tensor::Layout;
use crate::{AccessRequest, Buffer, BufferAccess, BufferMut};

/// A borrowed buffer as a strided array, for the input, a [`Bound::Each`](crate::Bound::Each) or the
/// output of an elementwise call. An invalid shape is reported by the call that uses it.
///
/// ```no_run
/// # use cuda_minmax_host::{*, cudarc::driver::CudaSlice};
/// # fn f(queue: &mut Queue, mut images: CudaSlice<f32>, limits: CudaSlice<f32>) -> Result<(), Error> {
/// let per_channel = View::dense(&limits, &[3, 1, 1]);
/// queue.min_in_place(&mut View::dense(&mut images, &[8, 3, 224, 224]), Bound::Each(&per_channel))
/// # }
/// ```
#[derive(Debug)]
#[must_use]
pub struct View<B> {
    buffer: B,
    layout: Result<Layout>,
}

impl<B: Deref> View<B> {
    /// `strides` count elements.
    pub fn new(buffer: B, shape: &[usize], strides: &[usize]) -> Self {
        Self { buffer, layout: Layout::new(shape, strides.into()) }
    }

    /// Row-major, with no gaps.
    pub fn dense(buffer: B, shape: &[usize]) -> Self {
        Self { buffer, layout: Layout::dense(shape) }
    }

    /// Starts `offset` elements into the buffer.
    pub fn offset(mut self, offset: usize) -> Self {
        if let Ok(layout) = &mut self.layout {
            layout.offset = offset;
        }
        self
    }
}

fn attach_layout<'a>(
    access: BufferAccess<'a>,
    layout: &'a Result<Layout>,
    what: &'static str,
) -> Result<BufferAccess<'a>> {
    match access.layout {
        None => Ok(BufferAccess { layout: Some(layout.as_ref().map_err(Error::clone)?), ..access }),
        Some(_) => Err(Error::UnexpectedView { what }),
    }
}

// SAFETY: the access is the buffer's own, and a call checks the layout against it.
unsafe impl<T, S, B: Deref<Target: Buffer<T, S>>> Buffer<T, S> for View<B> {
    fn begin_read<'a>(&'a self, request: AccessRequest<'a, S>) -> Result<BufferAccess<'a>> {
        let what = request.what;
        attach_layout(self.buffer.deref().begin_read(request)?, &self.layout, what)
    }
}

// SAFETY: as above.
unsafe impl<T, S, B: DerefMut<Target: BufferMut<T, S>>> BufferMut<T, S> for View<B> {
    fn begin_write<'a>(&'a mut self, request: AccessRequest<'a, S>) -> Result<BufferAccess<'a>> {
        let what = request.what;
        attach_layout(self.buffer.deref_mut().begin_write(request)?, &self.layout, what)
    }
}
