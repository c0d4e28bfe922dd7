//! Blocks of memory that return to a context's pool. A graph's destructor may make no CUDA call, so
//! it could not free them.

use std::sync::Mutex;

use cudarc::driver::{result, sys};

use super::capture::run_in_relaxed_capture_mode;
use super::lock;
use crate::error::Result;

/// The driver allocates device memory in pages of this size.
const PAGE_BYTES: u64 = 2 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum MemoryKind {
    /// Its users leave it zero.
    ZeroedDevice,
    UninitializedDevice,
    /// At the same address for the GPU.
    PinnedHost,
}

#[derive(Clone, Copy)]
struct Allocation {
    address: u64,
    size: u64,
}

pub struct MemoryPool {
    kind: MemoryKind,
    unused: Mutex<Vec<Allocation>>,
}

/// Its owner drops it only once the GPU is done with it.
pub struct Block {
    allocation: Allocation,
    pool: &'static MemoryPool,
}

impl Block {
    pub fn as_pointer<T>(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.allocation.address as usize)
    }

    pub fn size(&self) -> u64 {
        self.allocation.size
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&self.pool.unused).push(self.allocation);
    }
}

impl MemoryPool {
    pub fn new(kind: MemoryKind) -> Self {
        Self { kind, unused: Mutex::default() }
    }

    /// The smallest unused block of at least `bytes`, or a new one.
    ///
    /// # Safety
    ///
    /// The pool's context is current.
    pub unsafe fn take(&'static self, bytes: u64) -> Result<Block> {
        let mut unused = lock(&self.unused);
        let fitting = (0..unused.len()).filter(|&index| unused[index].size >= bytes);
        let reused =
            fitting.min_by_key(|&index| unused[index].size).map(|index| unused.swap_remove(index));
        drop(unused);
        // SAFETY: the context is current.
        let allocate = || run_in_relaxed_capture_mode(|| unsafe { self.allocate(bytes) });
        Ok(Block { allocation: reused.map_or_else(allocate, Ok)?, pool: self })
    }

    /// Frees the unused device blocks that cannot hold `bytes`, so that growth does not accumulate.
    ///
    /// # Safety
    ///
    /// The pool's context is current.
    pub unsafe fn free_smaller_than(&self, bytes: u64) -> Result<()> {
        let small: Vec<_> = lock(&self.unused).extract_if(.., |block| block.size < bytes).collect();
        // SAFETY: nothing uses the blocks, and the pool no longer has them.
        let free = |block: &Allocation| unsafe { result::free_sync(block.address) };
        run_in_relaxed_capture_mode(|| Ok(small.iter().try_for_each(free)?))
    }

    /// # Safety
    ///
    /// A context is current.
    unsafe fn allocate(&self, bytes: u64) -> Result<Allocation> {
        // SAFETY: the memory is new, and is freed here only if the caller does not get it.
        unsafe {
            if self.kind == MemoryKind::PinnedHost {
                let pointer = result::malloc_host(bytes as usize, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
                return Ok(Allocation { address: pointer.expose_provenance() as u64, size: bytes });
            }
            // Rounding up by an eighth bounds how often a slowly growing input reallocates.
            let size = bytes.next_multiple_of(PAGE_BYTES.max(bytes.next_power_of_two() / 8));
            let address = result::malloc_sync(size as usize)?;
            if self.kind == MemoryKind::ZeroedDevice {
                fill_with_zeros(address, size).inspect_err(|_| _ = result::free_sync(address))?;
            }
            Ok(Allocation { address, size })
        }
    }
}

/// # Safety
///
/// The bytes are writable in the current context.
unsafe fn fill_with_zeros(address: u64, size: u64) -> Result<()> {
    // A stream of its own waits for none of the caller's work.
    let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
    // SAFETY: the stream is new, and the memory is the caller's.
    unsafe {
        let filled = result::memset_d8_async(address, 0, size as usize, stream)
            .and_then(|()| result::stream::synchronize(stream));
        Ok(result::stream::destroy(stream).and(filled)?)
    }
}
