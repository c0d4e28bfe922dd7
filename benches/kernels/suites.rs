//! The suites that need no peer.

use anyhow::Result;
use cuda_minmax_bench::results::{Case as Label, Row};
use cuda_minmax_host::Tuning;
use cuda_minmax_testkit::value::{ELEMENTS, Type};
use fastrand::Rng;

use crate::case::{Case, Job, Work};
use crate::inputs::Pattern;
use crate::ours::Bench;
use crate::timer::Predecessor;

/// Launch shapes were not tuned on this seed's cases. Tune with another.
pub const SEED: u64 = 81;
const RANDOM_CASES: usize = 200;

pub fn sweep(bench: &mut Bench, cases: &[Case]) -> Result<()> {
    let multiprocessors = bench.gpu.stream.context().attribute(
        cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    )? as u32;
    let grids = [1, 16, 64]
        .into_iter()
        .chain([1, 2, 3, 4, 6, 8, 16, 32, 128].map(|each| each * multiprocessors));
    for case in cases {
        let calls = bench.prepare(&case.job, Pattern::Random)?;
        let mut time = |tuning| {
            bench.queue.set_tuning(tuning)?;
            bench.time_ours(Predecessor::OrdinaryKernel, &case.job, &calls).map(|time| time.median)
        };
        let mut tried = Vec::new();
        // A few blocks would take seconds over a large input.
        for blocks in grids.clone().filter(|&blocks| {
            case.job.input_bytes() >> 20 <= 32 * blocks as usize / multiprocessors as usize
                || blocks >= multiprocessors
        }) {
            for threads in [128, 256, 512] {
                tried.push((
                    time(Tuning { threads: Some(threads), blocks: Some(blocks) })?,
                    threads,
                    blocks,
                ));
            }
        }
        tried.sort_by(|a, b| a.0.total_cmp(&b.0));
        let best: Vec<_> = tried[..5]
            .iter()
            .map(|(time, threads, blocks)| format!("{time:.2} ({blocks}×{threads})"))
            .collect();
        println!("{case}: {:.2} µs by default; {}", time(Tuning::default())?, best.join(", "));
    }
    Ok(())
}

/// From 4 KiB to 256 MiB, evenly in the logarithm, as one to three dimensions with any one reduced.
fn random_job(rng: &mut Rng) -> (&'static str, Job) {
    let ops = ["clamp", "min", "max", "minmax", "argmin", "argmax", "argminmax", "iamax"];
    let (op, ty) = (ops[rng.usize(..ops.len())], ELEMENTS[rng.usize(..ELEMENTS.len())]);
    let mut left = 2f64.powf(12.0 + 16.0 * rng.f64()) / Type::named(ty).size() as f64;
    let mut sizes: Vec<_> = (0..rng.usize(..3))
        .map(|_| {
            let size = (left / 2.0).powf(rng.f64()).max(2.0).floor();
            left /= size;
            size as usize
        })
        .collect();
    sizes.push((left as usize).max(2));
    rng.shuffle(&mut sizes);
    let axis = rng.usize(..sizes.len());
    let dimensions =
        [sizes[..axis].iter().product(), sizes[axis], sizes[axis + 1..].iter().product()];
    let skip = if rng.bool() { 0 } else { rng.usize(..16) };
    (op, Job { ty, dimensions, skip, work: Work::named(op).expect("a valid operation") })
}

pub fn random(bench: &mut Bench, seed: u64) -> Result<Vec<Row>> {
    let rng = &mut Rng::with_seed(seed);
    let mut jobs: Vec<_> = (0..RANDOM_CASES).map(|_| random_job(rng)).collect();
    jobs.sort_by_key(|(_, job)| job.ty);
    let mut rows = Vec::new();
    for (op, job) in jobs {
        let calls = bench.prepare(&job, Pattern::Random)?;
        let ours = bench.time_ours(Predecessor::OrdinaryKernel, &job, &calls)?;
        bench.check(&job)?;
        let plain = bench.time_plain([job.input_bytes(), job.output_bytes()], &calls)?;
        let [outer, len, inner] = job.dimensions;
        let setting = &format!("{outer}x{len}x{inner}+{}", job.skip);
        rows.extend(
            [("cuda_minmax", ours), ("plain", plain)]
                .map(|(form, time)| Row::new(Label { job: op, ty: job.ty, setting, form }, time)),
        );
    }
    Ok(rows)
}

pub fn patterns(bench: &mut Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for ty in ["f32", "bf16", "i8"] {
        for pattern in [
            Pattern::Random,
            Pattern::Ascending,
            Pattern::Descending,
            Pattern::Constant,
            Pattern::Nan,
        ] {
            if pattern == Pattern::Nan && ty == "i8" {
                continue;
            }
            let cases = ["clamp", "minmax", "argmax", "rowargmax", "colargmax"]
                .map(|op| format!("{op},{ty},4096,4096").parse::<Case>());
            let mut calls = Vec::new();
            for case in cases {
                let Case { op, job, .. } = case?;
                // The clamp's calls serve the reductions of the same matrix too.
                if calls.is_empty() {
                    calls = bench.prepare(&job, pattern)?;
                }
                let form = &format!("{pattern:?}").to_lowercase();
                rows.push(Row::new(
                    Label { job: &op, ty, setting: "4096x4096", form },
                    bench.time_ours(Predecessor::OrdinaryKernel, &job, &calls)?,
                ));
            }
        }
    }
    Ok(rows)
}

pub fn limits(bench: &mut Bench) -> Result<Vec<Row>> {
    const BYTES: usize = 1 << 30;
    let job = Job { ty: "f32", dimensions: [1, BYTES / 4, 1], skip: 0, work: Work::Clamp };
    let (calls, gpu) = (bench.prepare(&job, Pattern::Random)?, bench.gpu);
    let memcpy = bench.timer.time(Predecessor::SameCall, &calls, |call| {
        // SAFETY: both buffers have that many bytes.
        Ok(unsafe {
            cudarc::driver::result::memcpy_dtod_async(
                call.output,
                call.input,
                BYTES,
                gpu.stream.cu_stream(),
            )
        }?)
    })?;
    let row = |job, bytes: usize, form, time| {
        Row::new(Label { job, ty: "u8", setting: &bytes.to_string(), form }, time)
    };
    let kernel = bench.time_plain([BYTES; 2], &calls)?;
    Ok(vec![
        row("read", BYTES, "plain", bench.time_plain([BYTES, 0], &calls)?),
        if memcpy.median < kernel.median {
            row("copy", BYTES, "memcpy", memcpy)
        } else {
            row("copy", BYTES, "plain", kernel)
        },
        row("empty", 0, "plain", bench.time_plain([0; 2], &calls.repeat(16))?),
    ])
}
