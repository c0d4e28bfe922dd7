use std::{fmt, io};

use crate::printable;

/// Why GPU code could not be read or checked.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input has no content.
    #[error("the input is empty")]
    Empty,
    /// The input is of no kind that holds GPU code.
    #[error("not PTX, a cubin, a fatbin, a program, a library or a SASS listing")]
    Foreign,
    /// The input is of a known kind, but has no kernel.
    #[error("the input holds no GPU code")]
    NoGpuCode,
    /// The input ends early or has a part that cannot be read.
    #[error("cut off or damaged: {}", printable(.0))]
    Damaged(String),
    /// A module has no code until it is linked.
    #[error("a module holds only LTO IR, no SASS or PTX: give the linked program or library")]
    NotLinked,
    /// The input passes one of the stated limits.
    #[error("too large: {}", printable(.0))]
    TooLarge(String),
    /// The name is not that of an architecture that can be read.
    #[error("unknown or unsupported architecture `{}`: give sm_70 or newer, such as sm_90", printable(.0))]
    UnknownArch(String),
    /// The input has no code for an architecture that was asked for.
    #[error("no code for {arch}: the input has {found}")]
    MissingArch {
        /// What was asked for.
        arch: String,
        /// What the input has, separated by commas.
        found: String,
    },
    /// A kernel pattern is not a regular expression.
    #[error("the kernel pattern `{}` is not a regular expression; `.*` stands for any text", printable(.0))]
    BadPattern(String),
    /// A kernel pattern chose nothing.
    #[error("no kernel matches `{}`", printable(.0))]
    NoMatch(String),
    /// A gate was put on PTX that was not assembled.
    #[error("only SASS can settle a gate: name an architecture, as in --arch sm_90")]
    GateOnPtx,
    /// A gate limits something that the input does not record.
    #[error("the gate limits {0}, which this input does not record: give the PTX")]
    NotRecorded(&'static str),
    /// One of NVIDIA's tools did not start.
    #[error("cannot run {tool} ({cause}): install the CUDA toolkit and put its bin folder on PATH")]
    NoTool {
        /// The program.
        tool: &'static str,
        /// What the system said.
        cause: io::Error,
    },
    /// One of NVIDIA's tools refused the input.
    #[error("{tool} failed: {}", printable(.message))]
    Tool {
        /// The program.
        tool: &'static str,
        /// Its first complaint.
        message: String,
    },
    /// A kernel crate did not compile.
    #[error(transparent)]
    Build(#[from] cuda_minmax_build::Error),
    /// A file could not be read, or a result could not be written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

// `unwrap` prints this form, and that is where a test's author reads the error.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
