//! Nsight Compute's word on which forms of [`divergence`] split a warp.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::divergence::{self, Kernels};
use crate::gpu::Gpu;

const DIVERGENT: &str = "smsp__sass_branch_targets_threads_divergent.sum";
const ACTIVE: &str = "smsp__thread_inst_executed_per_inst_executed.ratio";

/// The rounds of each profiled launch.
pub const ROUNDS: u32 = 64;

/// What one warp did, with half of its lanes on the other path.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    /// As `job__form__type`.
    pub kernel: String,
    /// How often a branch sent its lanes different ways.
    pub divergent_branches: f64,
    /// The lanes that were active in an instruction, on average.
    pub active_lanes: f64,
}

/// What the profiler watches: one launch of each kernel.
pub fn launch_each(gpu: &Gpu) -> Result<()> {
    for Kernels { ty, each } in divergence::kernels(gpu)? {
        let chain = divergence::split(gpu, ty, 16)?;
        each.iter().try_for_each(|(.., kernel)| chain.launch(kernel, 32, ROUNDS))?;
        gpu.stream.synchronize()?;
    }
    Ok(())
}

/// Runs this program's `subcommand`, which calls [`launch_each`], under `ncu`.
pub fn profile(subcommand: &str) -> Result<Vec<Counters>> {
    let output = Command::new("ncu")
        .args(["--clock-control", "none", "--cache-control", "none", "--csv", "--metrics"])
        .arg([DIVERGENT, ACTIVE].join(","))
        .arg(std::env::current_exe()?)
        .arg(subcommand)
        .output()
        .context("Nsight Compute's `ncu` is not on PATH")?;
    let [log, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    ensure!(output.status.success(), "ncu failed:\n{log}{errors}");
    parse(&log)
}

fn parse(log: &str) -> Result<Vec<Counters>> {
    #[derive(Deserialize)]
    struct Line {
        #[serde(rename = "Kernel Name")]
        kernel: String,
        #[serde(rename = "Metric Name")]
        metric: String,
        #[serde(rename = "Metric Value")]
        value: String,
    }
    let table = log.lines().filter(|line| line.starts_with('"')).collect::<Vec<_>>().join("\n");
    let mut kernels = BTreeMap::<String, BTreeMap<String, f64>>::new();
    for line in csv::Reader::from_reader(table.as_bytes()).deserialize() {
        let Line { kernel, metric, value } = line?;
        let number =
            value.replace(',', "").parse().with_context(|| format!("{metric}: {value}"))?;
        kernels.entry(kernel).or_default().insert(metric, number);
    }
    ensure!(!kernels.is_empty(), "ncu profiled no kernel:\n{log}");
    let row = |(kernel, metrics): (String, BTreeMap<String, f64>)| {
        let metric = |name: &'static str| metrics.get(name).copied().context(name);
        Ok(Counters {
            kernel,
            divergent_branches: metric(DIVERGENT)?,
            active_lanes: metric(ACTIVE)?,
        })
    };
    kernels.into_iter().map(row).collect()
}
