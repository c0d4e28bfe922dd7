//! Whole kernels with our operations and with ordinary Rust's, on the same plan.

use anyhow::{Context, Result};
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_bench::results::{Case as Label, Visitor};
use cuda_minmax_host::testing::{self, Launch, PlanOnly, Target};
use cuda_minmax_kernels::common::Workspace;
use cudarc::driver::{CudaFunction, result};

use crate::case::{Job, Work};
use crate::inputs::Pattern;
use crate::ours::{Bench, enqueue};

/// These are ordinary launches: no call overlaps the one before it.
pub fn suite(bench: &mut Bench, visit: Visitor) -> Result<()> {
    let (gpu, module) = (bench.gpu, bench.gpu.module("timing")?);
    let target = Target { has_dependent_launch: false, ..*testing::get_target(&mut bench.queue) };
    let mut planner = testing::create_queue(PlanOnly::default(), target);
    let mailbox = gpu.stream.alloc_zeros::<u64>(Workspace::MAILBOX_CELLS as usize)?;
    let workspace = Workspace { mailbox: gpu.address(&mailbox).cast(), ..Workspace::default() };
    for ty in ["f32", "f16", "bf16", "i32"] {
        for (len, op) in
            [12, 20, 28].into_iter().flat_map(|log2| ["clamp", "minmax"].map(|op| (1 << log2, op)))
        {
            let job = Job {
                ty,
                dimensions: [1, len, 1],
                skip: 0,
                work: Work::named(op).context("an operation")?,
            };
            let calls = bench.prepare(&job, Pattern::Random)?;
            for (form, variant) in [("ordinary", "Ordinary"), ("cuda_minmax", "Ours")] {
                let kernel = module.load_function(&format!("whole_{op}__{variant}__{ty}"))?;
                let replay = bench.timer.record(&calls, |call| {
                    enqueue(&mut planner, &job, call)?;
                    launch(gpu, &kernel, &testing::take_last_plan().launches[0], workspace)
                })?;
                visit(Label { job: op, ty, setting: &len.to_string(), form }, &replay)?;
                bench.check(&job)?;
            }
        }
    }
    Ok(())
}

fn launch(
    gpu: &Gpu,
    kernel: &CudaFunction,
    planned: &Launch,
    mut workspace: Workspace,
) -> Result<()> {
    let Launch { grid, block, shared_bytes, .. } = *planned;
    let params = &mut [planned.get_params_pointer().cast_mut().cast(), (&raw mut workspace).cast()];
    let (function, stream) = (kernel.cu_function(), gpu.stream.cu_stream());
    // SAFETY: the kernel has the body that the plan is for, and the plan's buffers are alive.
    Ok(unsafe {
        result::launch_kernel(function, grid.into(), block.into(), shared_bytes, stream, params)
    }?)
}
