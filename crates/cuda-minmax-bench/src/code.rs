//! Instructions and branches in the SASS of the probes and of the timed kernels.

use anyhow::Result;
use cuda_minmax_inspect::{Inspector, Kernel};
use cuda_minmax_testkit::{artifacts, sass};
use serde::{Deserialize, Serialize};

/// One kernel's SASS.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    /// As `job__form__type`, or a probe's `function__type`.
    pub kernel: String,
    /// What it was assembled for.
    pub arch: String,
    /// All of a timed kernel's; of a probe, those between its loads and its store.
    pub instructions: usize,
    /// Of a timed kernel, those that can split a warp; of a probe, all.
    pub branches: usize,
}

/// Compiles and disassembles for `arch`.
pub fn read(arch: &str) -> Result<Vec<Code>> {
    let assemble = |module, pattern| {
        Inspector::new().arch(arch).kernel(pattern).read_text(&artifacts::ptx(module, arch))
    };
    let row = |kernel: &Kernel, instructions, branches| Code {
        kernel: kernel.name.clone(),
        arch: arch.into(),
        instructions,
        branches,
    };
    let mut rows = Vec::new();
    for probe in
        assemble("functions", "^(ordinary_)?(clamp|min|minimum)__(b?f16(x2)?|f32|f64|i32)$")?
    {
        rows.push(row(&probe, sass::work(&probe).count(), probe.counts.branches.total()));
    }
    for module in ["timing", "divergence.cu"] {
        for kernel in assemble(module, "^(clamp|warp_max)__.*__(b?f16|f32|f64|i32)$")? {
            // The loop around the operations is one; those of the forced branches are the rest.
            let branches = kernel.counts.branches;
            rows.push(row(
                &kernel,
                kernel.counts.instructions,
                branches.divergent + branches.loops - 1,
            ));
        }
    }
    rows.sort_by(|a, b| a.kernel.cmp(&b.kernel));
    Ok(rows)
}
