use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use cuda_minmax_emulator::{Buffer, Launch};
use cudarc::driver::*;
use real_kernels_device::KERNELS;

/// What the reductions written by hand need.
const SHARED_BYTES: u32 = 256;
/// Fills the outputs before a launch, so that a result that was never written shows.
const POISON: u8 = 0xa5;

/// The kernels' newest build that a GPU of this architecture, such as 90, can run.
pub fn ptx(arch: i32) -> &'static str {
    match arch {
        90.. => include_str!(concat!(env!("OUT_DIR"), "/sm_90.ptx")),
        80.. => include_str!(concat!(env!("OUT_DIR"), "/sm_80.ptx")),
        _ => include_str!(concat!(env!("OUT_DIR"), "/sm_75.ptx")),
    }
}

/// A problem for one kernel, with its answer. The kernel takes the inputs, the outputs and `size`.
pub struct Job {
    pub(crate) name: &'static str,
    pub(crate) ty: &'static str,
    pub(crate) inputs: Vec<Vec<u8>>,
    pub(crate) expected: Vec<Vec<u8>>,
    pub(crate) size: u32,
    pub(crate) grid: [u32; 2],
    pub(crate) block: u32,
    /// By how much the grid shrinks for the forms that take several problems in a word.
    pub(crate) packing: u32,
}

pub(crate) fn bytes<T: Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

/// A standard normal number, near enough.
pub(crate) fn normal(rng: &mut fastrand::Rng) -> f32 {
    (rng.f32() + rng.f32() + rng.f32() - 1.5) * 2.0
}

impl Job {
    /// The kernel and its element type.
    pub fn label(&self) -> (&'static str, &'static str) {
        (self.name, self.ty)
    }

    /// The bytes of its inputs and outputs.
    pub fn bytes(&self) -> usize {
        self.inputs.iter().chain(&self.expected).map(Vec::len).sum()
    }

    /// The sets of operations that its kernel is compiled for.
    pub fn forms(&self) -> impl Iterator<Item = &'static str> {
        let forms = KERNELS.iter().filter_map(|(name, _)| name.split("__").nth(1).zip(Some(name)));
        forms.filter(|(form, name)| self.entry_point(form) == **name).map(|(form, _)| form)
    }

    /// The name of a form's kernel.
    pub fn entry_point(&self, form: &str) -> String {
        format!("{}__{form}__{}", self.name, self.ty)
    }

    fn shape(&self, form: &str) -> ([u32; 3], [u32; 3]) {
        let packing = if matches!(form, "cuda_minmax" | "cpp") { self.packing } else { 1 };
        ([self.grid[0] / packing, self.grid[1], 1], [self.block, 1, 1])
    }

    fn buffers(&self) -> impl Iterator<Item = Vec<u8>> {
        let outputs = self.expected.iter().map(|output| vec![POISON; output.len()]);
        self.inputs.iter().cloned().chain(outputs)
    }

    fn check(&self, form: &str, output: usize, found: &[u8]) -> Result<()> {
        let expected = &self.expected[output][..];
        ensure!(
            *expected == found[..expected.len()],
            "{} differs from the CPU at byte {} of output {output}",
            self.entry_point(form),
            expected.iter().zip(found).take_while(|(a, b)| a == b).count()
        );
        Ok(())
    }

    /// Runs a form's source on the CPU, and checks its answer.
    pub fn emulate(&self, form: &str) -> Result<()> {
        let name = self.entry_point(form);
        let (_, thread) = KERNELS.iter().find(|kernel| kernel.0 == name).context(name)?;
        let buffers: Vec<_> = self.buffers().map(|bytes| Buffer::from_slice(&bytes)).collect();
        let addresses: Vec<_> = buffers.iter().map(Buffer::as_mut_ptr).collect();
        let (grid, block) = self.shape(form);
        let launch = Launch { grid, block, shared_bytes: SHARED_BYTES as usize, has_redux: true };
        // SAFETY: the job's maker fitted its buffers and shape to the kernel.
        launch.run(&|| unsafe { thread(&addresses, self.size) });
        let mut outputs = buffers[self.inputs.len()..].iter().enumerate();
        outputs.try_for_each(|(index, found)| self.check(form, index, &found.to_vec()))
    }

    /// Copies the job to a GPU.
    pub fn upload(&self, stream: &Arc<CudaStream>) -> Result<OnGpu<'_>> {
        let buffers = self.buffers().map(|buffer| stream.clone_htod(&buffer));
        Ok(OnGpu { job: self, stream: stream.clone(), buffers: buffers.collect::<Result<_, _>>()? })
    }

    /// Runs every form on the first GPU, from the build for `arch` or else its own, and checks each.
    pub fn run(&self, arch: Option<i32>) -> Result<()> {
        // SAFETY: it only tries to load the driver.
        ensure!(unsafe { sys::is_culib_present() }, "no CUDA driver; `cargo test` needs none");
        let context = CudaContext::new(0)?;
        let (major, minor) = context.compute_capability()?;
        let own = 10 * major + minor;
        let module = context.load_module(ptx(arch.unwrap_or(own).min(own)).into())?;
        for form in self.forms() {
            let mut on_gpu = self.upload(&context.default_stream())?;
            // SAFETY: the module holds this package's kernels.
            unsafe { on_gpu.launch(&module, form) }?;
            on_gpu.check(form)?;
            println!("{} matches the CPU on {}", self.entry_point(form), context.name()?);
        }
        Ok(())
    }
}

/// A [`Job`]'s buffers on a GPU.
pub struct OnGpu<'a> {
    job: &'a Job,
    stream: Arc<CudaStream>,
    buffers: Vec<CudaSlice<u8>>,
}

impl OnGpu<'_> {
    /// Enqueues a form's kernel.
    ///
    /// # Safety
    ///
    /// The module's kernel of that name asks no more of a launch than the one in `kernels/` does.
    pub unsafe fn launch(&mut self, module: &Arc<CudaModule>, form: &str) -> Result<()> {
        let kernel = module.load_function(&self.job.entry_point(form))?;
        let (grid, block) = self.job.shape(form);
        let (grid_dim, block_dim) = (grid.into(), block.into());
        let mut launch = self.stream.launch_builder(&kernel);
        for buffer in &mut self.buffers {
            launch.arg(buffer);
        }
        let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes: SHARED_BYTES };
        // SAFETY: the job's maker fitted its buffers and shape to the kernel.
        unsafe { launch.arg(&self.job.size).launch(config) }?;
        Ok(())
    }

    /// Compares the outputs with the CPU's answer, and spoils them for the next launch.
    pub fn check(&mut self, form: &str) -> Result<()> {
        for (index, output) in self.buffers[self.job.inputs.len()..].iter_mut().enumerate() {
            self.job.check(form, index, &self.stream.clone_dtoh(output)?)?;
            self.stream.memcpy_htod(&vec![POISON; output.len()], output)?;
        }
        Ok(())
    }
}
