//! Recognises min, max and clamp logic that a function of `cuda_minmax` does better.
//!
//! Instructions are decoded into a few operations, traced into a graph of values in which a short
//! branch becomes a select, and the patterns are matched on that graph.

mod decode;
mod extremum;
mod finding;
mod half;
mod joins;
mod ladder;
mod local_memory;
mod patterns;
mod registers;
mod trace;
mod trial;
mod values;
mod wording;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::{Arch, Instruction, SourceLine};

/// A pattern in a kernel, and what replaces it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// How the logic is spelled now.
    pub pattern: Pattern,
    /// The call that replaces it.
    pub replacement: String,
    /// How results would change: for NaN, the sign of zero, ties and reversed bounds.
    pub change: String,
    /// The source line, where there is line information.
    pub source: Option<Arc<SourceLine>>,
    /// Where `source` lies in a library and its caller is not recorded: the user's nearest line.
    pub near: Option<Arc<SourceLine>>,
    /// The first place in the code: `PTX line 12` or `SASS 0x01a0`.
    pub place: String,
    /// How often it occurs, as in an unrolled loop.
    pub occurrences: usize,
}

/// A way of spelling min, max or clamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pattern {
    /// A compare, and a select of one of its operands.
    CompareSelect,
    /// A compare, and a branch around a move of one of its operands.
    Branch,
    /// A clamp that first checks the order of its bounds.
    PanickingClamp,
    /// A comparison of 16-bit floats by integer instructions, as in the `half` crate.
    SoftwareHalf,
    /// Five shuffles, each with a min or max, across a whole warp.
    ShuffleLadder,
    /// A compare-and-swap loop that keeps the least or greatest value.
    CompareAndSwap,
    /// A loop that was not unrolled, and so keeps the array that it indexes in local memory.
    RolledLoop,
}

/// Advice on classified code that will run on `arch`, in the order of the code.
pub(crate) fn advise(code: &[Instruction], arch: Arch) -> Vec<Advice> {
    let mut findings = patterns::find(&trace::trace(code), code, arch);
    // No chip has an instruction for f64, so `cuda_minmax` compares and selects as well.
    findings.retain(|finding| {
        (finding.pattern, finding.number) != (Pattern::CompareSelect, values::Number::Float(64))
    });
    findings.sort_by_key(|finding| finding.at);
    findings.dedup_by_key(|finding| (finding.at, finding.pattern));

    let mut merged: Vec<Advice> = Vec::new();
    let mut positions: HashMap<_, usize> = HashMap::new();
    for finding in findings {
        let (replacement, change) = wording::describe(&finding, arch);
        let advice = Advice::new(code, finding.at, finding.pattern, replacement, change);
        let key = Advice { place: String::new(), ..advice.clone() };
        match positions.entry(key) {
            Entry::Occupied(position) => merged[*position.get()].occurrences += 1,
            Entry::Vacant(position) => {
                position.insert(merged.len());
                merged.push(advice);
            }
        }
    }
    merged
}

/// Advice on the local memory of classified SASS. PTX cannot tell: ptxas unrolls loops too.
pub(crate) fn advise_on_local_memory(code: &[Instruction]) -> Option<Advice> {
    let accesses = local_memory::find_indexed_accesses(code);
    let (replacement, change) = wording::UNROLLING;
    let advice = Advice::new(
        code,
        *accesses.first()?,
        Pattern::RolledLoop,
        replacement.into(),
        change.into(),
    );
    Some(Advice { occurrences: accesses.len(), ..advice })
}

impl Advice {
    fn new(
        code: &[Instruction],
        index: usize,
        pattern: Pattern,
        replacement: String,
        change: String,
    ) -> Self {
        let Instruction { address, source, .. } = &code[index];
        let is_in_library = source.as_ref().is_some_and(|source| source.is_in_library());
        let near = is_in_library.then(|| nearest_user_line(code, index)).flatten();
        let place = match code[index].is_ptx() {
            true => format!("PTX line {address}"),
            false => format!("SASS {address:#06x}"),
        };
        Self { pattern, replacement, change, source: source.clone(), near, place, occurrences: 1 }
    }
}

fn nearest_user_line(code: &[Instruction], at: usize) -> Option<Arc<SourceLine>> {
    const REACH: usize = 100;
    let earlier = code[..at].iter().rev().take(REACH);
    let mut sources = earlier.chain(code[at..].iter().take(REACH)).flat_map(|own| &own.source);
    sources.find(|source| !source.is_in_library()).cloned()
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::CompareSelect => "compare and select",
            Self::Branch => "compare and branch",
            Self::PanickingClamp => "clamp with a panic path",
            Self::SoftwareHalf => "16-bit float comparison in software",
            Self::ShuffleLadder => "shuffle ladder",
            Self::CompareAndSwap => "compare-and-swap loop",
            Self::RolledLoop => "local memory in a rolled loop",
        })
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.near, &self.source) {
            (Some(near), _) => write!(formatter, "near {near}")?,
            (None, Some(source)) => write!(formatter, "{source}")?,
            (None, None) => write!(formatter, "{}", self.place)?,
        }
        write!(formatter, ": {}", self.pattern)?;
        if self.occurrences > 1 {
            write!(formatter, " ({} times)", self.occurrences)?;
        }
        write!(formatter, ": use `{}`. {}", self.replacement, self.change)
    }
}
