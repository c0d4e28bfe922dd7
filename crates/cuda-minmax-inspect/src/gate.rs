use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::analysis::{Flow, is_local_access};
use crate::{BranchKind, Error, Inspector, Instruction, Isa, Kernel, SourceCache, printable};

/// How many offending instructions a report shows for each violation.
const MAX_REPORTED_INSTRUCTIONS: usize = 20;

/// Limits that kernels must keep to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Gate {
    denied: Vec<Deny>,
    max_instructions: Option<usize>,
    max_registers: Option<usize>,
}

/// Something that a kernel must not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Deny {
    /// Branches that can split a warp, apart from loops and early exits.
    Branches,
    /// Branches of any kind.
    AllBranches,
    /// Calls.
    Calls,
    /// Traps, such as a panic's.
    Traps,
    /// Register spills.
    Spills,
    /// Loads and stores of local memory.
    LocalMemory,
    /// Patterns that the inspector has advice on.
    Advice,
}

/// A limit that a kernel passes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// What was counted, such as `divergent branches`.
    pub measure: &'static str,
    /// How many the kernel has.
    pub found: usize,
    /// How many it may have.
    pub limit: usize,
    /// The offending branches, calls, traps or local memory accesses. Empty for other measures.
    #[serde(skip)]
    pub instructions: Vec<Instruction>,
}

impl Gate {
    /// A gate with no limits yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows none of something.
    pub fn deny(mut self, denied: Deny) -> Self {
        self.denied.push(denied);
        self
    }

    /// Allows at most this many instructions in each kernel.
    pub fn max_instructions(mut self, most: usize) -> Self {
        self.max_instructions = Some(most);
        self
    }

    /// Allows at most this many registers in each kernel.
    pub fn max_registers(mut self, most: usize) -> Self {
        self.max_registers = Some(most);
        self
    }

    /// The limits that a kernel passes. It is an error if the input cannot settle one of them.
    pub fn check(&self, kernel: &Kernel) -> Result<Vec<Violation>, Error> {
        let denies = |rules: [Deny; 2]| self.denied.iter().any(|denied| rules.contains(denied));
        let mut measures: Vec<_> =
            self.denied.iter().map(|denied| denied.measure(kernel)).collect();
        let calls_outside = |own: &Instruction| Flow::of(own) == Flow::Call && own.target.is_none();
        if denies([Deny::Branches, Deny::AllBranches]) {
            let name = "calls to code outside the kernel, which may branch";
            measures.push(Measure::count(name, kernel, calls_outside));
        } else if denies([Deny::Traps, Deny::LocalMemory]) {
            let name = "calls to code outside the kernel, which may trap or use local memory";
            measures.push(Measure::count(name, kernel, calls_outside));
        }
        for (name, found, limit) in [
            ("instructions", Some(kernel.counts.instructions), self.max_instructions),
            ("registers", kernel.counts.registers, self.max_registers),
        ] {
            measures.extend(limit.map(|limit| Measure { limit, ..Measure::new(name, found) }));
        }

        if kernel.isa == Isa::Ptx && !measures.is_empty() {
            return Err(Error::GateOnPtx);
        }
        let mut violations = Vec::new();
        for Measure { name, found, limit, instructions } in measures {
            let found = found.ok_or(Error::NotRecorded(name))?;
            if found > limit {
                violations.push(Violation { measure: name, found, limit, instructions });
            }
        }
        Ok(violations)
    }
}

/// One quantity of a kernel, and its limit.
struct Measure {
    name: &'static str,
    found: Option<usize>,
    limit: usize,
    instructions: Vec<Instruction>,
}

impl Measure {
    fn new(name: &'static str, found: Option<usize>) -> Self {
        Self { name, found, limit: 0, instructions: Vec::new() }
    }

    fn count(name: &'static str, kernel: &Kernel, is_counted: fn(&Instruction) -> bool) -> Self {
        let instructions: Vec<_> =
            kernel.instructions.iter().filter(|own| is_counted(own)).cloned().collect();
        Self { name, found: Some(instructions.len()), limit: 0, instructions }
    }
}

impl Deny {
    fn measure(self, kernel: &Kernel) -> Measure {
        let count = |name, is_counted| Measure::count(name, kernel, is_counted);
        match self {
            Self::Branches => {
                count("divergent branches", |own| own.branch == Some(BranchKind::Divergent))
            }
            Self::AllBranches => count("branches", |own| own.branch.is_some()),
            Self::Calls => count("calls", |own| Flow::of(own) == Flow::Call),
            Self::Traps => count("traps", |own| Flow::of(own) == Flow::Trap),
            Self::Spills => Measure::new("spilled bytes", kernel.counts.spill_bytes),
            // A generic address may point into the stack.
            Self::LocalMemory
                if kernel.counts.local_accesses == 0 && kernel.counts.local_bytes > Some(0) =>
            {
                count("generic memory accesses in a kernel with a stack", |own| {
                    matches!(own.mnemonic(), "LD" | "ST")
                })
            }
            Self::LocalMemory => count("local memory accesses", is_local_access),
            Self::Advice => Measure::new("patterns with advice", Some(kernel.advice.len())),
        }
    }
}

impl Inspector {
    /// The gate as one call, for a `#[test]`.
    ///
    /// ```no_run
    /// use cuda_minmax_inspect::{Deny, Gate, Inspector};
    ///
    /// let gate = Gate::new().deny(Deny::Branches).max_registers(32);
    /// Inspector::new().arch("sm_90").kernel("relu").assert("kernels", &gate);
    /// ```
    ///
    /// # Panics
    ///
    /// On any error, and with the [report](Violation::format_report) of each violation.
    #[track_caller]
    pub fn assert(&self, path: impl AsRef<Path>, gate: &Gate) {
        let mut report = String::new();
        let mut sources = SourceCache::default();
        let outcome = self.visit(
            &path,
            |_| {},
            |kernel| {
                let violations = gate.check(&kernel)?;
                for violation in &violations {
                    report += &format!("\n{}", violation.format_report(&kernel, &mut sources));
                }
                if !violations.is_empty() {
                    report.extend(kernel.advice.iter().map(|own| format!("\n  advice: {own}")));
                }
                Ok(())
            },
        );
        if let Err(error) = outcome {
            panic!("{}: {error}", printable(path.as_ref().display()));
        }
        assert!(report.is_empty(), "the gate does not hold:{report}");
    }
}

impl Violation {
    /// A line that names the kernel and the limit, then the offending instructions under their
    /// source lines.
    pub fn format_report(&self, kernel: &Kernel, sources: &mut SourceCache) -> String {
        let name = printable(&kernel.demangled_name);
        let mut lines = vec![format!("{name} ({}): {self}", kernel.target())];
        let mut last_source = None;
        for instruction in self.instructions.iter().take(MAX_REPORTED_INSTRUCTIONS) {
            if let Some(source) = &instruction.source
                && last_source.replace(source) != Some(source)
            {
                lines.push(format!("  {source}  {}", sources.get_text(source)));
            }
            lines.push(format!("    {instruction}"));
        }
        if let omitted @ 1.. = self.instructions.len().saturating_sub(MAX_REPORTED_INSTRUCTIONS) {
            lines.push(format!("    and {omitted} more"));
        }
        lines.join("\n")
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {} (limit {})", self.measure, self.found, self.limit)
    }
}
