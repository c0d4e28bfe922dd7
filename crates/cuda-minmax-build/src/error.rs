use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a kernel crate did not become PTX.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder holds no `Cargo.toml`.
    #[error("{} is not a kernel crate: it has no Cargo.toml", .0.display())]
    NoCrate(PathBuf),
    /// The toolchain lacks the source of `core`, which is compiled for the GPU.
    #[error(
        "compiling kernels needs the Rust standard library's source: run `rustup component add \
         rust-src`, or install the rust-src package that goes with this rustc"
    )]
    NoRustSource,
    /// `cargo` or `rustc` did not start.
    #[error("cannot run {tool} ({cause}): install Rust 1.100 or newer and put it on PATH")]
    NoTool {
        /// The program.
        tool: String,
        /// What the system said.
        cause: io::Error,
    },
    /// rustc has no such GPU architecture.
    #[error("unknown GPU architecture `{arch}`: this rustc knows {known}")]
    UnknownArch {
        /// What was asked for.
        arch: String,
        /// The valid names, separated by commas.
        known: String,
    },
    /// The compiler refused the crate; this holds its diagnostics.
    #[error("the kernel build failed:\n{0}")]
    Compile(String),
    /// [`Ptx::export`](crate::Ptx::export) was called outside a build script.
    #[error("OUT_DIR is not set: export PTX from a build script, or use `Ptx::text`")]
    NotInBuildScript,
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

// `main` and `unwrap` print this form, and that is where a build script's user reads the error.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
