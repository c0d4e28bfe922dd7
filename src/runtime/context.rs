//! What is kept for each CUDA context: its loaded kernels and its memory pools. The driver frees
//! both with the context.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_minmax::block::SCRATCH_BYTES;
use cuda_minmax_kernels::common::Kernel;
use cudarc::driver::result;
use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::{self, CUcontext, CUfunction, CUmodule, CUresult};
use rustc_hash::FxHashMap;

use super::capture::run_in_relaxed_capture_mode;
use super::memory_pool::{MemoryKind, MemoryPool};
use super::modules;
use crate::error::{Error, Result};

/// CUDA 12.1, for PTX 8.1.
const MIN_DRIVER_VERSION: i32 = 12_010;

/// Calls a driver function that returns a value through a pointer.
///
/// # Safety
///
/// `call` initialises the value if it succeeds.
pub unsafe fn query<T>(call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    call(value.as_mut_ptr()).result()?;
    // SAFETY: the call succeeded.
    Ok(unsafe { value.assume_init() })
}

/// No code here leaves its data inconsistent when it panics, so poisoning is ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a context current until it is dropped.
pub struct ContextGuard {
    has_pushed: bool,
}

impl ContextGuard {
    /// # Safety
    ///
    /// `context` outlives the guard.
    pub unsafe fn enter(context: CUcontext) -> Result<Self> {
        let has_pushed = result::ctx::get_current()? != Some(context);
        if has_pushed {
            // SAFETY: the context is alive.
            unsafe { sys::cuCtxPushCurrent_v2(context) }.result()?;
        }
        Ok(Self { has_pushed })
    }
}

impl Drop for ContextGuard {
    fn drop(&mut self) {
        if self.has_pushed {
            // SAFETY: `enter` pushed one. This can only fail if the driver is shutting down.
            _ = unsafe { query(|popped| sys::cuCtxPopCurrent_v2(popped)) };
        }
    }
}

#[derive(Clone, Copy)]
pub struct Function {
    pub handle: CUfunction,
    pub uses_dependent_launch: bool,
}

// SAFETY: the driver lets any thread use a function's handle.
unsafe impl Send for Function {}

pub struct Context {
    pub multiprocessors: u32,
    pub dynamic_shared_bytes: u32,
    /// Its GPU's `sm_` number.
    pub compute_capability: u32,
    pub(super) mailboxes: MemoryPool,
    pub(super) storage: MemoryPool,
    pub(super) host_pages: MemoryPool,
    /// By build and kernel name.
    functions: Mutex<FxHashMap<(u32, &'static str), Function>>,
}

impl Context {
    /// Fails if the kernels cannot run in it.
    ///
    /// # Safety
    ///
    /// `handle` is the current context.
    pub unsafe fn get(handle: CUcontext) -> Result<&'static Self> {
        // By id: a new context may get the address of a destroyed one, but never its id.
        static CONTEXTS: Mutex<BTreeMap<u64, &Context>> = Mutex::new(BTreeMap::new());
        // SAFETY: these only query the driver and a live context.
        unsafe {
            let version = query(|version| sys::cuDriverGetVersion(version))?;
            if version < MIN_DRIVER_VERSION {
                return Err(Error::OldDriver { version });
            }
            let (id, mut contexts) = (query(|id| sys::cuCtxGetId(handle, id))?, lock(&CONTEXTS));
            if let Some(context) = contexts.get(&id) {
                return Ok(context);
            }
            let device = query(|device| sys::cuCtxGetDevice(device))?;
            let get_attribute =
                |which| result::device::get_attribute(device, which).map(i32::cast_unsigned);
            let compute_capability = 10
                * get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            modules::select_build(compute_capability)?;
            let shared_bytes =
                get_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
            let context = Self {
                multiprocessors: get_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                dynamic_shared_bytes: shared_bytes - SCRATCH_BYTES as u32,
                compute_capability,
                mailboxes: MemoryPool::new(MemoryKind::ZeroedDevice),
                storage: MemoryPool::new(MemoryKind::UninitializedDevice),
                host_pages: MemoryPool::new(MemoryKind::PinnedHost),
                functions: Mutex::default(),
            };
            Ok(contexts.entry(id).or_insert(Box::leak(Box::new(context))))
        }
    }

    /// A kernel, compiled on its first use.
    ///
    /// # Safety
    ///
    /// This context is current.
    pub(super) unsafe fn load_function(
        &self,
        build: u32,
        kernel: &'static Kernel,
    ) -> Result<Function> {
        if let Some(&function) = lock(&self.functions).get(&(build, kernel.name)) {
            return Ok(function);
        }
        // Compiled outside the lock, so that other threads' calls do not wait for it.
        let embedded =
            modules::find_module(build, kernel.name).expect("build.rs embeds every kernel");
        let ptx = CString::new(embedded.decompress_ptx()).expect("PTX has no NUL");
        // SAFETY: the text ends in a NUL, and a module is unloaded only if nobody got its function.
        run_in_relaxed_capture_mode(|| unsafe {
            let module = result::module::load_data(ptx.as_ptr().cast())?;
            let handle = self
                .configure_function(module, kernel)
                .inspect_err(|_| _ = result::module::unload(module))?;
            let function =
                Function { handle, uses_dependent_launch: embedded.uses_dependent_launch };
            let first = *lock(&self.functions).entry((build, kernel.name)).or_insert(function);
            if first.handle != handle {
                result::module::unload(module)?;
            }
            Ok(first)
        })
    }

    /// The kernel's function, ready for any plan's shared memory.
    ///
    /// # Safety
    ///
    /// `module` is loaded in this context.
    unsafe fn configure_function(&self, module: CUmodule, kernel: &Kernel) -> Result<CUfunction> {
        let name = CString::new(kernel.name).expect("a name has no NUL");
        // SAFETY: the module is loaded.
        unsafe {
            let function = result::module::get_function(module, name)?;
            let set_attribute = |which, value: u32| {
                result::function::set_function_attribute(function, which, value.cast_signed())
            };
            set_attribute(
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                self.dynamic_shared_bytes,
            )?;
            if let Some(percentage) = kernel.attributes.shared_memory_carveout {
                set_attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percentage)?;
            }
            Ok(function)
        }
    }
}
