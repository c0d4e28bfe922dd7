use std::path::Path;

use crate::input::Job;
use crate::{Error, Kernel};

/// Chooses what to read of an input.
///
/// An input is PTX, a cubin, a fatbin, a program or library with GPU code in it, the saved text of
/// cuobjdump or nvdisasm, or the folder of a Rust kernel crate.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Inspector {
    pub(crate) archs: Vec<String>,
    pub(crate) patterns: Vec<String>,
    pub(crate) features: Vec<String>,
    pub(crate) line_info: bool,
}

/// How far the reading of one input has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The modules that have been read.
    pub done: usize,
    /// All modules of the current file or archive member.
    pub total: usize,
}

impl Inspector {
    /// Reads every kernel for every architecture that an input has. PTX stays PTX.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an architecture, such as `sm_90`. PTX is assembled for it, and of a binary all that
    /// the driver would load there is read. It is an error if the input has no code for it.
    pub fn arch(mut self, arch: impl Into<String>) -> Self {
        self.archs.push(arch.into());
        self
    }

    /// Adds the kernels whose symbol or demangled name is this text, or holds a match of it as a
    /// regular expression. It is an error if there is none.
    pub fn kernel(mut self, pattern: impl Into<String>) -> Self {
        self.patterns.push(pattern.into());
        self
    }

    /// Turns on a cargo feature, where the input is a kernel crate.
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.features.push(feature.into());
        self
    }

    /// Also finds the PTX of each SASS instruction, and has ptxas keep source lines.
    pub fn line_info(mut self, line_info: bool) -> Self {
        self.line_info = line_info;
        self
    }

    /// Reads the chosen kernels of a file or folder. There is at least one.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<Kernel>, Error> {
        self.collect(|job| job.path(path.as_ref()))
    }

    /// Reads the chosen kernels of PTX or of a SASS listing. There is at least one.
    pub fn read_text(&self, text: &str) -> Result<Vec<Kernel>, Error> {
        self.collect(|job| job.text(text.as_bytes()))
    }

    /// Like [`read`](Self::read), but holds only one kernel of a listing or library at a time.
    pub fn visit(
        &self,
        path: impl AsRef<Path>,
        mut on_progress: impl FnMut(Progress),
        mut on_kernel: impl FnMut(Kernel) -> Result<(), Error>,
    ) -> Result<(), Error> {
        Job::run(self, &mut on_progress, &mut on_kernel, |job| job.path(path.as_ref()))
    }

    fn collect(
        &self,
        read: impl FnOnce(&mut Job) -> Result<(), Error>,
    ) -> Result<Vec<Kernel>, Error> {
        let mut kernels = Vec::new();
        let mut keep = |kernel| {
            kernels.push(kernel);
            Ok(())
        };
        Job::run(self, &mut |_| {}, &mut keep, read)?;
        Ok(kernels)
    }
}
