//! Programmatic dependent launch: a kernel starts while the one before it on the stream ends.

use cuda_minmax::{global, grid, thread, unroll};

/// Proof that this thread has executed `griddepcontrol.wait`.
///
/// A kernel that triggered its dependents before that wait would let the next kernel on the stream
/// overlap the previous one, which neither expects.
#[derive(Clone, Copy)]
pub struct PreviousKernelDone(());

impl PreviousKernelDone {
    /// Waits until the previous kernel has finished and its writes are visible. Only a prefetch may
    /// touch global memory before this.
    #[inline(always)]
    pub fn wait() -> Self {
        grid::wait_for_previous_kernel();
        Self(())
    }

    /// [`wait`](Self::wait), after the first `prefetching_blocks` blocks have prefetched `addresses`
    /// into L2.
    ///
    /// # Safety
    ///
    /// `addresses` are readable global memory.
    #[inline(always)]
    pub unsafe fn prefetch_and_wait<const N: usize>(
        prefetching_blocks: u32,
        addresses: [*const u8; N],
    ) -> Self {
        if (thread::block_index() as u32) < prefetching_blocks {
            // SAFETY: the caller guarantees that the addresses are readable.
            unroll::for_each::<N>(|index| unsafe { global::prefetch(addresses[index]) });
        }
        Self::wait()
    }

    /// Lets the next kernel start once every block has called this or exited.
    #[inline(always)]
    pub fn launch_dependents(self) {
        grid::let_next_kernel_start();
    }
}
