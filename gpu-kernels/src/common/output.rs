//! Outputs whose element type is a run-time value.

use cuda_minmax::global;

use super::{DeviceAddress, Workspace};

/// An array of `u32`, `i32`, `u64` or `i64`, or none.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct IndexOutput {
    /// The first element, or null.
    pub address: DeviceAddress,
    /// Non-zero if elements have 64 bits.
    pub is_wide: u32,
}

impl IndexOutput {
    /// Stores `index`, truncated to the element type, at `position`. All ones stays all ones.
    ///
    /// # Safety
    ///
    /// The array has that element, and no other thread accesses it.
    #[inline(always)]
    pub unsafe fn store(&self, workspace: &Workspace, position: u64, index: u64) {
        let first = self.address.resolve::<u32>(workspace);
        // SAFETY: the caller guarantees that the element exists.
        unsafe {
            if self.is_wide != 0 {
                global::store(first.cast::<u64>().add(position as usize), index);
            } else {
                global::store(first.add(position as usize), index as u32);
            }
        }
    }
}
