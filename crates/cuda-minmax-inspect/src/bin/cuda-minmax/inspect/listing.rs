//! One kernel's code, with the source and PTX that it came from.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use cuda_minmax_inspect::{BranchKind, Kernel, SourceCache, Violation};

use super::View;
use super::table::write_advice;
use crate::terminal::{BAD, FAINT, GOOD, HEADING, NOTE, Output, printable};

const NAMES_SHOWN: usize = 5;

/// Picks one kernel, for all its architectures: the only one, or the one named in full.
pub struct Choice {
    patterns: Vec<String>,
    kernels: Vec<Kernel>,
    is_named_in_full: bool,
    other_names: Vec<String>,
}

impl Choice {
    pub fn new(patterns: &[String]) -> Self {
        Self {
            patterns: patterns.into(),
            kernels: Vec::new(),
            is_named_in_full: false,
            other_names: Vec::new(),
        }
    }

    pub fn offer(&mut self, kernel: Kernel) {
        let is_full = matches!(&self.patterns[..], [only] if *only == kernel.name || *only == kernel.demangled_name);
        if is_full && !std::mem::replace(&mut self.is_named_in_full, true) {
            self.kernels.clear();
        }
        if self.kernels.first().is_none_or(|first| first.name == kernel.name) {
            self.kernels.push(kernel);
        } else if self.other_names.len() < NAMES_SHOWN
            && !self.other_names.contains(&kernel.demangled_name)
        {
            self.other_names.push(kernel.demangled_name);
        }
    }

    pub fn take(&mut self) -> Result<Vec<Kernel>> {
        ensure!(
            self.is_named_in_full || self.other_names.is_empty(),
            "a listing shows one kernel: choose with --kernel among {}; {}{}",
            printable(&self.kernels[0].demangled_name),
            printable(self.other_names.join("; ")),
            if self.other_names.len() == NAMES_SHOWN { "; ..." } else { "" },
        );
        Ok(std::mem::take(&mut self.kernels))
    }
}

pub fn write_heading(out: &mut Output, kernel: &Kernel) -> io::Result<()> {
    writeln!(out, "{HEADING}{} ({}){HEADING:#}", printable(&kernel.demangled_name), kernel.target())
}

pub struct Listing(pub Choice);

impl View for Listing {
    fn kernel(&mut self, _: &mut Output, kernel: Kernel, _: &[Violation]) -> io::Result<()> {
        self.0.offer(kernel);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        let mut sources = SourceCache::default();
        for kernel in self.0.take()? {
            write_heading(out, &kernel)?;
            write_code(out, &kernel, &mut sources)?;
            write_advice(out, &kernel)?;
        }
        Ok(())
    }
}

fn write_code(out: &mut Output, kernel: &Kernel, sources: &mut SourceCache) -> io::Result<()> {
    let (mut last_source, mut last_ptx) = (None, None);
    for instruction in &kernel.instructions {
        if let Some(source) = &instruction.source
            && last_source.replace(source) != Some(source)
        {
            writeln!(out, "{GOOD}{source}{GOOD:#}  {}", sources.get_text(source))?;
        }
        if let Some(ptx) = &instruction.ptx
            && last_ptx.replace(ptx) != Some(ptx)
        {
            writeln!(out, "  {FAINT}{}{FAINT:#}", printable(ptx))?;
        }
        write!(out, "    {instruction}")?;
        if let Some(kind) = instruction.branch {
            let style = if kind == BranchKind::Divergent { BAD } else { NOTE };
            write!(out, "  {style}<- {kind}{style:#}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}
