//! Reads the listings of cuobjdump and nvdisasm, one function at a time.

mod body;
mod resources;

use std::io::{BufRead, Read};
use std::sync::Arc;

use body::Body;
pub use resources::ResourceTable;

use crate::arch::parse_arch;
use crate::dump::TruncationCheck;
use crate::kernel::Function;
use crate::{Arch, Error, Isa};

const LONGEST_LINE: u64 = 1 << 20;

/// What is known of a listing from outside it.
#[derive(Default)]
pub struct Reader {
    pub resources: ResourceTable,
    /// The lines of the PTX that a cubin with line information carries.
    pub ptx_lines: Vec<Arc<str>>,
    arch: Option<Arch>,
    body: Option<Body>,
}

impl Reader {
    /// Hands over each function as soon as it is complete.
    pub fn read(
        mut self,
        mut listing: impl BufRead,
        visit: &mut dyn FnMut(Function) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut line = Vec::new();
        let mut check = TruncationCheck::new(Isa::Sass);
        for number in 1.. {
            line.clear();
            match listing.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64 {
                0 => break,
                LONGEST_LINE => return Err(Error::TooLarge(format!("line {number} passes 1 MiB"))),
                _ => {}
            }
            let complete = self.line(&String::from_utf8_lossy(line.trim_ascii()), &mut check);
            let complete = complete.map_err(|error| match error {
                Error::Damaged(cause) => Error::Damaged(format!("line {number}: {cause}")),
                other => other,
            });
            complete?.map_or(Ok(()), &mut *visit)?;
        }
        self.expect_no_open_function()?;
        check.check_end()
    }

    fn line(&mut self, line: &str, check: &mut TruncationCheck) -> Result<Option<Function>, Error> {
        if self.body.is_none() {
            check.read_line(line);
        }
        if let Some(name) = function_name(line) {
            self.expect_no_open_function()?;
            check.start_function(name);
            self.body = Some(Body::new(name));
        } else if let Some(arch) = arch_name(line) {
            self.arch = Some(parse_arch(arch)?);
        } else if let Some(flags) = line.strip_prefix(".headerflags") {
            self.arch = self.arch.or_else(|| arch_in_flags(flags));
        } else if let Some(body) = &mut self.body {
            if body.read_is_complete(line, &self.ptx_lines)? {
                return self.body.take().map(|body| self.finish(body)).transpose();
            }
        } else if body::is_instruction(line) {
            return Err(Error::Damaged("an instruction stands outside any function".into()));
        } else {
            self.resources.read(line);
        }
        Ok(None)
    }

    fn finish(&mut self, body: Body) -> Result<Function, Error> {
        let unnamed = || Error::Damaged("the listing names no architecture".into());
        let arch = self.arch.ok_or_else(unnamed)?;
        let resources = self.resources.take(&body.name);
        body.finish(arch, resources)
    }

    fn expect_no_open_function(&self) -> Result<(), Error> {
        let unfinished = |body: &Body| Error::Damaged(format!("`{}` has no end", body.name));
        self.body.as_ref().map(unfinished).map_or(Ok(()), Err)
    }
}

/// Whether a trimmed line shows that its text is a listing.
pub fn starts_listing(line: &str) -> bool {
    ["code for sm_", ".elftype", ".headerflags", "Resource usage:"]
        .iter()
        .any(|sign| line.starts_with(sign))
}

/// The function that a line starts, in either tool's listing.
fn function_name(line: &str) -> Option<&str> {
    line.strip_prefix("Function : ").or_else(|| {
        line.strip_prefix(".section")?.trim_start().strip_prefix(".text.")?.split(',').next()
    })
}

fn arch_name(line: &str) -> Option<&str> {
    let name = line.strip_prefix("code for").or_else(|| line.strip_prefix(".target"))?;
    name.split([',', ' ', '\t']).find(|word| word.starts_with("sm_"))
}

/// Older releases of nvdisasm name the architecture only among the header's flags.
fn arch_in_flags(flags: &str) -> Option<Arch> {
    let generation = flags.split([' ', '"']).find_map(|flag| flag.strip_prefix("EF_CUDA_SM"))?;
    format!("sm_{generation}").parse().ok()
}
