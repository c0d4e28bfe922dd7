//! Global memory, and the checks of accesses to it.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use bytemuck::Pod;
use cuda_minmax::emulation::AddressSpace;

use crate::Thread;

/// The size of each guard zone, and the alignment of a buffer, which is that of `cudaMalloc`.
const GUARD_BYTES: usize = 256;
/// Fills the guard zones. Read as a float of any size, it is a NaN or a huge number.
const GUARD_FILL: u8 = 0x7f;

#[derive(Clone, Copy)]
#[repr(C, align(256))]
struct Chunk([u8; GUARD_BYTES]);

thread_local! {
    /// The addresses of the elements of this thread's live buffers.
    static BUFFERS: RefCell<Vec<Range<usize>>> = const { RefCell::new(Vec::new()) };
}

/// An array in emulated global memory.
///
/// While a test's thread holds any buffer, its launches panic if `global::load`, `global::store`,
/// an atomic, a mailbox or an asynchronous copy accesses global memory outside those buffers. Of
/// accesses through plain pointers, only writes within 256 bytes of a buffer are detected.
#[derive(Debug)]
pub struct Buffer<T> {
    /// A guard zone, the elements, and another guard zone. Owned, as a `Box`.
    allocation: NonNull<[Chunk]>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// A copy of `elements`.
    pub fn from_slice(elements: &[T]) -> Self {
        const { assert!(align_of::<T>() <= GUARD_BYTES) };
        let chunk_count = size_of_val(elements).div_ceil(GUARD_BYTES) + 2;
        let allocation =
            Box::leak(vec![Chunk([GUARD_FILL; _]); chunk_count].into_boxed_slice()).into();
        let buffer = Self { allocation, len: elements.len(), element: PhantomData };
        // SAFETY: the new allocation has room for `len` aligned elements there.
        unsafe { buffer.as_mut_ptr().copy_from_nonoverlapping(elements.as_ptr(), buffer.len) };
        BUFFERS.with_borrow_mut(|buffers| buffers.push(buffer.address_range()));
        buffer
    }

    /// `len` elements whose bytes are all zero.
    pub fn zeroed(len: usize) -> Self {
        Self::from_slice(&vec![T::zeroed(); len])
    }

    /// A copy of the elements.
    pub fn to_vec(&self) -> Vec<T> {
        // SAFETY: the elements are initialised, and no emulated thread runs during this call.
        unsafe { slice::from_raw_parts(self.as_ptr(), self.len) }.to_vec()
    }
}

impl<T> Buffer<T> {
    /// The address of the first element, for a kernel that reads.
    pub fn as_ptr(&self) -> *const T {
        self.as_mut_ptr()
    }

    /// The address of the first element, for a kernel that writes.
    pub fn as_mut_ptr(&self) -> *mut T {
        self.allocation.cast::<Chunk>().as_ptr().wrapping_add(1).cast()
    }

    fn address_range(&self) -> Range<usize> {
        self.allocation.expose_provenance();
        self.as_ptr().addr()..self.as_ptr().wrapping_add(self.len).addr()
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        let own = self.address_range();
        BUFFERS.with_borrow_mut(|buffers| buffers.retain(|buffer| *buffer != own));
        // SAFETY: `from_slice` leaked this box, and nothing else frees it.
        drop(unsafe { Box::from_raw(self.allocation.as_ptr()) });
    }
}

/// Panics if the running thread's access of `size` bytes at `address` is out of bounds.
pub fn check_access(space: AddressSpace, address: usize, size: usize) {
    Thread::with_current(|thread| {
        let contains = |range: &Range<usize>| {
            range.start <= address && address <= range.end && size <= range.end - address
        };
        if contains(&thread.shared_range()) {
            assert!(
                space == AddressSpace::GlobalOrShared,
                "{thread} accesses shared memory as global memory"
            );
            return;
        }
        BUFFERS.with_borrow(|buffers| {
            let distance =
                |buffer: &&Range<usize>| address.abs_diff(address.clamp(buffer.start, buffer.end));
            if !buffers.iter().any(contains)
                && let Some(nearest) = buffers.iter().min_by_key(distance)
            {
                panic!(
                    "out-of-bounds global access: {thread} accesses {size} bytes at offset {} of \
                     the nearest buffer, which has {} bytes",
                    address.wrapping_sub(nearest.start).cast_signed(),
                    nearest.len()
                );
            }
        });
    });
}

/// Panics if a guard zone of a live buffer was written to.
pub fn check_guard_zones() {
    for buffer in BUFFERS.with_borrow(Vec::clone) {
        let end = buffer.end.next_multiple_of(GUARD_BYTES) + GUARD_BYTES;
        let mut guards = (buffer.start - GUARD_BYTES..buffer.start).chain(buffer.end..end);
        // SAFETY: the guard zones are part of a live buffer's allocation, which is exposed.
        let read_byte =
            |address| unsafe { std::ptr::with_exposed_provenance::<u8>(address).read() };
        if let Some(address) = guards.find(|&address| read_byte(address) != GUARD_FILL) {
            panic!(
                "out-of-bounds global write at offset {} of a buffer of {} bytes",
                address.wrapping_sub(buffer.start).cast_signed(),
                buffer.len()
            );
        }
    }
}
