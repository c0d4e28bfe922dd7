//! One cubin.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::LazyLock;

use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use regex::Regex;

use super::Job;
use super::binary::damaged;
use super::tools::{Tool, list_argument};
use crate::arch::parse_arch;
use crate::{Advice, Arch, Error, Isa, Kernel, sass};

/// What is known of a cubin that was assembled here.
#[derive(Default)]
pub struct Assembly {
    /// What ptxas printed.
    pub log: String,
    /// The advice on each kernel's PTX.
    pub advice: HashMap<String, Vec<Advice>>,
}

impl Job<'_> {
    /// Disassembles the chosen functions, and no others: that is where the time goes.
    pub(super) fn cubin(&mut self, path: &Path, mut assembly: Assembly) -> Result<(), Error> {
        let data = ReadCache::new(File::open(path)?);
        let cubin = object::File::parse(&data).map_err(damaged)?;
        let mut chosen = HashMap::new();
        for symbol in cubin.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            let Some(section) = symbol.section_index() else { continue };
            let section = cubin.section_by_index(section).map_err(damaged)?;
            // A subroutine lies in its kernel's section.
            let name = symbol.name().map_err(damaged)?;
            if section.name().map_err(damaged)?.strip_prefix(".text.") == Some(name)
                && self.selection.offer_name(name)
            {
                chosen.insert(name, symbol.index().0.to_string());
            }
        }
        if chosen.is_empty() {
            return Ok(());
        }

        let mut reader = sass::Reader::default();
        let mut cuobjdump = Tool::new("cuobjdump");
        cuobjdump.command.arg("--dump-resource-usage").arg(path);
        for line in cuobjdump.output()?.lines().chain(assembly.log.lines()) {
            reader.resources.read(line.trim());
        }

        let mut nvdisasm = Tool::new("nvdisasm");
        nvdisasm.command.args(["--print-code", "--print-line-info-inline"]);
        if self.inspector.line_info
            && let Some(ptx) = cubin.section_by_name(".nv_debug_ptx_txt")
        {
            let ptx = String::from_utf8_lossy(ptx.data().map_err(damaged)?);
            reader.ptx_lines = ptx.split('\0').map(|line| line.trim().into()).collect();
            nvdisasm.command.arg("--print-line-info-ptx");
        }
        if self.selection.has_patterns()
            && let Some(indices) = list_argument(chosen.values().map(String::as_str))
        {
            nvdisasm.command.arg("--cuda-function-index").arg(indices);
        }
        nvdisasm.command.arg(path);
        nvdisasm.stream(|listing| {
            reader.read(listing, &mut |function| match chosen.remove(function.name.as_str()) {
                Some(_) => {
                    let advice = assembly.advice.remove(&function.name);
                    (self.on_kernel)(Kernel::analyse(function, Isa::Sass, advice))
                }
                None => Ok(()),
            })
        })?;
        let unread = chosen.keys().min();
        unread.map_or(Ok(()), |name| Err(Error::Damaged(format!("nvdisasm left out `{name}`"))))
    }
}

/// Reads the architecture from cuobjdump's line `ELF file 1: name.sm_90.cubin`.
pub fn read_cubin_arch(path: &Path) -> Result<Arch, Error> {
    static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s).*\.(sm_[0-9]+[a-z]?)\.cubin").expect("the expression is valid")
    });
    let mut cuobjdump = Tool::new("cuobjdump");
    cuobjdump.command.arg("--list-elf").arg(path);
    let listing = cuobjdump.output()?;
    let unnamed = || Error::Damaged("the cubin names no architecture".into());
    parse_arch(&SUFFIX.captures(&listing).ok_or_else(unnamed)?[1])
}
