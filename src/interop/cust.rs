//! cust's contexts and device memory, on a [`Queue`](crate::Queue). The manual's `rust-cuda.md` has
//! the rules.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use cuda_minmax_host::{Queue, cust::CustStream};
//! use cust::prelude::*;
//!
//! let stream = CustStream::new(&cust::quick_init()?, None)?;
//! let mut data = DeviceBuffer::from_slice(&[-3.0f32, 0.5, 7.0])?;
//! Queue::new(&stream)?.clamp_in_place(&mut data, 0.0, 1.0)?;
//! assert_eq!(data.as_host_vec()?, [0.0, 0.5, 1.0]);
//! # Ok(()) }
//! ```
//!
//! A `DeviceSlice` can outlive its memory, so calls do not take one:
//!
//! ```compile_fail,E0277
//! # fn f(queue: &mut cuda_minmax_host::Queue<cuda_minmax_host::cust::CustStream>) {
//! let mut stale = cust::memory::DeviceBuffer::<f32>::zeroed(8).unwrap().index(..);
//! queue.clamp_in_place(&mut stale, 0.0, 1.0);
//! # }
//! ```
//!
//! Neither do they take a stream that can outlive its context:
//!
//! ```compile_fail,E0277
//! # fn f(stream: cust::stream::Stream) {
//! cuda_minmax_host::Queue::new(stream);
//! # }
//! ```
//!
//! A view borrows its buffer:
//!
//! ```compile_fail,E0505
//! use cuda_minmax_host::{cust::Halves, f16};
//!
//! let bits = cust::memory::DeviceBuffer::<u16>::zeroed(8).unwrap();
//! let halves = Halves::<f16>::new(&bits);
//! drop(bits);
//! println!("{halves:?}");
//! ```

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::ptr::null_mut;
use std::sync::Arc;

use ::cust::context::{Context, ContextHandle};
use ::cust::error::CudaResult;
use ::cust::memory::{DeviceBuffer, DeviceCopy};
use ::cust::stream::StreamFlags;
use cudarc::driver::sys::CUpointer_attribute::*;
use cudarc::driver::sys::{self, CUcontext, CUdevice, CUstream};

use crate::error::{Error, Result};
use crate::runtime::query;
use crate::{AccessRequest, Buffer, BufferAccess, BufferMut, DeviceSpan, HasDType, Stream};

/// One of cust's streams, to which it dereferences, with a reference to its context.
#[derive(Debug)]
pub struct CustStream {
    /// Dropped before the context.
    stream: ::cust::stream::Stream,
    context: Context,
}

impl CustStream {
    /// Makes `context` current, and creates a stream in it with cust's `priority`.
    pub fn new(context: &Context, priority: Option<i32>) -> CudaResult<Self> {
        // Cloning makes it current.
        let context = context.clone();
        Ok(Self { stream: ::cust::stream::Stream::new(StreamFlags::DEFAULT, priority)?, context })
    }
}

impl Deref for CustStream {
    type Target = ::cust::stream::Stream;

    fn deref(&self) -> &Self::Target {
        &self.stream
    }
}

mod sealed {
    /// A stream that fences each call, as cust's buffers need.
    pub trait Fenced: crate::Stream {}
}

macro_rules! streams {
    ($($stream:ty),*) => {$(
        impl sealed::Fenced for $stream {}

        // SAFETY: a `CustStream` owns the stream and a reference to its context.
        unsafe impl Stream for $stream {
            fn handles(&self) -> Result<(CUstream, CUcontext)> {
                Ok((self.stream.as_inner().cast(), self.context.get_inner().cast()))
            }

            /// cust does not track which stream uses a buffer. All of its streams are blocking.
            fn needs_fence(&self) -> bool {
                true
            }
        }
    )*};
}

streams!(CustStream, &CustStream, Arc<CustStream>);

fn get_span<T: HasDType, Stored: DeviceCopy>(buffer: &DeviceBuffer<Stored>) -> DeviceSpan {
    const { assert!(size_of::<T>() == size_of::<Stored>(), "the element sizes differ") };
    DeviceSpan { address: buffer.as_device_ptr().as_raw(), len: buffer.len(), dtype: T::DTYPE }
}

