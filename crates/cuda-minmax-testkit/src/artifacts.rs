//! GPU code for tests and benchmarks: compiled on demand, or read from a bundle on a host that has
//! no compiler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cuda_minmax_build::PtxBuilder;

/// Names the folder that `scripts/bundle` filled.
pub const BUNDLE_VARIABLE: &str = "CUDA_MINMAX_BUNDLE";

/// The architectures whose SASS is checked.
pub const ARCHITECTURES: [&str; 6] = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"];
/// The builds that are run, on every GPU that is new enough.
pub const RUN_ARCHITECTURES: [&str; 3] = ["sm_75", "sm_80", "sm_90"];

/// The checkout that this was built in.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is two levels down")
}

/// The bundle that this runs from, if it does.
pub fn bundle() -> Option<PathBuf> {
    env::var_os(BUNDLE_VARIABLE).map(PathBuf::from)
}

/// A module's file name in a bundle.
pub fn file_name(module: &str, arch: &str) -> String {
    format!("{module}-{arch}.ptx")
}

/// The builder for a feature of `cuda-minmax-probes`.
pub fn probes(feature: &str, arch: &str) -> PtxBuilder {
    let builder = PtxBuilder::new(workspace().join("crates/cuda-minmax-probes"));
    builder.feature(feature).arch(arch).target_dir(workspace().join("target/ptx"))
}

/// The PTX of a module: a feature of `cuda-minmax-probes`, or a `.cu` file in `benches/peers`.
pub fn ptx(module: &str, arch: &str) -> String {
    if let Some(bundle) = bundle() {
        let path = bundle.join(file_name(module, arch));
        return fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    }
    if !module.ends_with(".cu") {
        return probes(module, arch).build().unwrap().with_max_threads(1024).text().to_owned();
    }
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let output = Command::new("nvcc")
        .args(["--ptx", "-O3", "-std=c++17", "-arch", arch, "-o"])
        .arg(file.path())
        .arg(workspace().join("benches/peers").join(module))
        .output()
        .expect("nvcc on PATH: scripts/test and scripts/report install it");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read_to_string(file.path()).expect("PTX is text")
}
