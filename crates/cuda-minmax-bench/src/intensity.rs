//! From memory-bound to compute-bound: a pass over memory with more and more clamps of each word. A
//! call is one pass.

use anyhow::Result;
use cuda_minmax_probes::Arguments;

use crate::chains::bits;
use crate::gpu::Gpu;
use crate::results::{Case, Visitor};

/// The size of the input, and of the output.
pub const BYTES: usize = 256 << 20;

/// A setting is the number of clamps.
pub fn suite(gpu: &Gpu, visit: Visitor) -> Result<()> {
    let module = gpu.module("timing")?;
    let mut random = vec![0; BYTES];
    fastrand::Rng::with_seed(1).fill(&mut random);
    let (input, output) = (gpu.stream.clone_htod(&random)?, gpu.stream.alloc_zeros::<u8>(BYTES)?);
    let buffers = [&input, &output, &output, &output].map(|buffer| gpu.address(buffer));
    for ty in ["f32", "bf16x2"] {
        for clamps in [1, 2, 4, 8, 12, 16, 24, 32, 64, 128] {
            let numbers = [clamps, bits(ty, -1.0) as u32, bits(ty, 1.0) as u32, 0x9e37_79b1];
            for form in ["cuda_minmax", "method"] {
                let kernel = module.load_function(&format!("stream__{form}__{ty}"))?;
                // SAFETY: each thread has 16 bytes of each buffer.
                let replay = gpu.record(1, || unsafe {
                    gpu.launch(
                        &kernel,
                        (BYTES / 16 / 256) as u32,
                        256,
                        Arguments { buffers, numbers },
                    )
                })?;
                visit(Case { job: "stream", ty, setting: &clamps.to_string(), form }, &replay)?;
            }
        }
    }
    Ok(())
}