/// A buffer does not know its context, so the driver is asked whether it lies in the current one.
fn begin_access<'a, S>(span: DeviceSpan, request: AccessRequest<S>) -> Result<BufferAccess<'a>> {
    let AccessRequest { what, is_capturing, .. } = request;
    if is_capturing {
        return Err(Error::TrackedInCapture { what });
    }
    if span.len == 0 {
        return Ok(BufferAccess::new(span));
    }
    let (mut start, mut size, mut context, mut device): (u64, usize, CUcontext, CUdevice) =
        (0, 0, null_mut(), 0);
    let mut attributes = [
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    ];
    let mut values = [
        (&raw mut start).cast(),
        (&raw mut size).cast(),
        (&raw mut context).cast(),
        (&raw mut device).cast(),
    ];
    // SAFETY: each value has its attribute's type. An unknown address leaves the range empty.
    let is_own = unsafe {
        sys::cuPointerGetAttributes(4, attributes.as_mut_ptr(), values.as_mut_ptr(), span.address)
            .result()?;
        // Memory from a stream's pool belongs to a GPU, not to a context.
        match context.is_null() {
            true => device == query(|device| sys::cuCtxGetDevice(device))?,
            false => context == query(|context| sys::cuCtxGetCurrent(context))?,
        }
    };
    if span.get_address_range().end > start + size as u64 {
        return Err(Error::FreedBuffer { what });
    }
    if is_own { Ok(BufferAccess::new(span)) } else { Err(Error::ForeignBuffer { what }) }
}

macro_rules! views {
    ($($(#[$doc:meta])* $name:ident<$($bound:ident),*>: &$($mutability:ident)? [$stored:ty];)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<'a, T>(DeviceSpan, PhantomData<&'a $($mutability)? [T]>);

        impl<'a, T: $($bound +)*> $name<'a, T> {
            /// All of `buffer`.
            pub fn new(buffer: &'a $($mutability)? DeviceBuffer<$stored>) -> Self {
                Self(get_span::<T, _>(buffer), PhantomData)
            }

            /// The elements in `range`, if it has them.
            pub fn get(self, range: Range<usize>) -> Option<Self> {
                let is_in_bounds = range.start <= range.end && range.end <= self.0.len;
                is_in_bounds.then(|| Self(DeviceSpan { len: range.end, ..self.0 }.skip(range.start), PhantomData))
            }
        }
    )*};
}

views! {
    /// A range of a buffer, to read.
    Slice<HasDType, DeviceCopy>: &[T];
    /// A range of a buffer, to write.
    SliceMut<HasDType, DeviceCopy>: &mut [T];
    /// A buffer of `u16` read as `f16` or `bf16`, which cust cannot hold.
    Halves<HasDType>: &[u16];
    /// The same, to write.
    HalvesMut<HasDType>: &mut [u16];
}

macro_rules! buffers {
    ($trait:ident::$method:ident($($mutability:tt)?) for $buffer:ty, $element:ident: |$this:ident| $span:expr) => {
        // SAFETY: the buffer is borrowed and lies in the stream's context. The stream's fence orders
        // every later use of it after the call.
        unsafe impl<T: HasDType + $element, S: sealed::Fenced> $trait<T, S> for $buffer {
            fn $method<'a>(&'a $($mutability)? self, request: AccessRequest<'a, S>) -> Result<BufferAccess<'a>> {
                let $this = self;
                begin_access($span, request)
            }
        }
    };
}

buffers!(Buffer::begin_read() for DeviceBuffer<T>, DeviceCopy: |buffer| get_span::<T, T>(buffer));
buffers!(Buffer::begin_read() for Slice<'_, T>, Copy: |view| view.0);
buffers!(Buffer::begin_read() for SliceMut<'_, T>, Copy: |view| view.0);
buffers!(Buffer::begin_read() for Halves<'_, T>, Copy: |view| view.0);
buffers!(Buffer::begin_read() for HalvesMut<'_, T>, Copy: |view| view.0);
buffers!(BufferMut::begin_write(mut) for DeviceBuffer<T>, DeviceCopy: |buffer| get_span::<T, T>(buffer));
buffers!(BufferMut::begin_write(mut) for SliceMut<'_, T>, Copy: |view| view.0);
buffers!(BufferMut::begin_write(mut) for HalvesMut<'_, T>, Copy: |view| view.0);
