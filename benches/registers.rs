//! Clamp and the collectives in registers, for one warp and for the full chip.

#[path = "shared/device_time.rs"]
mod device_time;

use criterion::Criterion;
use cuda_minmax_bench::chains;
use cuda_minmax_bench::gpu::Gpu;

fn main() -> anyhow::Result<()> {
    let Some(gpu) = Gpu::find()? else {
        eprintln!("There is no GPU here, so the register benchmarks did not run.");
        return Ok(());
    };
    device_time::run(Criterion::configure_from_args, |visit| {
        chains::clamps(&gpu, visit)?;
        chains::collectives(&gpu, visit)
    })
}
