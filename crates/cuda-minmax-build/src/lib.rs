//! Compiles a Rust kernel crate to PTX, with rustc's own back end.
//!
//! A whole `build.rs`:
//!
//! ```no_run
//! use cuda_minmax_build::{Error, PtxBuilder};
//!
//! fn main() -> Result<(), Error> {
//!     PtxBuilder::new("kernels").arch("sm_80").build()?.export("kernels.ptx")
//! }
//! ```
//!
//! The program then embeds `include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))`.
//!
//! The kernel crate is an ordinary `no_std` library with a panic handler. It needs no profile or
//! crate type of its own, and may use `#![feature(abi_ptx)]` on stable Rust. The one thing to
//! install is `rust-src`; no CUDA toolkit takes part.

mod arch;
mod error;
mod messages;
mod ptx;
mod target;
mod toolchain;

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub use arch::{Arch, ArchSuffix, ParseArchError};
pub use error::Error;
pub use ptx::Ptx;
use toolchain::TARGET;

const TARGET_DIR_VARIABLE: &str = "CUDA_MINMAX_TARGET_DIR";

/// With LLVM's default of 300, a loop nest over a 5×5 window stays rolled and its array moves to
/// local memory, where nvcc unrolls it. Link-time optimisation applies this to every crate.
const UNROLL_FLAG: &str = "-Cllvm-args=-unroll-threshold=2000";

/// How to compile one kernel crate for one architecture.
#[derive(Clone, Debug, Hash)]
#[must_use]
pub struct PtxBuilder {
    crate_dir: PathBuf,
    arch: String,
    features: Vec<String>,
    line_info: bool,
    rustflags: Vec<String>,
    target_dir: Option<PathBuf>,
}

impl PtxBuilder {
    /// Starts from the folder that holds the kernel crate's `Cargo.toml`.
    pub fn new(crate_dir: impl Into<PathBuf>) -> Self {
        Self {
            crate_dir: crate_dir.into(),
            arch: "sm_75".into(),
            features: Vec::new(),
            line_info: false,
            rustflags: Vec::new(),
            target_dir: None,
        }
    }

    /// The oldest GPU that the PTX must run on, as a name or an [`Arch`]; `sm_75` by default. Newer
    /// ones have more of the native instructions.
    pub fn arch(mut self, arch: impl Into<String>) -> Self {
        self.arch = arch.into();
        self
    }

    /// Turns on a cargo feature of the kernel crate.
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.features.push(feature.into());
        self
    }

    /// Records source lines in the PTX, for profilers and `cuda-minmax inspect`.
    pub fn line_info(mut self, line_info: bool) -> Self {
        self.line_info = line_info;
        self
    }

    /// Passes one more argument to rustc, for every crate of the kernel build.
    pub fn rustflag(mut self, flag: impl Into<String>) -> Self {
        self.rustflags.push(flag.into());
        self
    }

    /// Where cargo keeps its work. The default is `$CUDA_MINMAX_TARGET_DIR`, then a folder in a
    /// build script's `$OUT_DIR`, then `target/ptx` in the kernel crate.
    pub fn target_dir(mut self, target_dir: impl Into<PathBuf>) -> Self {
        self.target_dir = Some(target_dir.into());
        self
    }

    /// Compiles the crate. Work that cargo has cached is not done again.
    pub fn build(&self) -> Result<Ptx, Error> {
        let manifest = self.manifest()?;
        let mut rustflags = target::get_rustflags(&self.arch)?;
        rustflags.extend(self.rustflags.iter().cloned());
        let mut cargo = self.make_cargo_command(&manifest, &rustflags)?;
        let target_dir = self.resolved_target_dir()?;
        fs::create_dir_all(&target_dir).map_err(Error::io(&target_dir))?;

        // Cargo does not know of this file, so no two builds may share its name.
        let mut hasher = DefaultHasher::new();
        let compiler_version = toolchain::query_rustc(&["-vV"])?;
        (self, manifest, rustflags, UNROLL_FLAG, compiler_version).hash(&mut hasher);
        let assembly = target_dir.join(format!("{}-{:016x}.ptx", self.arch, hasher.finish()));
        let mut emit = OsString::from("--emit=asm=");
        emit.push(&assembly);
        cargo.args(["--crate-type=staticlib", "--message-format=json", "--", UNROLL_FLAG]);

        let output = toolchain::run(cargo.arg(emit))?;
        let cargo_messages = String::from_utf8_lossy(&output.stdout);
        let diagnostics = messages::collect_diagnostics(&cargo_messages);
        if !output.status.success() {
            let cargo_log = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Compile(diagnostics.concat() + &cargo_log));
        }
        let text = fs::read_to_string(&assembly).map_err(Error::io(&assembly))?;
        Ok(Ptx {
            text: target::raise_ptx_version(text),
            sources: messages::collect_sources(&cargo_messages)?,
            warnings: diagnostics,
        })
    }

    fn manifest(&self) -> Result<PathBuf, Error> {
        let manifest = self.crate_dir.join("Cargo.toml");
        if !manifest.is_file() {
            return Err(Error::NoCrate(self.crate_dir.clone()));
        }
        absolute(&manifest)
    }

    fn resolved_target_dir(&self) -> Result<PathBuf, Error> {
        let chosen = self.target_dir.clone();
        let dir = chosen
            .or_else(|| env::var_os(TARGET_DIR_VARIABLE).map(PathBuf::from))
            .or_else(|| env::var_os("OUT_DIR").map(|out| Path::new(&out).join("ptx")))
            .unwrap_or_else(|| self.crate_dir.join("target/ptx"));
        absolute(&dir)
    }

    fn make_cargo_command(&self, manifest: &Path, rustflags: &[String]) -> Result<Command, Error> {
        // ptxas cannot parse the DWARF sections that come with whole line tables.
        let debug = if self.line_info { "line-directives-only" } else { "none" };

        // Cargo locks its directory, and architectures share no artifact. Apart, they can build at once.
        let build_dir = self.resolved_target_dir()?.join(&self.arch);

        let mut cargo = toolchain::clean_cargo()?;
        cargo
            .args([
                "rustc",
                "--quiet",
                "--lib",
                "--release",
                "-Zbuild-std=core",
                "--target",
                TARGET,
            ])
            .args(["--features", &self.features.join(","), "--manifest-path"])
            .arg(manifest)
            .arg("--target-dir")
            .arg(&build_dir)
            .env("CARGO_BUILD_BUILD_DIR", &build_dir)
            .env("CARGO_ENCODED_RUSTFLAGS", rustflags.join("\x1f"))
            // Fat LTO into one unit is what makes the one assembly file a whole program.
            .env("CARGO_PROFILE_RELEASE_LTO", "fat")
            .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "3")
            .env("CARGO_PROFILE_RELEASE_PANIC", "abort")
            .env("CARGO_PROFILE_RELEASE_INCREMENTAL", "false")
            .env("CARGO_PROFILE_RELEASE_DEBUG", debug);
        Ok(cargo)
    }
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(Error::io(path))
}
