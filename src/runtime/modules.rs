//! The embedded kernels: one PTX module for each kernel and architecture.

use std::ops::Range;

use crate::error::{Error, Result};

/// One kernel for one architecture.
pub struct Module {
    /// The `sm_` number.
    build: u32,
    kernel_name: &'static str,
    /// Whether its kernel asks for programmatic dependent launch, and has the wait in this build.
    pub uses_dependent_launch: bool,
    /// Where its deflated PTX lies in [`COMPRESSED`].
    bytes: Range<usize>,
}

const COMPRESSED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/modules.bin"));
const MODULES: &[Module] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));
const BUILDS: &[u32] = include!(concat!(env!("OUT_DIR"), "/builds.rs"));

/// The newest build that a GPU of this `sm_` number runs.
pub fn select_build(compute_capability: u32) -> Result<u32> {
    let builds = || BUILDS.iter().copied();
    let too_old =
        Error::OldGpu { found: compute_capability, needed: builds().min().unwrap_or(u32::MAX) };
    builds().filter(|&build| build <= compute_capability).max().ok_or(too_old)
}

/// `None` if that build is not embedded.
pub fn find_module(build: u32, kernel_name: &str) -> Option<&'static Module> {
    MODULES.iter().find(|module| (module.build, module.kernel_name) == (build, kernel_name))
}

impl Module {
    /// Its text.
    pub fn decompress_ptx(&self) -> Vec<u8> {
        miniz_oxide::inflate::decompress_to_vec(&COMPRESSED[self.bytes.clone()])
            .expect("build.rs deflated it")
    }
}
