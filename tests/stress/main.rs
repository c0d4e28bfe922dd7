//! Tests that need the GPU's memory and context to themselves, and so a process of their own.

mod lifetimes;
mod mixed;
mod ordering;
mod streams;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuda_minmax_host::cudarc::driver::CudaContext;

/// A context that no other test holds. It is destroyed between tests, so each but the first also
/// shows that nothing kept for an earlier context is used again.
fn alone() -> (MutexGuard<'static, ()>, Arc<CudaContext>) {
    static TURN: Mutex<()> = Mutex::new(());
    (TURN.lock().unwrap_or_else(PoisonError::into_inner), cuda_minmax_host::open(0).unwrap())
}
