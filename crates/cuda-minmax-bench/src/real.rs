//! The kernels of `examples/real-kernels`, and their C++ peers. A call is one launch.

use std::thread;

use anyhow::{Result, anyhow};
use real_kernels::*;

use crate::gpu::Gpu;
use crate::results::{Case, Visitor};

/// Launches go round copies of the buffers that add up to this, so that few find them in the cache.
const ROTATED_BYTES: usize = 512 << 20;

type Problem = (&'static str, fn() -> Job);

const PROBLEMS: [Problem; 10] = [
    ("8192 × 4096 pixels", || median::job_f16(8192, 4096)),
    ("8192 × 4096 pixels", || median::job_u8(8192, 4096)),
    ("4096 × 2048 pixels", || median5x5::job(4096, 2048)),
    ("65,536 × 256 scores", || router::job(65_536)),
    ("2^19 subjects of 128", || smith_waterman::job(1 << 19, 128)),
    ("8192 rows of 4096", || quantise::job(8192, 4096)),
    ("2^25 values", || quantise_fp8::job(1 << 25)),
    ("1 × 128,256 logits", || greedy::job(1, greedy::VOCABULARY)),
    ("256 × 128,256 logits", || greedy::job(256, greedy::VOCABULARY)),
    ("2^20 rays, 256 boxes", || ray_box::job(1 << 20, 256)),
];

/// Every form is checked against the CPU after it is timed.
pub fn suite(gpu: &Gpu, visit: Visitor) -> Result<()> {
    // The CPU's answers take longer than all the measuring.
    let makers = PROBLEMS.map(|(setting, make)| (setting, thread::spawn(make)));
    let rust = gpu.stream.context().load_module(ptx(gpu.arch[3..].parse()?).into())?;
    let cpp = gpu.module("real_kernels.cu")?;
    for (setting, maker) in makers {
        let problem = maker.join().map_err(|_| anyhow!("no input of {setting}"))?;
        let (job, ty) = problem.label();
        let sets = (ROTATED_BYTES / problem.bytes()).clamp(4, 64);
        let mut sets =
            (0..sets).map(|_| problem.upload(&gpu.stream)).collect::<Result<Vec<_>>>()?;
        for form in problem.forms().chain(["cpp"]) {
            let module = if form == "cpp" { &cpp } else { &rust };
            // SAFETY: the peers take the same launches, at these sizes.
            let launch = |set: &mut OnGpu| unsafe { set.launch(module, form) };
            // The driver cannot load a kernel while the stream is being recorded.
            launch(&mut sets[0])?;
            let replay = gpu.record(sets.len(), || sets.iter_mut().try_for_each(launch))?;
            visit(Case { job, ty, setting, form }, &replay)?;
            sets[0].check(form)?;
        }
    }
    Ok(())
}
