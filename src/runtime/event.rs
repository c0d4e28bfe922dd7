//! Ordering between streams.

use cudarc::driver::result;
use cudarc::driver::sys::{CUevent, CUevent_flags, CUevent_wait_flags, CUstream};

use super::capture::run_in_relaxed_capture_mode;
use crate::error::Result;

/// Work on it waits for all earlier work on the context's blocking streams, and their later work
/// waits for it. Per-thread streams are blocking.
pub const LEGACY_STREAM: CUstream = std::ptr::null_mut();

/// Whether the handle is `CU_STREAM_PER_THREAD`, which means a different stream in each thread.
pub fn is_per_thread_stream(stream: CUstream) -> bool {
    stream.addr() == 2
}

/// An event without timing.
pub struct Event(CUevent);

impl Event {
    /// # Safety
    ///
    /// A context is current, and outlives the event.
    pub unsafe fn new() -> Result<Self> {
        Ok(Self(result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?))
    }

    /// # Safety
    ///
    /// `stream` is valid in the event's context, which is current.
    pub unsafe fn record(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the requirements are the caller's.
        Ok(unsafe { result::event::record(self.0, stream) }?)
    }

    /// Makes later work on `stream` wait for the latest record.
    ///
    /// # Safety
    ///
    /// As for [`record`](Self::record).
    pub unsafe fn block(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the requirements are the caller's.
        Ok(unsafe {
            result::stream::wait_event(stream, self.0, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
        }?)
    }

    /// Waits for the latest record, even if its stream has since begun a capture.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is alive.
        run_in_relaxed_capture_mode(|| Ok(unsafe { result::event::synchronize(self.0) }?))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: `new` created it. The driver defers the destruction of a pending event.
        _ = unsafe { result::event::destroy(self.0) };
    }
}
