//! cudarc's streams and buffers.
//!
//! cudarc keeps one event for a buffer's latest write and one for its latest read, and a write or a
//! free waits for those two. A second reader therefore hides the first. So a read here waits for the
//! read event before it records it, and orders the buffer's own stream, which frees it, after itself.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard};

use cudarc::driver::sys::{CUcontext, CUevent_wait_flags, CUresult, CUstream};
use cudarc::driver::{
    CudaContext, CudaEvent, CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut,
    SyncOnDrop, result,
};
use rustc_hash::FxBuildHasher;

use crate::error::{Error, Result};
use crate::runtime::{Context, Event, LEGACY_STREAM, is_per_thread_stream, lock};
use crate::{AccessRequest, Buffer, BufferAccess, BufferMut, DeviceSpan, HasDType, Stream};

/// Opens the primary context of GPU number `ordinal`. Unlike [`CudaContext::new`], it does not
/// panic on a machine with no driver, and it says so if the kernels cannot run there.
pub fn open(ordinal: usize) -> Result<Arc<CudaContext>> {
    // cudarc's own check does not exist when another crate, such as candle, links it to the driver.
    // SAFETY: loading the driver runs only its own initialisers.
    let is_loadable = |name: &str| unsafe { libloading::Library::new(name) }.is_ok();
    if !["libcuda.so.1", "libcuda.so", "nvcuda.dll"].into_iter().any(is_loadable) {
        return Err(Error::NoDriver);
    }
    let count = match CudaContext::device_count() {
        Err(error) if error.0 == CUresult::CUDA_ERROR_NO_DEVICE => 0,
        count => count? as usize,
    };
    if ordinal >= count {
        return Err(Error::NoGpu { ordinal, count });
    }
    let context = CudaContext::new(ordinal)?;
    // SAFETY: creating the context made it current.
    unsafe { Context::get(context.cu_ctx()) }?;
    Ok(context)
}

// SAFETY: the `Arc` keeps the stream and its context alive.
unsafe impl Stream for Arc<CudaStream> {
    fn handles(&self) -> Result<(CUstream, CUcontext)> {
        Ok((self.cu_stream(), self.context().cu_ctx()))
    }

    /// cudarc takes all per-thread streams for one, and orders nothing between them.
    fn needs_fence(&self) -> bool {
        is_per_thread_stream(self.cu_stream()) && self.context().is_event_tracking()
    }
}

type Request<'a> = AccessRequest<'a, Arc<CudaStream>>;

/// Refuses a buffer that `owner` could free under the call.
fn check_lifetime(
    owner: &Arc<CudaStream>,
    &Request { stream, what, is_capturing }: &Request,
) -> Result<()> {
    // cudarc tracks streams for each `CudaContext` value, even if two wrap the same context. Between
    // two such values only a shared stream orders this access before the buffer is freed.
    if !Arc::ptr_eq(owner.context(), stream.context()) && owner != stream {
        return Err(Error::ForeignBuffer { what });
    }
    // A graph could be replayed after the buffer is freed. Turning tracking off is `unsafe`, and
    // makes the buffer's lifetime the caller's obligation.
    if is_capturing && [owner, stream].iter().any(|it| it.context().is_event_tracking()) {
        return Err(Error::TrackedInCapture { what });
    }
    Ok(())
}

/// From the result of `device_ptr` or `device_ptr_mut`: the access, and the event that it must record.
fn take_event<'a, T: HasDType>(
    (address, mut guard): (u64, SyncOnDrop<'a>),
    len: usize,
    owner: &CudaStream,
    stream: &CudaStream,
) -> Result<(BufferAccess<'a>, Option<&'a CudaEvent>)> {
    // Dropping the guard would record the event even if the call fails, and would lose any error.
    let event = match &mut guard {
        SyncOnDrop::Record(target) => target.take().map(|(event, _)| event),
        SyncOnDrop::Sync(_) => None,
    };
    // With an error pending, cudarc skips its waits and stores the error again.
    stream.context().check_err().map_err(|error| Error::PendingInCudarc(error.0))?;
    let access = BufferAccess::new(DeviceSpan { address, len, dtype: T::DTYPE });
    Ok((access, event.filter(|_| owner.context().is_managing_stream_synchronization())))
}

