//! What a probe costs, read from its SASS.

use std::collections::BTreeMap;

use cuda_minmax_inspect::{Instruction, Kernel};

use crate::artifacts;

/// The instructions that move a probe's record and parameters, which every probe has.
const PLUMBING: [&str; 9] = ["LD", "ST", "LDG", "STG", "LDC", "LDCU", "ULDC", "EXIT", "NOP"];

/// The probes of a module, by name. Its PTX is built for the architecture that it is assembled for.
pub fn probes(module: &str, arch: &str) -> BTreeMap<String, Kernel> {
    let kernels = cuda_minmax_inspect::assemble(&artifacts::ptx(module, arch), arch).unwrap();
    kernels.into_iter().map(|kernel| (kernel.name.clone(), kernel)).collect()
}

/// The function's own instructions: those after the first load, which needs the record's address.
pub fn work(probe: &Kernel) -> impl Iterator<Item = &Instruction> {
    let is_load = |instruction: &Instruction| matches!(instruction.mnemonic(), "LD" | "LDG");
    let body = probe
        .instructions
        .iter()
        .skip(probe.instructions.iter().position(is_load).expect("a load"));
    body.filter(|instruction| !PLUMBING.contains(&instruction.mnemonic()))
}

/// The mnemonics of [`work`] in alphabetical order, as in `2 FMNMX + SEL`.
pub fn opcodes(probe: &Kernel) -> String {
    let mut counts = BTreeMap::new();
    work(probe).for_each(|instruction| *counts.entry(instruction.mnemonic()).or_insert(0) += 1);
    let term = |(name, count): (&str, u32)| {
        if count == 1 { name.into() } else { format!("{count} {name}") }
    };
    counts.into_iter().map(term).collect::<Vec<_>>().join(" + ")
}
