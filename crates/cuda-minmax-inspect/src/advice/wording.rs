//! What to call in place of a pattern, and what that changes.

use super::Pattern;
use super::finding::{Finding, Meaning, Nan};
use super::values::{Direction, Number};
use crate::Arch;

/// The replacement for a rolled loop over a local array, and when it applies.
pub const UNROLLING: (&str, &str) = (
    "cuda_minmax::unroll::for_each::<N>(|index| ...)",
    "In C++ that is `#pragma unroll`. An array stays in registers only if every index into it is a \
     constant, so each loop over it needs a constant trip count. Results stay the same.",
);

/// The replacement, and the change in behaviour.
pub fn describe(finding: &Finding, arch: Arch) -> (String, String) {
    let mut notes = Vec::new();
    if finding.number.is_float() {
        notes.push(nan_note(finding));
    }
    if finding.number.is_float()
        && !matches!(finding.meaning, Meaning::WarpReduce { with_index: true, .. })
    {
        notes.push("-0 counts as less than +0.");
    }
    notes.extend(finding.flushes_subnormals.then_some("Subnormals are not flushed to zero."));
    match finding.meaning {
        Meaning::Clamp { .. } if finding.pattern == Pattern::PanickingClamp => {
            notes.push("It never panics: reversed bounds give `hi`.");
        }
        Meaning::Clamp { .. } => notes.push("Reversed bounds give `hi`."),
        Meaning::WarpReduce { with_index, .. } => {
            notes.push("All 32 lanes must call it, and each gets the result.");
            notes.extend(with_index.then_some("A tie gives the lowest index."));
        }
        Meaning::AtomicReduce(..) => notes
            .push("The update has relaxed ordering, and `fetch_reduce` also gives the old value."),
        Meaning::Extremum(..) | Meaning::Sort | Meaning::Relu if !finding.number.is_float() => {
            notes.push("Results stay the same.")
        }
        Meaning::Extremum(..) | Meaning::Sort | Meaning::Relu | Meaning::Saturate => {}
    }
    if finding.pattern == Pattern::CompareSelect && !has_instruction(finding, arch) {
        notes.push("This chip has no single instruction for it, so the code may not get shorter.");
    }
    (format!("cuda_minmax::{}", call(finding)), notes.join(" "))
}

fn keeps_nan(finding: &Finding) -> bool {
    let keeps = match finding.meaning {
        Meaning::Clamp { keeps_nan } => keeps_nan,
        Meaning::Sort | Meaning::Relu => true,
        Meaning::Saturate => false,
        Meaning::Extremum(_, nan)
        | Meaning::WarpReduce { nan, .. }
        | Meaning::AtomicReduce(_, nan) => nan == Nan::Kept,
    };
    keeps && finding.number.is_float()
}

fn call(finding: &Finding) -> String {
    let keeps_nan = keeps_nan(finding);
    let operator = |direction| match (direction, keeps_nan) {
        (Direction::Min, false) => "Min",
        (Direction::Max, false) => "Max",
        (Direction::Min, true) => "Minimum",
        (Direction::Max, true) => "Maximum",
    };
    match finding.meaning {
        Meaning::Extremum(direction, _) => format!("{}(a, b)", operator(direction).to_lowercase()),
        Meaning::Sort => "sort2(a, b)".into(),
        Meaning::Relu => "relu(x)".into(),
        Meaning::Saturate => "saturate(x)".into(),
        Meaning::Clamp { .. } if keeps_nan || !finding.number.is_float() => {
            "clamp(x, lo, hi)".into()
        }
        Meaning::Clamp { .. } => "clamp_number(x, lo, hi)".into(),
        Meaning::WarpReduce { direction, with_index: false, .. } => {
            format!("warp::reduce(op::{}, x)", operator(direction))
        }
        Meaning::WarpReduce { direction, .. } => {
            format!("warp::arg_reduce(op::{}, x, index)", operator(direction))
        }
        Meaning::AtomicReduce(direction, _) => {
            format!("atomic::reduce(op::{}, pointer, x)", operator(direction))
        }
    }
}

fn nan_note(finding: &Finding) -> &'static str {
    match finding.meaning {
        Meaning::Sort => "It gives the lesser first. A NaN sorts last, and no operand is lost.",
        Meaning::Relu => "A NaN still gives NaN.",
        Meaning::Saturate => "A NaN gives 0.",
        Meaning::Clamp { keeps_nan: true } => "A NaN in `x` or in a bound gives NaN.",
        Meaning::Clamp { keeps_nan: false } => {
            "A NaN in `x` gives `lo`, and a NaN bound is ignored."
        }
        Meaning::Extremum(_, nan)
        | Meaning::WarpReduce { nan, .. }
        | Meaning::AtomicReduce(_, nan) => match nan {
            Nan::Kept => "A NaN still gives NaN.",
            Nan::Ignored => "A number still beats a NaN.",
            Nan::ByPosition => {
                "A NaN now wins or loses by its position; with this call a number always beats it."
            }
        },
    }
}

fn has_instruction(finding: &Finding, arch: Arch) -> bool {
    match finding.number {
        Number::Float(32) if !keeps_nan(finding) => true,
        Number::Float(_) => arch.number >= 80,
        integer => integer.bits() < 64 || arch.number >= 120,
    }
}
