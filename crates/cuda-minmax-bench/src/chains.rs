//! One operation over and over in registers: clamp against ordinary Rust, and the collectives
//! against CUB and cooperative groups. A call is one operation in every thread.

use anyhow::Result;
use cuda_minmax_probes::Arguments;
use cuda_minmax_testkit::value::Type;
use cudarc::driver::{CudaFunction, CudaSlice};

use crate::gpu::{Gpu, Replay};
use crate::results::{Case, Visitor};

/// The types that collectives and atomics are timed for.
pub const COLLECTIVE_TYPES: [&str; 7] = ["f32", "f16", "bf16", "f64", "i8", "i32", "i64"];

const BLOCK: u32 = 256;
/// Operations in a round.
pub const UNROLL: usize = 16;
const ROUNDS: u32 = 256;

/// The bits of a `ty` with `value` in each lane. An integer's unit is 2^30.
pub fn bits(ty: &str, value: f64) -> u64 {
    let (lane, lanes) = Type::with_lanes(ty);
    let unit = if lane.is_float() { 1.0 } else { f64::from(1 << 30) };
    (0..lanes).map(|n| lane.bits_of(value * unit) << (8 * lane.size() * n)).sum()
}

/// The buffers of a chain kernel.
pub struct Chain<'a> {
    gpu: &'a Gpu,
    seeds: CudaSlice<u64>,
    bounds: CudaSlice<u64>,
    results: CudaSlice<u64>,
}

impl<'a> Chain<'a> {
    /// With bounds of -1 and 1 in each lane, and the `[multiplier, addend]` that `seed` gives for
    /// each thread.
    pub fn new(gpu: &'a Gpu, ty: &str, seed: impl FnMut(u32) -> [u64; 2]) -> Result<Self> {
        let seeds: Vec<u64> = (0..gpu.resident_threads()?).flat_map(seed).collect();
        Ok(Self {
            gpu,
            bounds: gpu.stream.clone_htod(&[bits(ty, -1.0), bits(ty, 1.0)])?,
            results: gpu.stream.alloc_zeros(seeds.len() / 2)?,
            seeds: gpu.stream.clone_htod(&seeds)?,
        })
    }

    /// Inputs are pseudo-random bit patterns, about half of them within the bounds.
    pub fn random(gpu: &'a Gpu, ty: &str) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(1);
        Self::new(gpu, ty, |_| [rng.u64(..) | 1, rng.u64(..)])
    }

    /// Enqueues `rounds` rounds of `kernel`, on at most as many threads as the GPU holds.
    pub fn launch(&self, kernel: &CudaFunction, threads: u32, rounds: u32) -> Result<()> {
        let [seeds, bounds, results] =
            [&self.seeds, &self.bounds, &self.results].map(|buffer| self.gpu.address(buffer));
        let arguments =
            Arguments { buffers: [seeds, bounds, results, results], numbers: [rounds, 0, 0, 0] };
        assert!(threads as usize <= self.results.len());
        // SAFETY: each thread has a seed and a result.
        unsafe { self.gpu.launch(kernel, threads.div_ceil(BLOCK), threads.min(BLOCK), arguments) }
    }

    /// One [`launch`](Self::launch), long enough to time.
    pub fn record(&self, kernel: &CudaFunction, threads: u32) -> Result<Replay> {
        // A lone block is over so soon that the launch would show.
        let rounds = if threads <= BLOCK { 8 * ROUNDS } else { ROUNDS };
        self.gpu.record(rounds as usize * UNROLL, || self.launch(kernel, threads, rounds))
    }

    /// Each thread's last bits.
    pub fn results(&self) -> Result<Vec<u64>> {
        Ok(self.gpu.stream.clone_dtoh(&self.results)?)
    }
}

/// Clamp: ours, the type's own method, `if` and `else`, and `maximum` then `minimum` of `std`.
pub fn clamps(gpu: &Gpu, visit: Visitor) -> Result<()> {
    let module = gpu.module("timing")?;
    for (ty, forms) in
        [("f32", 4), ("f64", 4), ("i32", 3), ("f16", 3), ("bf16", 3), ("f16x2", 2), ("bf16x2", 2)]
    {
        let chain = Chain::random(gpu, ty)?;
        for (setting, threads) in [("one_warp", 32), ("full_chip", gpu.resident_threads()?)] {
            for form in &["cuda_minmax", "method", "if_else", "maximum_minimum"][..forms] {
                let kernel = module.load_function(&format!("clamp__{form}__{ty}"))?;
                visit(Case { job: "clamp", ty, setting, form }, &chain.record(&kernel, threads)?)?;
            }
        }
    }
    Ok(())
}

/// Max and argmax over a warp, and over a block of 256.
pub fn collectives(gpu: &Gpu, visit: Visitor) -> Result<()> {
    let (ours, peers) = (gpu.module("timing")?, gpu.module("collectives.cu")?);
    for ty in COLLECTIVE_TYPES {
        let chain = Chain::random(gpu, ty)?;
        for job in ["warp_max", "warp_argmax", "block_max", "block_argmax"] {
            let (alone, forms) = if job.starts_with("warp") { (32, 4) } else { (BLOCK, 5) };
            for (setting, threads) in [("latency", alone), ("full_chip", gpu.resident_threads()?)] {
                for &form in
                    &["cuda_minmax", "cub", "groups", "cub_first_thread", "cub_raking"][..forms]
                {
                    let module = if form == "cuda_minmax" { &ours } else { &peers };
                    let kernel = module.load_function(&format!("{job}__{form}__{ty}"))?;
                    visit(Case { job, ty, setting, form }, &chain.record(&kernel, threads)?)?;
                }
            }
        }
    }
    Ok(())
}
