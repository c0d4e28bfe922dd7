//! Where the instructions that involve other threads go on the CPU.
//!
//! They call `cuda_minmax_emulate`, which `cuda-minmax-emulator` defines. Any other CPU program
//! that uses them fails to link, rather than reduce over one thread and call it a warp.

/// One of the three-dimensional special registers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Coordinates {
    Thread,
    BlockSize,
    Block,
    GridSize,
}

/// An instruction, as one lane issues it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Instruction {
    Coordinate(Coordinates, usize),
    Lane,
    HasRedux,
    /// Only lanes at the same call site execute it together.
    ActiveMask(&'static core::panic::Location<'static>),
    Ballot {
        mask: u32,
        vote: bool,
    },
    Shuffle {
        mask: u32,
        value: u32,
        source: u32,
    },
    MatchAny {
        mask: u32,
        value: u64,
    },
    Redux {
        mask: u32,
        value: u32,
        signed: bool,
        greatest: bool,
    },
    Barrier,
    /// The lane found that what it waits for in memory is not there yet.
    Spin,
    StaticShared,
    DynamicShared,
}

/// The address space that a memory access requires.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum AddressSpace {
    Global,
    GlobalOrShared,
}

#[cfg(not(target_arch = "nvptx64"))]
pub use cpu::*;

#[cfg(not(target_arch = "nvptx64"))]
mod cpu {
    use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    use super::{AddressSpace, Instruction};

    unsafe extern "Rust" {
        #[link_name = "cuda_minmax_emulate"]
        pub(crate) safe fn emulate(instruction: Instruction) -> usize;
    }

    /// Takes the space, the address and the size of an access, before it happens.
    pub type AccessHook = fn(AddressSpace, usize, usize);

    /// Null or an [`AccessHook`]. Not a symbol, because loads and atomics link with no emulator.
    static ACCESS_HOOK: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

    /// Has `hook` called for every later access of the `global`, `atomic` and `grid` modules.
    pub fn set_access_hook(hook: AccessHook) {
        ACCESS_HOOK.store(hook as *mut (), Relaxed);
    }

    #[inline]
    pub(crate) fn is_emulator_installed() -> bool {
        !ACCESS_HOOK.load(Relaxed).is_null()
    }

    /// Passes an access of `pointer` to the hook, and returns `pointer`.
    #[inline]
    pub(crate) fn report_access<T>(space: AddressSpace, pointer: *mut T) -> *mut T {
        // SAFETY: `set_access_hook` stores only this type, and null is `None`.
        let hook: Option<AccessHook> = unsafe { core::mem::transmute(ACCESS_HOOK.load(Relaxed)) };
        if let Some(hook) = hook {
            hook(space, pointer.addr(), size_of::<T>());
        }
        pointer
    }
}
