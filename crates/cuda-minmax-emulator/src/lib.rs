//! Runs kernels written with `cuda-minmax` on the CPU, for tests that need no GPU.
//!
//! ```
//! use cuda_minmax::{entry_point, global, op, thread, warp};
//! use cuda_minmax_emulator::{Buffer, Launch};
//!
//! entry_point! {
//!     unsafe fn spread_warp_max(data: *mut i32) {
//!         unsafe {
//!             let element = data.add(thread::global_index_1d());
//!             global::store(element, warp::reduce(op::Max, global::load(element)));
//!         }
//!     }
//! }
//!
//! let data = Buffer::from_slice(&[3, 9, -4]);
//! Launch::new(1, 3).run(&|| unsafe { spread_warp_max(data.as_mut_ptr()) });
//! assert_eq!(data.to_vec(), [9, 9, 9]);
//! ```
//!
//! Each GPU thread is a coroutine, switched wherever the device crate issues an instruction that
//! involves other threads. Blocks run one after another. Within a block, a randomly chosen warp
//! runs as far as it can before the next starts, which brings out a missing barrier.

mod block;
mod memory;
mod warp;

use std::cell::Cell;
use std::ops::Range;
use std::{fmt, ptr};

use corosensei::Yielder;
use cuda_minmax::emulation::{self, Coordinates, Instruction};
pub use memory::Buffer;

/// The most threads that a block of any GPU has.
const MAX_BLOCK_SIZE: u32 = 1024;

/// A launch's shape, and the chip that is emulated.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// `gridDim`.
    pub grid: [u32; 3],
    /// `blockDim`.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: usize,
    /// Whether the chip has `redux.sync`, as sm_80 and later do.
    pub has_redux: bool,
}

impl Launch {
    /// A 1-D launch with no dynamic shared memory, on sm_80 or later.
    pub const fn new(block_count: u32, block_size: u32) -> Self {
        Self {
            grid: [block_count, 1, 1],
            block: [block_size, 1, 1],
            shared_bytes: 0,
            has_redux: true,
        }
    }

    /// Calls `kernel` once for each thread.
    ///
    /// # Panics
    ///
    /// - If `kernel` panics, or the grid or the block has a size that no GPU takes.
    /// - If a barrier or a warp instruction is not reached by all the threads that it names.
    /// - On a misaligned access, a write past the dynamic shared memory, or an access outside the
    ///   [`Buffer`]s.
    pub fn run(&self, kernel: &dyn Fn()) {
        let count = |shape: [u32; 3]| shape.into_iter().try_fold(1, u32::checked_mul);
        let Self { grid, block, .. } = *self;
        let Some(1..=MAX_BLOCK_SIZE) = count(block) else {
            panic!("block {block:?} must have 1 to {MAX_BLOCK_SIZE} threads");
        };
        let Some(block_count @ 1..) = count(grid) else {
            panic!("grid {grid:?} must have 1 to {} blocks", u32::MAX);
        };
        emulation::set_access_hook(memory::check_access);
        for index in 0..block_count {
            block::run(self, position(index, grid), kernel);
        }
        memory::check_guard_zones();
    }
}

fn position(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

/// What a running thread knows of itself.
struct Thread<'a> {
    launch: &'a Launch,
    block: [u32; 3],
    index: u32,
    scratch: usize,
    dynamic: usize,
    scheduler: &'a Yielder<u32, Instruction>,
}

thread_local! {
    static RUNNING: Cell<*const Thread<'static>> = const { Cell::new(ptr::null()) };
}

impl Thread<'_> {
    fn make_current(&self) {
        RUNNING.set(ptr::from_ref(self).cast());
    }

    /// Calls `function` with the thread that is running. `None` outside a launch.
    fn with_current<T>(function: impl FnOnce(&Thread) -> T) -> Option<T> {
        // SAFETY: it is null outside a launch, and else points into the stack that is running now.
        unsafe { RUNNING.get().as_ref() }.map(function)
    }

    /// The addresses of the block's static and dynamic shared memory.
    fn shared_range(&self) -> Range<usize> {
        self.scratch..self.dynamic + self.launch.shared_bytes
    }
}

impl fmt::Display for Thread<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let thread = position(self.index, self.launch.block);
        write!(formatter, "thread {thread:?} of block {:?}", self.block)
    }
}

/// When dropped, records that no thread is running.
struct ResetCurrentThread;

impl Drop for ResetCurrentThread {
    fn drop(&mut self) {
        RUNNING.set(ptr::null());
    }
}

#[unsafe(no_mangle)]
fn cuda_minmax_emulate(instruction: Instruction) -> usize {
    Thread::with_current(|thread| execute(thread, instruction))
        .unwrap_or_else(|| panic!("{instruction:?} was issued outside `Launch::run`"))
}

fn execute(thread: &Thread, instruction: Instruction) -> usize {
    match instruction {
        Instruction::Coordinate(which, axis) => match which {
            Coordinates::Thread => position(thread.index, thread.launch.block),
            Coordinates::BlockSize => thread.launch.block,
            Coordinates::Block => thread.block,
            Coordinates::GridSize => thread.launch.grid,
        }
        .map(|coordinate| coordinate as usize)[axis],
        Instruction::Lane => thread.index as usize % 32,
        Instruction::HasRedux => thread.launch.has_redux.into(),
        Instruction::StaticShared => thread.scratch,
        Instruction::DynamicShared => thread.dynamic,
        _ => {
            let answer = thread.scheduler.suspend(instruction);
            thread.make_current();
            answer as usize
        }
    }
}
