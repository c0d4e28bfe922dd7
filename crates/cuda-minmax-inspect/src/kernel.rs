use std::fmt;

use serde::Serialize;

use crate::{Advice, Arch, Instruction, advice, analysis, printable};

/// One kernel, or one device function that was compiled on its own, for one architecture.
///
/// `Display` gives its listing.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The symbol, as the driver knows it.
    pub name: String,
    /// The name as in the Rust or C++ source.
    pub demangled_name: String,
    /// What the code was compiled for.
    pub arch: Arch,
    /// The language of `instructions`.
    pub isa: Isa,
    /// What the instructions add up to.
    pub counts: Counts,
    /// What would replace its min, max and clamp logic.
    pub advice: Vec<Advice>,
    /// The code, with the subroutines placed in it, and without the padding after its end.
    #[serde(skip)]
    pub instructions: Vec<Instruction>,
}

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Isa {
    /// The portable assembly that compilers write.
    Ptx,
    /// The machine code that a GPU runs.
    Sass,
}

/// What a kernel's instructions add up to. `None` means that the input does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// All instructions.
    pub instructions: usize,
    /// Native min and max instructions, those across a warp and the atomic ones too.
    pub min_max: usize,
    /// Those of `min_max` that do two operations at once, such as `VIMNMX3`.
    pub fused_min_max: usize,
    /// 64-bit min and max operations, where the chip needs a compare and selects for them.
    pub wide_min_max: usize,
    /// Compares that feed a select or guard a move, apart from those of `wide_min_max`.
    pub compare_selects: usize,
    /// Branches by kind.
    pub branches: Branches,
    /// Calls.
    pub calls: usize,
    /// Traps, which is what a panic becomes.
    pub traps: usize,
    /// Loads and stores of local memory, spills among them.
    pub local_accesses: usize,
    /// Registers for each thread.
    pub registers: Option<usize>,
    /// Bytes of spill stores and loads.
    pub spill_bytes: Option<usize>,
    /// Bytes of local memory for each thread, the stack included.
    pub local_bytes: Option<usize>,
}

/// How many branches there are of each [`BranchKind`](crate::BranchKind).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Branches {
    /// Those that can split a warp, and are none of the other kinds.
    pub divergent: usize,
    /// Those that all threads take alike.
    pub uniform: usize,
    /// Back edges of loops.
    pub loops: usize,
    /// Those that end a thread.
    pub early_exits: usize,
}

impl Branches {
    /// Branches of every kind.
    pub fn total(&self) -> usize {
        self.divergent + self.uniform + self.loops + self.early_exits
    }
}

/// A function as a reader found it, before any analysis.
pub(crate) struct Function {
    pub name: String,
    pub arch: Arch,
    pub instructions: Vec<Instruction>,
    pub resources: Resources,
}

/// What only the assembler knows of a function.
#[derive(Clone, Copy, Default)]
pub(crate) struct Resources {
    pub registers: Option<usize>,
    pub spill_bytes: Option<usize>,
    pub local_bytes: Option<usize>,
}

impl Kernel {
    /// `advice` is what the PTX of this SASS gave: its types and comparisons say more.
    pub(crate) fn analyse(function: Function, isa: Isa, advice: Option<Vec<Advice>>) -> Self {
        let Function { name, arch, mut instructions, resources } = function;
        analysis::classify_branches(&mut instructions, isa);
        let counts = analysis::count(&instructions, isa, resources);
        let mut advice = advice.unwrap_or_else(|| advice::advise(&instructions, arch));
        advice.extend(advice::advise_on_local_memory(&instructions));
        Self { demangled_name: demangle(&name), name, arch, isa, counts, advice, instructions }
    }

    /// The architecture, marked where the code is PTX: `sm_90` or `sm_90 PTX`.
    pub fn target(&self) -> String {
        format!("{}{}", self.arch, if self.isa == Isa::Ptx { " PTX" } else { "" })
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{} ({})", printable(&self.demangled_name), self.target())?;
        self.instructions.iter().try_for_each(|instruction| writeln!(formatter, "{instruction}"))
    }
}

pub(crate) fn demangle(name: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    // Without the prefix, a kernel named `f` would read as the type `float`.
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    symbol.and_then(|cpp| cpp.demangle().ok()).unwrap_or_else(|| name.into())
}
