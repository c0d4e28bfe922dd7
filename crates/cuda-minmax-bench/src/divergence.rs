//! Clamp and a warp's maximum, as the lanes that take the other path go from none to all. A call is
//! one operation in every thread.

use anyhow::{Result, ensure};
use cuda_minmax_probes::Arguments;
use cudarc::driver::CudaFunction;

use crate::chains::{Chain, bits};
use crate::gpu::Gpu;
use crate::results::{Case, Visitor};

/// The operations.
pub const JOBS: [&str; 2] = ["clamp", "warp_max"];
/// Their types.
pub const TYPES: [&str; 5] = ["f32", "f16", "bf16", "f64", "i32"];
/// Ours, the type's own method, a branch that the compiler cannot remove, and CUDA C++.
pub const FORMS: [&str; 4] = ["cuda_minmax", "method", "forced_branch", "cpp"];
/// How many lanes of each warp have the other input.
pub const LANES: [u32; 7] = [0, 1, 8, 16, 24, 31, 32];
/// The cycles that one call of the `clock` job waits.
pub const CLOCK_CYCLES: u32 = 1000;

/// The kernels of one type.
pub(crate) struct Kernels {
    pub ty: &'static str,
    /// Each with its job and form.
    pub each: Vec<(&'static str, &'static str, CudaFunction)>,
}

pub(crate) fn kernels(gpu: &Gpu) -> Result<Vec<Kernels>> {
    let (rust, cpp) = (gpu.module("timing")?, gpu.module("divergence.cu")?);
    let of_type = |ty| {
        let mut each = Vec::new();
        for job in JOBS {
            for form in FORMS {
                let module = if form == "cpp" { &cpp } else { &rust };
                each.push((job, form, module.load_function(&format!("{job}__{form}__{ty}"))?));
            }
        }
        Ok(Kernels { ty, each })
    };
    TYPES.into_iter().map(of_type).collect()
}

/// The first `lanes` lanes of each warp always get -1.5, which is below the bounds, and the others
/// 0.5, which is within them.
pub(crate) fn split<'a>(gpu: &'a Gpu, ty: &str, lanes: u32) -> Result<Chain<'a>> {
    let [outside, inside] = [-1.5, 0.5].map(|value| bits(ty, value));
    Chain::new(gpu, ty, |thread| [0, if thread % 32 < lanes { outside } else { inside }])
}

/// A setting is `one_warp` or `full_chip`, a slash, and the lanes.
pub fn suite(gpu: &Gpu, visit: Visitor) -> Result<()> {
    for Kernels { ty, each } in kernels(gpu)? {
        if ty == "i32" {
            check_agreement(gpu, &each)?;
        }
        for lanes in LANES {
            let chain = split(gpu, ty, lanes)?;
            for (scale, threads) in [("one_warp", 32), ("full_chip", gpu.resident_threads()?)] {
                let setting = &format!("{scale}/{lanes}");
                for (job, form, kernel) in &each {
                    visit(Case { job, ty, setting, form }, &chain.record(kernel, threads)?)?;
                }
            }
        }
    }
    clock(gpu, visit)
}

/// The forms differ on NaN, which random bits contain, so they are compared on integers.
fn check_agreement(gpu: &Gpu, kernels: &[(&str, &str, CudaFunction)]) -> Result<()> {
    let chain = Chain::random(gpu, "i32")?;
    for forms in kernels.chunks(FORMS.len()) {
        let mut first = None;
        for (job, form, kernel) in forms {
            chain.launch(kernel, 1024, 1)?;
            let results = chain.results()?;
            ensure!(*first.get_or_insert(results.clone()) == results, "{job} as {form} disagrees");
        }
    }
    Ok(())
}

fn clock(gpu: &Gpu, visit: Visitor) -> Result<()> {
    const CALLS: u32 = 10_000;
    let wait = gpu.module("timing")?.load_function("wait")?;
    let arguments =
        Arguments { buffers: [std::ptr::null_mut(); 4], numbers: [CALLS * CLOCK_CYCLES, 0, 0, 0] };
    // SAFETY: it touches no memory.
    let replay = gpu.record(CALLS as usize, || unsafe { gpu.launch(&wait, 1, 1, arguments) })?;
    visit(Case { job: "clock", ty: "", setting: &CLOCK_CYCLES.to_string(), form: "" }, &replay)
}
