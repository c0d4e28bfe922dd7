//! Whole-vector and relaxed atomic accesses to global memory.
//!
//! A plain read of a struct may be split into several loads, and one through a pointer that came in
//! a struct does not know that it is global. These are one instruction each.

use bytemuck::Pod;

use crate::Element;
use crate::bits::Bits;
use crate::isa::atomic;
use crate::isa::memory::{self, Caching};

/// Reads a value of 1, 2, 4, 8 or 16 bytes, such as `[f16; 8]`.
///
/// # Safety
///
/// `source` is valid for reads, in global memory, and aligned to the value's **size**.
#[inline(always)]
pub unsafe fn load<T: Pod>(source: *const T) -> T {
    // SAFETY: the caller's promise is the same.
    unsafe { memory::load_global(source, Caching::Default) }
}

/// [`load`] for data that is read once: the caches evict it first (`__ldcs`).
///
/// # Safety
///
/// As for [`load`].
#[inline(always)]
pub unsafe fn load_streaming<T: Pod>(source: *const T) -> T {
    // SAFETY: the caller's promise is the same.
    unsafe { memory::load_global(source, Caching::Streaming) }
}

/// Writes a value of 1, 2, 4, 8 or 16 bytes.
///
/// # Safety
///
/// `target` is valid for writes, in global memory, and aligned to the value's **size**.
#[inline(always)]
pub unsafe fn store<T: Pod>(target: *mut T, value: T) {
    // SAFETY: the caller's promise is the same.
    unsafe { memory::store_global(target, value) }
}

/// Starts to bring an address into the L2 cache. All writes pass through that cache, so this is
/// harmless even while another kernel is still writing there.
///
/// # Safety
///
/// `address` is valid for reads, in global memory.
#[inline(always)]
pub unsafe fn prefetch<T>(address: *const T) {
    // SAFETY: the caller's promise is the same.
    unsafe { memory::prefetch_to_l2(address.cast()) }
}

/// Reads a cell of 4 or 8 bytes, such as a `u32` or a `u64`, through the L1 cache while atomics may
/// be changing it. The result may be any earlier value of the cell.
///
/// That suffices to skip a min or max atomic: a value that does not improve an earlier value of a
/// monotone cell does not improve the current one. Do not poll with it; use [`load_relaxed`].
///
/// # Safety
///
/// `cell` is valid for reads, in global memory, and aligned to its **size**. Only atomics of that
/// size write it concurrently.
#[inline(always)]
pub unsafe fn load_stale<T: Pod>(cell: *const T) -> T {
    // SAFETY: the caller's promise is the same.
    unsafe { atomic::load_global_at_block_scope(cell) }
}

/// A relaxed atomic load at device scope. It orders no other access, so a flag must be in the same
/// cell as its data. A loop that polls with it calls [`grid::spin`](crate::grid::spin).
///
/// # Safety
///
/// `cell` is valid for reads, in global memory and aligned. Only 64-bit atomics write it
/// concurrently.
#[inline(always)]
pub unsafe fn load_relaxed(cell: *const u64) -> u64 {
    // SAFETY: the caller's promise is the same.
    unsafe { atomic::load_global(cell) }
}

/// A relaxed atomic store at device scope, for [`load_relaxed`] in another block.
///
/// # Safety
///
/// `cell` is valid for writes, in global memory and aligned. Only 64-bit atomics access it
/// concurrently.
#[inline(always)]
pub unsafe fn store_relaxed(cell: *mut u64, value: u64) {
    // SAFETY: the caller's promise is the same.
    unsafe { atomic::store_if(true, cell, value) }
}

/// Atomically adds to `*cell`, with wrap-around, and returns what it held: `atomicAdd`. It is
/// relaxed, at device scope.
///
/// # Safety
///
/// `cell` is valid for reads and writes, in global memory and aligned. Only 32-bit atomics access
/// it concurrently.
#[inline(always)]
pub unsafe fn fetch_add(cell: *mut u32, addend: u32) -> u32 {
    // SAFETY: the caller's promise is the same.
    unsafe { atomic::fetch_add_global(cell, addend) }
}

/// Atomically raises a `u32` or a `u64` to at least `x`: relaxed, at device scope. Unlike
/// [`atomic::reduce`](crate::atomic::reduce), it need not test the address space.
///
/// # Safety
///
/// `cell` is valid for reads and writes, in global memory and aligned, and only atomics access it
/// concurrently.
#[inline(always)]
pub unsafe fn store_max<T: Element>(cell: *mut T, x: T) {
    const { assert!(!T::IS_SIGNED && T::BITS >= 32, "T must be u32 or u64") };
    // SAFETY: the caller's guarantee is the same.
    unsafe { atomic::store_max_global(cell, x.to_register().extend() as u64) }
}
