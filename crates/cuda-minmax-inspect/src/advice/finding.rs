//! A pattern that was matched, before it is put into words.

use super::Pattern;
use super::values::{Direction, Number};

pub struct Finding {
    /// The index of the instruction to point at.
    pub at: usize,
    pub pattern: Pattern,
    pub number: Number,
    pub meaning: Meaning,
    /// Whether its comparison reads subnormals as zero.
    pub flushes_subnormals: bool,
}

/// What the code computes.
#[derive(Clone, Copy)]
pub enum Meaning {
    Extremum(Direction, Nan),
    /// A swap that puts two values in order.
    Sort,
    /// The greater of a value and zero, which keeps a NaN.
    Relu,
    Clamp {
        keeps_nan: bool,
    },
    /// A clamp into [0, 1] that drops a NaN.
    Saturate,
    WarpReduce {
        direction: Direction,
        nan: Nan,
        with_index: bool,
    },
    AtomicReduce(Direction, Nan),
}

/// What a NaN in one operand gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nan {
    Ignored,
    Kept,
    ByPosition,
}
