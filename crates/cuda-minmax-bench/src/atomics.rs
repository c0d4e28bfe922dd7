//! Atomic max against `cuda::atomic_ref::fetch_max`. A call zeroes the cells, then makes
//! [`UPDATES`] updates with random positive values.

use anyhow::{Result, ensure};
use cuda_minmax_probes::Arguments;
use cuda_minmax_testkit::value::Type;

use crate::chains::COLLECTIVE_TYPES;
use crate::gpu::Gpu;
use crate::results::{Case, Visitor};

/// Updates in one call.
pub const UPDATES: u32 = 1 << 22;

/// One contended cell, a small table, and cells scattered over 4 MiB of `f32`.
pub fn suite(gpu: &Gpu, visit: Visitor) -> Result<()> {
    let (ours, peers) = (gpu.module("timing")?, gpu.module("collectives.cu")?);
    let mut rng = fastrand::Rng::with_seed(1);
    for ty in COLLECTIVE_TYPES {
        let element = Type::named(ty);
        let limit = if element.is_float() { 1e3 } else { 2f64.powi(8 * element.size() as i32 - 1) };
        let offers = element.bytes((0..UPDATES).map(|_| element.bits_of(rng.f64() * limit)));
        let offers = gpu.stream.clone_htod(&offers)?;
        for count in [1u32, 1 << 10, 1 << 20] {
            let mut cells =
                gpu.stream.alloc_zeros::<u8>((count as usize * element.size()).max(4))?;
            let buffers = [&offers, &cells, &cells, &cells].map(|buffer| gpu.address(buffer));
            let mut answers = Vec::new();
            for (form, module) in
                [("cuda_minmax", &ours), ("cuda_minmax_contended", &ours), ("atomic_ref", &peers)]
            {
                let kernel = module.load_function(&format!("atomic_max__{form}__{ty}"))?;
                let replay = gpu.record(1, || {
                    gpu.stream.memset_zeros(&mut cells)?;
                    // SAFETY: each thread has an offer, and the mask keeps to the cells.
                    unsafe {
                        gpu.launch(
                            &kernel,
                            UPDATES / 256,
                            256,
                            Arguments { buffers, numbers: [count - 1, 0, 0, 0] },
                        )
                    }
                })?;
                visit(
                    Case { job: "atomic_max", ty, setting: &format!("{count}_cells"), form },
                    &replay,
                )?;
                replay.microseconds(0)?;
                answers.push(gpu.stream.clone_dtoh(&cells)?);
            }
            ensure!(
                answers.iter().all(|answer| *answer == answers[0]),
                "{ty} atomics disagree with the peer"
            );
        }
    }
    Ok(())
}
