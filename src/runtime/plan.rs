//! What an operation asks the runtime to do, and what it plans for.

use std::any::Any;

use cuda_minmax_kernels::common::{DeviceAddress, Kernel, MAX_THREADS};

use crate::error::{Error, Result};

/// Launches that run in order, and the memory that they need besides their buffers.
#[derive(Debug, Default)]
pub struct Plan {
    /// None if there is nothing to do.
    pub launches: Vec<Launch>,
    /// The size of `Workspace::storage`.
    pub workspace_bytes: u64,
    /// Whether a kernel uses `Workspace::mailbox`.
    pub uses_mailbox: bool,
    /// Whether a kernel may call `Workspace::report`.
    pub reports_errors: bool,
}

impl Plan {
    /// Reserves uninitialised workspace, aligned to 256.
    pub fn allocate(&mut self, bytes: u64) -> DeviceAddress {
        let offset = self.workspace_bytes.next_multiple_of(256);
        self.workspace_bytes = offset + bytes;
        DeviceAddress::in_workspace(offset)
    }
}

impl From<Launch> for Plan {
    fn from(launch: Launch) -> Self {
        Self { launches: vec![launch], ..Self::default() }
    }
}

/// A kernel launch.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Launch {
    pub kernel: &'static Kernel,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    pub params: Box<dyn Any>,
}

// SAFETY: the parameters are `Copy`, and the host never follows their device pointers.
unsafe impl Send for Launch {}

impl Launch {
    /// `P` is the kernel's first parameter.
    pub fn new<P: Copy + 'static>(
        kernel: &'static Kernel,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        params: P,
    ) -> Self {
        assert_eq!(size_of::<P>(), kernel.params_size, "wrong parameter type for {}", kernel.name);
        debug_assert!(block.iter().product::<u32>() <= kernel.attributes.max_threads);
        Self { kernel, grid, block, shared_bytes, params: Box::new(params) }
    }

    /// The address of the kernel's first parameter.
    pub fn get_params_pointer(&self) -> *const () {
        (&raw const *self.params).cast()
    }
}

/// A 1-D grid of `block_count` blocks. An error names `shape`.
pub fn make_grid(block_count: u64, shape: &[usize]) -> Result<[u32; 3]> {
    match i32::try_from(block_count) {
        Ok(count) => Ok([count as u32, 1, 1]),
        Err(_) => Err(Error::GridOverflow { shape: shape.into() }),
    }
}

/// Overrides for the launch shape. Every legal choice gives the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// The most threads in a block: a multiple of 32, up to 512.
    pub threads: Option<u32>,
    /// About how many blocks to launch, at least 1. It is lowered to what the input can occupy and
    /// the scratch memory can serve. A reduction raises it until the blocks have threads and shared
    /// memory for all results, and none has over 2^28 positions of an axis.
    pub blocks: Option<u32>,
}

impl Tuning {
    pub(super) fn validate(self) -> Result<Self> {
        match (self.threads, self.blocks) {
            (Some(threads), _)
                if !(32..=MAX_THREADS).contains(&threads) || !threads.is_multiple_of(32) =>
            {
                Err(Error::BadTuning(format!("{threads} threads")))
            }
            (_, Some(0)) => Err(Error::BadTuning("0 blocks".into())),
            _ => Ok(self),
        }
    }
}

/// All that a plan depends on, apart from the call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The GPU's.
    pub multiprocessors: u32,
    /// The most dynamic shared memory that a block may have: nearly all of a multiprocessor's.
    pub shared_bytes: u32,
    /// Whether the build has programmatic dependent launch.
    pub has_dependent_launch: bool,
    /// The caller's overrides.
    pub tuning: Tuning,
    /// For tests: the discriminant of the operation's `Strategy`, to take wherever it is legal.
    pub forced_strategy: Option<u8>,
}

impl Target {
    /// About how many blocks of `threads` become resident while the previous kernel still runs.
    pub fn count_prefetching_blocks(&self, threads: u32) -> u32 {
        self.multiprocessors * 1024 / threads
    }

    /// `preferred`, or the greatest power of two within the caller's tuning.
    pub fn limit_threads(&self, preferred: u32) -> u32 {
        self.tuning.threads.map_or(preferred, |limit| preferred.min(1 << limit.ilog2()))
    }

    /// The grid of a kernel with a grid-stride loop, in which `needed` blocks would not loop.
    pub fn limit_blocks(&self, needed: u64) -> u32 {
        needed.min(self.tuning.blocks.unwrap_or(u32::MAX).min(i32::MAX as u32).into()) as u32
    }
}
