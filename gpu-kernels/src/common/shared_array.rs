//! Arrays in shared memory.

use core::marker::PhantomData;

use bytemuck::Pod;
use cuda_minmax::shared::Address;

/// The start of an array in shared memory, aligned to the size of a `T`.
#[derive(Clone, Copy)]
pub(crate) struct SharedArray<T> {
    start: Address,
    element: PhantomData<T>,
}

impl<T: Pod> SharedArray<T> {
    #[inline(always)]
    pub fn new(start: Address) -> Self {
        Self { start, element: PhantomData }
    }

    #[inline(always)]
    pub fn get_address(self, index: u32) -> Address {
        self.start.plus(index * size_of::<T>() as u32)
    }

    /// # Safety
    ///
    /// The array has element `index`, and a barrier has followed any other thread's write to it.
    #[inline(always)]
    pub unsafe fn load(self, index: u32) -> T {
        // SAFETY: the caller's guarantee is the same.
        unsafe { self.get_address(index).load() }
    }

    /// # Safety
    ///
    /// The array has element `index`, and a barrier has followed any other thread's access to it.
    #[inline(always)]
    pub unsafe fn store(self, index: u32, value: T) {
        // SAFETY: the caller's guarantee is the same.
        unsafe { self.get_address(index).store(value) }
    }
}
