//! From each kind of input to kernels.

mod binary;
mod cubin;
mod fatbin;
mod selection;
mod text;
mod tools;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use cuda_minmax_build::PtxBuilder;
use selection::Selection;

use crate::{Error, Inspector, Kernel, Progress};

/// The reading of one input.
pub struct Job<'a> {
    selection: Selection,
    inspector: &'a Inspector,
    on_progress: &'a mut dyn FnMut(Progress),
    on_kernel: &'a mut dyn FnMut(Kernel) -> Result<(), Error>,
}

impl<'a> Job<'a> {
    pub fn run(
        inspector: &'a Inspector,
        on_progress: &'a mut dyn FnMut(Progress),
        on_kernel: &'a mut dyn FnMut(Kernel) -> Result<(), Error>,
        read: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let selection = Selection::new(inspector)?;
        let mut job = Self { selection, inspector, on_progress, on_kernel };
        read(&mut job)?;
        job.selection.expect_all_found()
    }

    pub fn path(&mut self, path: &Path) -> Result<(), Error> {
        if path.is_dir() {
            return self.kernel_crate(path);
        }
        let mut file = File::open(path)?;
        // NVIDIA's tools cannot read a pipe, so what comes through one must be text.
        if file.metadata()?.is_file() {
            let mut magic = Vec::new();
            file.by_ref().take(16).read_to_end(&mut magic)?;
            if binary::has_magic(&magic) {
                return self.binary(&std::path::absolute(path)?);
            }
            file.rewind()?;
        }
        self.text(file)
    }

    /// Builds once for each architecture, since the source can depend on it.
    fn kernel_crate(&mut self, folder: &Path) -> Result<(), Error> {
        let builder = PtxBuilder::new(folder).line_info(true);
        let builder = self.inspector.features.iter().fold(builder, PtxBuilder::feature);
        if self.selection.archs().is_empty() {
            return self.ptx(builder.build()?.text(), &[]);
        }
        self.selection
            .archs()
            .into_iter()
            .try_for_each(|arch| self.ptx(builder.clone().arch(arch).build()?.text(), &[arch]))
    }
}
