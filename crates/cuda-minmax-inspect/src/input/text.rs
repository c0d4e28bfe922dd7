//! PTX and saved listings.

use std::fs;
use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Job;
use super::cubin::Assembly;
use super::tools::{Tool, list_argument};
use crate::arch::{get_assembly_arch, selects_listed};
use crate::ptx::{Module, split_modules};
use crate::{Arch, Error, Isa, Kernel, Progress, sass};

/// How much of a text is searched for a sign of its kind.
const HEAD_BYTES: u64 = 1 << 20;
const LARGEST_PTX: u64 = 256 << 20;

impl Job<'_> {
    pub fn text(&mut self, bytes: impl Read) -> Result<(), Error> {
        let mut decoded =
            DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
        let mut head = Vec::new();
        decoded.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let opening = String::from_utf8_lossy(&head);
        let has_line = |test: fn(&str) -> bool| opening.lines().map(str::trim).any(test);
        let whole = head.as_slice().chain(decoded);

        if opening.trim().is_empty() {
            Err(Error::Empty)
        } else if has_line(sass::starts_listing) {
            self.listing(whole)
        } else if has_line(|line| line.starts_with(".version")) {
            let archs = self.selection.archs();
            split_modules(&read_ptx(whole)?)?
                .into_iter()
                .try_for_each(|text| self.ptx(text, &archs))
        } else {
            Err(Error::Foreign)
        }
    }

    fn listing(&mut self, text: impl Read) -> Result<(), Error> {
        sass::Reader::default().read(BufReader::with_capacity(1 << 16, text), &mut |function| {
            let listed = function.arch;
            if self.selection.offer_arch(listed, |requested| selects_listed(requested, listed))
                && self.selection.offer_name(&function.name)
            {
                (self.on_kernel)(Kernel::analyse(function, Isa::Sass, None))?;
            }
            Ok(())
        })
    }

    /// Assembles a module for each architecture, or with none reads it as it is.
    pub(super) fn ptx(&mut self, text: &str, archs: &[Arch]) -> Result<(), Error> {
        let mut module = Module::parse(text)?;
        if archs.is_empty() {
            module.functions.retain(|function| self.selection.offer_name(&function.name));
            let mut kernels =
                module.functions.into_iter().map(|own| Kernel::analyse(own, Isa::Ptx, None));
            return kernels.try_for_each(&mut *self.on_kernel);
        }

        // Assembling is slow, and a library has many modules.
        let is_selected = |name: &String| !self.selection.matching(name).is_empty();
        if self.selection.has_patterns()
            && !module.functions.iter().any(|own| is_selected(&own.name))
        {
            self.selection.offer_arch(module.target, |requested| archs.contains(&requested));
            module
                .functions
                .iter()
                .for_each(|function| _ = self.selection.offer_name(&function.name));
            return Ok(());
        }

        module.classify_branches();
        let chosen = module.entries.iter().filter(|name| is_selected(name));
        let chosen = list_argument(chosen.map(String::as_str));
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("input.ptx"), text)?;
        for (done, &gpu) in archs.iter().enumerate() {
            let arch = get_assembly_arch(module.target, gpu);
            (self.on_progress)(Progress { done, total: archs.len() });
            let mut ptxas = Tool::new("ptxas");
            ptxas.command.current_dir(&folder).arg(format!("--gpu-name={arch}"));
            ptxas.command.args(self.inspector.line_info.then_some("--generate-line-info"));
            ptxas.command.args(chosen.iter().flat_map(|names| ["--entry", names]));
            ptxas.command.args(["--verbose", "--output-file=output.cubin", "input.ptx"]);
            let log = ptxas.output()?;
            self.selection.offer_arch(arch, |requested| requested == gpu);
            self.cubin(
                &folder.path().join("output.cubin"),
                Assembly { log, advice: module.advice(arch) },
            )?;
        }
        Ok(())
    }
}

pub fn read_ptx(source: impl Read) -> Result<String, Error> {
    let mut bytes = Vec::new();
    if source.take(LARGEST_PTX + 1).read_to_end(&mut bytes)? as u64 > LARGEST_PTX {
        return Err(Error::TooLarge(format!("the PTX passes {} MiB", LARGEST_PTX >> 20)));
    }
    // PTX that was embedded as a C string keeps its terminator.
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
}
