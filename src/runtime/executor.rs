//! What runs a queue's plans: a GPU stream, or in tests the emulator.

use std::any::Any;

use cuda_minmax_kernels::common::{ErrorRecord, Kernel};

use super::{ContextGuard, Plan};
use crate::error::Result;

/// Host memory that kernels write.
#[derive(Default)]
#[repr(C)]
pub struct HostPage {
    /// Bad data that a kernel found.
    pub error_record: ErrorRecord,
    /// The results of a blocking call.
    pub results: [u64; 4],
}

/// What holds from the start of a call to its end.
#[derive(Default)]
pub struct CallState {
    pub is_capturing: bool,
    pub _context: Option<ContextGuard>,
}

/// The other methods are called while a [`CallState`] lives.
pub trait Executor: Any + Send {
    /// `needs_fence` is [`Stream::needs_fence`](super::Stream::needs_fence).
    fn begin_call(&mut self, _needs_fence: bool) -> Result<CallState> {
        Ok(CallState::default())
    }

    /// Enqueues the launches.
    ///
    /// # Safety
    ///
    /// Each launch meets its kernel's requirements, over memory that is valid until it has run.
    unsafe fn execute(&mut self, plan: &Plan) -> Result<()>;

    /// Waits for all that was enqueued. The stream is not being captured.
    fn synchronize(&mut self) -> Result<()> {
        Ok(())
    }

    /// Compiles `kernel` ahead of its first launch.
    fn preload(&mut self, _kernel: &'static Kernel) -> Result<()> {
        Ok(())
    }

    /// The same address for the executor's life, on the host and on the device.
    fn get_host_page(&mut self) -> *mut HostPage;
}
