//! What calls cost the host.

mod calls;
mod cudarc;
#[cfg(feature = "cust")]
mod cust;

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_bench::results::{Case as Label, Row, Spread};

use crate::case::Case;
use crate::inputs::Pattern;
use crate::ours::{Bench, enqueue};

/// One case for each kind of kernel, the largest kernels among them.
const FIRST_CALLS: [&str; 9] = [
    "clamp,f32,1,4096",
    "max,f32,1,4096",
    "argminmax,i8,1,65536",
    "argminmax,f64,1,65536",
    "colmax,f32,512,512",
    "colargminmax,bf16,512,512",
    "colargminmax,i8,512,512",
    "colargminmax,f16,65536,3",
    "rowargminmax,f64,65536,3",
];

pub fn measure(bench: &mut Bench) -> Result<Vec<Row>> {
    let plain = &bench.timer.plain_kernel;
    // With cudarc's event tracking, as it is by default, a bare launch pays for its events too.
    let tracked = Gpu { stream: cuda_minmax_host::open(0)?.new_stream()?, arch: bench.gpu.arch };
    let mut rows = Vec::new();
    for (gpu, tracking) in [(bench.gpu, "untracked"), (&tracked, "tracked")] {
        rows.extend(calls::time(&cudarc::Cudarc { gpu, plain }, tracking)?);
    }
    #[cfg(feature = "cust")]
    rows.extend(cust::time(bench.gpu.arch)?);

    // The second run fills the driver's cache, and the third finds it filled.
    for (form, disabled) in [("cache_off", "1"), ("", "0"), ("cache_warm", "0")] {
        let output = Command::new(std::env::current_exe()?)
            .arg("first-calls")
            .env("CUDA_CACHE_DISABLE", disabled)
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let times =
            String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?;
        let label = Label {
            job: "first_call",
            ty: "various",
            setting: &format!("{}_kernels", FIRST_CALLS.len()),
            form,
        };
        rows.extend((!form.is_empty()).then(|| Row::new(label, Spread::of(times))));
    }
    Ok(rows)
}

/// In a new process: microseconds from each operation's first call to its result, a line each.
pub fn print_first_calls(bench: &mut Bench) -> Result<()> {
    for case in FIRST_CALLS {
        let job = case.parse::<Case>()?.job;
        let calls = bench.prepare(&job, Pattern::Random)?;
        bench.queue.synchronize()?;
        let start = Instant::now();
        enqueue(&mut bench.queue, &job, calls[0])?;
        bench.queue.synchronize()?;
        println!("{}", start.elapsed().as_secs_f64() * 1e6);
    }
    Ok(())
}
