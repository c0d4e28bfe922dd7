//! The rustc flags and the PTX ISA version of a GPU target.

use crate::toolchain::{self, TARGET};
use crate::{Arch, ArchSuffix, Error};

/// The oldest PTX ISA version that a build declares. It has every instruction up to sm_90.
const MIN_PTX_VERSION: (u32, u32) = (8, 1);
/// Tells the device crate that [`raise_ptx_version`] runs on its output.
const PTX_VERSION_CFG: &str = "--cfg=cuda_minmax_ptx81";

/// rustc's flags for the architecture `name`. It only warns of an unknown one, so that is checked
/// here.
pub fn get_rustflags(name: &str) -> Result<Vec<String>, Error> {
    let known = list_architectures()?;
    let Some(arch) = name.parse().ok().filter(|arch| known.contains(arch)) else {
        let known = Vec::from_iter(known.iter().map(Arch::to_string)).join(", ");
        return Err(Error::UnknownArch { arch: name.into(), known });
    };
    let mut flags = vec![format!("-Ctarget-cpu={arch}"), PTX_VERSION_CFG.into()];

    // For a CPU that only LLVM knows, such as sm_121, rustc sets no `target_feature` at all.
    let cfg = toolchain::query_rustc(&["--print=cfg", "--target", TARGET, &flags[0]])?;
    if !cfg.contains("target_feature=\"sm_") {
        let is_implied = |other: &&Arch| other.suffix == ArchSuffix::None && **other <= arch;
        let features = known.iter().filter(|other| is_implied(other) || **other == arch);
        flags.push("-Aexplicit_builtin_cfgs_in_flags".into());
        flags.extend(features.map(|feature| format!("--cfg=target_feature=\"{feature}\"")));
    }
    Ok(flags)
}

/// The target CPUs that rustc lists, in ascending order.
fn list_architectures() -> Result<Vec<Arch>, Error> {
    let listing = toolchain::query_rustc(&["--print=target-cpus", "--target", TARGET])?;
    let parse_line = |line: &str| line.split_whitespace().next()?.parse().ok();
    let mut architectures: Vec<Arch> = listing.lines().filter_map(parse_line).collect();
    architectures.sort();
    Ok(architectures)
}

/// Raises the `.version` directive of `ptx` to [`MIN_PTX_VERSION`].
///
/// LLVM declares the oldest version that has the target, whatever the inline assembly needs, and
/// rustc has no stable flag to choose another.
pub fn raise_ptx_version(ptx: String) -> String {
    let parse_version = |line: &str| -> Option<(u32, u32)> {
        let (major, minor) = line.strip_prefix(".version ")?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    match ptx.lines().find_map(|line| Some((line, parse_version(line)?))) {
        Some((line, version)) if version < MIN_PTX_VERSION => {
            let (major, minor) = MIN_PTX_VERSION;
            ptx.replacen(line, &format!(".version {major}.{minor}"), 1)
        }
        _ => ptx,
    }
}
