//! Finding and running cargo and rustc.

use std::env;
use std::path::Path;
use std::process::{Command, Output};

use crate::Error;

pub const TARGET: &str = "nvptx64-nvidia-cuda";

/// What an outer cargo or its user sets for the host build, and that would spoil the GPU one.
const HOST_SETTINGS: [&str; 9] = [
    "CARGO_BUILD_",
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CLIPPY_",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTFLAGS",
];

/// A cargo that can compile `core` and has none of the host build's settings.
pub fn clean_cargo() -> Result<Command, Error> {
    let sysroot = query_rustc(&["--print=sysroot"])?;
    if !Path::new(sysroot.trim_end()).join("lib/rustlib/src/rust/library/core").is_dir() {
        return Err(Error::NoRustSource);
    }
    let mut cargo = tool("CARGO", "cargo");
    for (name, _) in env::vars_os() {
        if HOST_SETTINGS.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo.env("RUSTC_BOOTSTRAP", "1");
    Ok(cargo)
}

/// Runs rustc, with the unstable target features visible, and returns what it printed.
pub fn query_rustc(arguments: &[&str]) -> Result<String, Error> {
    let output = run(tool("RUSTC", "rustc").args(arguments).env("RUSTC_BOOTSTRAP", "1"))?;
    if !output.status.success() {
        return Err(Error::Compile(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a tool until it exits, with any status.
pub fn run(command: &mut Command) -> Result<Output, Error> {
    let tool = command.get_program().display().to_string();
    command.output().map_err(|cause| Error::NoTool { tool, cause })
}

/// Cargo names its own binaries in the environment, which keeps both builds on one toolchain.
fn tool(variable: &str, name: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| name.into()))
}
