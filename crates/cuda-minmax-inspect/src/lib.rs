//! Reads PTX and SASS, and shows where min, max and clamp logic branches. No GPU takes part.
//!
//! ```no_run
//! for kernel in cuda_minmax_inspect::assemble(&std::fs::read_to_string("kernels.ptx")?, "sm_90")? {
//!     assert_eq!(kernel.counts.branches.divergent, 0, "{kernel}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Inspector`] chooses architectures and kernels, and reads files of any size one kernel at a
//! time. [`Gate`] holds them to limits.

mod advice;
mod analysis;
mod arch;
mod dump;
mod error;
mod escape;
mod gate;
mod input;
mod inspector;
mod instruction;
mod kernel;
mod ptx;
mod sass;
mod source;

pub use advice::{Advice, Pattern};
pub use cuda_minmax_build::Arch;
pub use error::Error;
pub use escape::{needs_escape, printable};
pub use gate::{Deny, Gate, Violation};
pub use inspector::{Inspector, Progress};
pub use instruction::{BranchKind, Instruction};
pub use kernel::{Branches, Counts, Isa, Kernel};
pub use source::{SourceCache, SourceLine};

/// Assembles PTX for an architecture such as `sm_90`, and returns its kernels as SASS.
pub fn assemble(ptx: &str, arch: &str) -> Result<Vec<Kernel>, Error> {
    Inspector::new().arch(arch).read_text(ptx)
}

/// Reads every kernel of a file, or of a kernel crate's folder. PTX stays PTX.
pub fn read(path: impl AsRef<std::path::Path>) -> Result<Vec<Kernel>, Error> {
    Inspector::new().read(path)
}
