//! Shared memory, for kernels that do not get it from `cuda_std`.

use crate::block::Scratch;
use crate::isa::shared::declared;
pub use crate::isa::shared::{Address, end_copy_group, wait_for_copies};

/// A [`Scratch`] in static shared memory, so the launch need not ask for any.
///
/// # Safety
///
/// A thread calls it once in a kernel, and passes the handle to whatever needs it.
#[inline(always)]
pub unsafe fn scratch() -> Scratch {
    // SAFETY: the storage has that size and no other use, and the caller makes one handle.
    unsafe { Scratch::from_raw(declared::scratch()) }
}

/// The start of the dynamic shared memory that the launch asked for, aligned to 16 bytes.
#[inline(always)]
pub fn dynamic<T>() -> *mut T {
    declared::dynamic().cast()
}
