//! Runs a kernel of `cuda-minmax-probes`, in the emulator or on the GPU, so that one test serves both.

use std::sync::Arc;

use cuda_minmax_build::Arch;
use cuda_minmax_emulator::Launch;
use cuda_minmax_probes::{Arguments, Kernel};
use cudarc::driver::{
    CudaContext, CudaModule, DevicePtrMut, DeviceRepr, LaunchConfig, PushKernelArg,
};

use crate::artifacts;

/// Dynamic shared memory for every launch.
pub const SHARED_BYTES: usize = 4096;

/// Where kernels run.
pub enum Runner {
    /// On the CPU, as a chip with or without `redux.sync`.
    #[allow(missing_docs)]
    Emulator { has_redux: bool },
    /// On the first GPU, from the build for `arch`.
    #[allow(missing_docs)]
    Gpu { arch: &'static str, context: Arc<CudaContext>, module: Arc<CudaModule> },
}

impl std::fmt::Display for Runner {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Emulator { has_redux } => write!(formatter, "emulator (redux: {has_redux})"),
            Self::Gpu { arch, .. } => write!(formatter, "GPU ({arch} build)"),
        }
    }
}

/// [`Arguments`] as a launch parameter.
#[repr(transparent)]
pub struct Parameter(pub Arguments);

// SAFETY: it is `repr(C)`, and the kernels are compiled from the same definition.
unsafe impl DeviceRepr for Parameter {}

/// The builds of [`artifacts::RUN_ARCHITECTURES`] that this GPU can run, oldest first.
pub fn runnable_architectures(context: &CudaContext) -> Vec<&'static str> {
    let (major, minor) = context.compute_capability().unwrap();
    let runs = |arch: &&str| arch.parse::<Arch>().unwrap().number as i32 <= major * 10 + minor;
    artifacts::RUN_ARCHITECTURES.into_iter().filter(runs).collect()
}

impl Runner {
    /// Both emulated chips.
    pub fn emulators() -> Vec<Self> {
        [false, true].map(|has_redux| Self::Emulator { has_redux }).into()
    }

    /// Every build of `module` that the GPU can run.
    pub fn gpus(module: &str) -> Vec<Self> {
        let context = CudaContext::new(0).unwrap();
        let load = |arch| {
            let module = context.load_module(artifacts::ptx(module, arch).into()).unwrap();
            Self::Gpu { arch, context: context.clone(), module }
        };
        std::thread::scope(|scope| {
            let loading = runnable_architectures(&context)
                .into_iter()
                .map(|arch| scope.spawn(move || load(arch)));
            loading.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
        })
    }

    /// Launches `kernel` on copies of `buffers`, and copies them back.
    ///
    /// # Safety
    ///
    /// The buffers and numbers are what the kernel's comment asks for.
    pub unsafe fn run(
        &self,
        kernel: &Kernel,
        (grid, block): ([u32; 3], [u32; 3]),
        buffers: &mut [&mut [u8]],
        numbers: [u32; 4],
    ) {
        let mut arguments = Arguments { buffers: [std::ptr::null_mut(); 4], numbers };
        match self {
            Self::Emulator { has_redux } => {
                let mut aligned: Vec<_> =
                    buffers.iter().map(|bytes| vec![0u128; bytes.len().div_ceil(16)]).collect();
                for ((copy, bytes), address) in
                    aligned.iter_mut().zip(&*buffers).zip(&mut arguments.buffers)
                {
                    bytemuck::cast_slice_mut(copy)[..bytes.len()].copy_from_slice(bytes);
                    *address = copy.as_mut_ptr().cast();
                }
                let launch =
                    Launch { grid, block, shared_bytes: SHARED_BYTES, has_redux: *has_redux };
                // SAFETY: the caller vouches for the arguments.
                launch.run(&|| unsafe { (kernel.thread)((&raw const arguments).cast()) });
                for (copy, bytes) in aligned.iter().zip(buffers) {
                    bytes.copy_from_slice(&bytemuck::cast_slice(copy)[..bytes.len()]);
                }
            }
            Self::Gpu { context, module, .. } => {
                let stream = context.per_thread_stream();
                let mut copies: Vec<_> =
                    buffers.iter().map(|bytes| stream.clone_htod(&**bytes).unwrap()).collect();
                for (copy, address) in copies.iter_mut().zip(&mut arguments.buffers) {
                    *address = copy.device_ptr_mut(&stream).0 as *mut u8;
                }
                let shared_mem_bytes = SHARED_BYTES as u32;
                let config = LaunchConfig {
                    grid_dim: grid.into(),
                    block_dim: block.into(),
                    shared_mem_bytes,
                };
                let function = module.load_function(kernel.name).unwrap();
                // SAFETY: the caller vouches for the arguments.
                unsafe {
                    stream.launch_builder(&function).arg(&Parameter(arguments)).launch(config)
                }
                .unwrap_or_else(|error| panic!("{}: {error}", kernel.name));
                for (copy, bytes) in copies.iter().zip(buffers) {
                    stream
                        .memcpy_dtoh(copy, *bytes)
                        .unwrap_or_else(|error| panic!("{}: {error}", kernel.name));
                }
                stream.synchronize().unwrap();
            }
        }
    }
}
