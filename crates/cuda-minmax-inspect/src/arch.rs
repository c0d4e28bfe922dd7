//! Which code runs on which GPU, by the compatibility rules of CUDA's programming guide.

use cuda_minmax_build::ArchSuffix;

use crate::{Arch, Error, Isa};

pub fn parse_arch(name: &str) -> Result<Arch, Error> {
    name.parse().map_err(|_| Error::UnknownArch(name.into()))
}

/// SASS before sm_70 has another encoding and other control flow.
pub fn check_sass_is_readable(arch: Arch) -> Result<Arch, Error> {
    if arch.number >= 70 { Ok(arch) } else { Err(Error::UnknownArch(arch.to_string())) }
}

/// Whether the driver can load code that was compiled for `target` on `gpu`.
pub fn is_loadable(isa: Isa, target: Arch, gpu: Arch) -> bool {
    let is_same_major = target.number / 10 == gpu.number / 10;
    match (target.suffix, isa) {
        (ArchSuffix::Specific, _) => target.number == gpu.number,
        (ArchSuffix::None, Isa::Ptx) => target.number <= gpu.number,
        _ => is_same_major && target.number <= gpu.number,
    }
}

/// What to assemble PTX for, to run on `gpu`: ptxas takes sm_90a PTX only as sm_90a.
pub fn get_assembly_arch(ptx_target: Arch, gpu: Arch) -> Arch {
    match is_loadable(Isa::Ptx, ptx_target, gpu) {
        true => Arch { suffix: gpu.suffix.max(ptx_target.suffix), ..gpu },
        false => gpu,
    }
}

/// Whether `requested` selects the part of a listing that is for `listed`. `sm_90` also selects
/// `sm_90a`, and cuobjdump lists `sm_100f` as `sm_100`.
pub fn selects_listed(requested: Arch, listed: Arch) -> bool {
    requested.number == listed.number
        && (requested.suffix != ArchSuffix::Specific || listed.suffix == ArchSuffix::Specific)
}
