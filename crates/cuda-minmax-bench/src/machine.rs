//! What a run was made with.

use std::fs;
use std::process::Command;

use anyhow::Result;
use cuda_minmax_testkit::artifacts;
use serde::{Deserialize, Serialize};

use crate::gpu::Gpu;
use crate::results;

/// The file of a bundle that holds its [`build`].
pub const BUILD_FILE: &str = "build.csv";

/// One thing known of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Fact {
    pub name: String,
    pub value: String,
}

fn fact(name: &str, value: Option<String>) -> Fact {
    Fact { name: name.into(), value: value.unwrap_or_else(|| "unknown".into()) }
}

/// The first line of a command's output that holds `text`.
fn ask(command: &mut Command, text: &str) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()?.lines().find(|line| line.contains(text)).map(Into::into)
}

/// The compilers and the commit.
pub fn build() -> Result<Vec<Fact>> {
    if let Some(bundle) = artifacts::bundle() {
        return results::read(&bundle.join(BUILD_FILE));
    }
    let mut git = Command::new("git");
    git.current_dir(artifacts::workspace()).args(["describe", "--always", "--dirty"]);
    Ok(vec![
        fact("Rust", ask(Command::new("rustc").arg("--version"), "rustc")),
        fact("nvcc", ask(Command::new("nvcc").arg("--version"), "release")),
        fact("Commit", ask(&mut git, "")),
    ])
}

/// The hardware, then the [`build`].
pub fn describe(gpu: &Gpu) -> Result<Vec<Fact>> {
    let query = ["--query-gpu=driver_version", "--format=csv,noheader"];
    let cpu = fs::read_to_string("/proc/cpuinfo").ok().and_then(|info| {
        let line = info.lines().find(|line| line.starts_with("model name"))?;
        Some(line.split_once(": ")?.1.into())
    });
    let hardware = [
        fact("GPU", Some(gpu.stream.context().name()?)),
        fact("Kernels built for", Some(gpu.arch.into())),
        fact("Driver", ask(Command::new("nvidia-smi").args(query), "")),
        fact("CPU", cpu),
    ];
    Ok(hardware.into_iter().chain(build()?).collect())
}