fn begin_read<'a, T: HasDType>(
    buffer: &'a impl DevicePtr<T>,
    request: Request<'a>,
) -> Result<BufferAccess<'a>> {
    let (owner, stream) = (buffer.stream(), request.stream);
    check_lifetime(owner, &request)?;
    let (access, event) = take_event::<T>(buffer.device_ptr(stream), buffer.len(), owner, stream)?;
    let Some(reads) = event else { return Ok(access) };
    // The wait goes before the launch: after it, the driver takes up to four times as long.
    let records_before = *lock_record_count(reads);
    wait_for_event(stream, reads)?;
    Ok(access.on_enqueued(move || {
        let mut record_count = lock_record_count(reads);
        if *record_count != records_before {
            // Another thread may have read the buffer meanwhile.
            wait_for_event(stream, reads)?;
        }
        record_event(stream, reads)?;
        *record_count += 1;
        drop(record_count);
        if owner == stream { Ok(()) } else { order_owner_after(owner, stream) }
    }))
}

fn begin_write<'a, T: HasDType>(
    buffer: &'a mut impl DevicePtrMut<T>,
    request: Request<'a>,
) -> Result<BufferAccess<'a>> {
    let (owner, stream, len) = (buffer.stream().clone(), request.stream, buffer.len());
    check_lifetime(&owner, &request)?;
    Ok(match take_event::<T>(buffer.device_ptr_mut(stream), len, &owner, stream)? {
        (access, Some(writes)) => access.on_enqueued(move || record_event(stream, writes)),
        (access, None) => access,
    })
}

// cudarc's own methods would do nothing if another thread has left an error pending.
fn wait_for_event(stream: &CudaStream, event: &CudaEvent) -> Result<()> {
    let flags = CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
    // SAFETY: both are alive, and during a call their context is current.
    Ok(unsafe { result::stream::wait_event(stream.cu_stream(), event.cu_event(), flags) }?)
}

fn record_event(stream: &CudaStream, event: &CudaEvent) -> Result<()> {
    // SAFETY: as above.
    Ok(unsafe { result::event::record(event.cu_event(), stream.cu_stream()) }?)
}

/// Makes later work on `owner` wait for the work so far on `stream`.
fn order_owner_after(owner: &CudaStream, stream: &CudaStream) -> Result<()> {
    // SAFETY: both streams are alive, and during a call their context is current.
    unsafe {
        let event = Event::new()?;
        event.record(stream.cu_stream())?;
        if !is_per_thread_stream(owner.cu_stream()) {
            return event.block(owner.cu_stream());
        }
        // Any thread's stream may be the next to use the buffer. A wait alone is not work that they
        // would wait for.
        event.block(LEGACY_STREAM)?;
        event.record(LEGACY_STREAM)
    }
}

/// How often this library has recorded the event. Events share these counts, which only costs waits.
fn lock_record_count(event: &CudaEvent) -> MutexGuard<'static, u64> {
    static COUNTS: [Mutex<u64>; 256] = [const { Mutex::new(0) }; _];
    lock(&COUNTS[FxBuildHasher.hash_one(event.cu_event()) as usize % COUNTS.len()])
}

macro_rules! buffers {
    ($trait:ident::$method:ident($($mutability:tt)?) for $buffer:ty) => {
        // SAFETY: the events and fences above order every later write or free after the call.
        unsafe impl<T: HasDType> $trait<T> for $buffer {
            fn $method<'a>(&'a $($mutability)? self, request: Request<'a>) -> Result<BufferAccess<'a>> {
                $method(self, request)
            }
        }
    };
}

buffers!(Buffer::begin_read() for CudaSlice<T>);
buffers!(Buffer::begin_read() for CudaView<'_, T>);
buffers!(Buffer::begin_read() for CudaViewMut<'_, T>);
buffers!(BufferMut::begin_write(mut) for CudaSlice<T>);
buffers!(BufferMut::begin_write(mut) for CudaViewMut<'_, T>);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Queue;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_write_waits_for_a_slow_reader_that_came_during_a_quick_one() {
        let context = open(0).unwrap();
        let [mut slow, mut quick] =
            [(); 2].map(|()| Queue::new(context.new_stream().unwrap()).unwrap());
        let (stream, owner) = (quick.stream().clone(), context.new_stream().unwrap());
        let mut ballast = stream.alloc_zeros::<u8>(1 << 28).unwrap();
        let [mut shared, mut late] = [(); 2].map(|()| owner.clone_htod(&[1u8]).unwrap());

        let request = Request { stream: &stream, what: "the input", is_capturing: false };
        let finish_quick_read = begin_read(&shared, request).unwrap().on_enqueued.unwrap();
        (0..100).for_each(|_| slow.max_in_place(&mut ballast, 1).unwrap());
        slow.max(&shared, 0, &mut late).unwrap();
        finish_quick_read().unwrap();
        quick.max_in_place(&mut shared, 2).unwrap();
        assert_eq!(stream.clone_dtoh(&late).unwrap(), [1]);
    }
}
