//! The JSON document, with one kernel on each line so that it can be printed as they come.

use std::io::{self, Write};

use cuda_minmax_inspect::{Kernel, Violation, needs_escape};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::View;
use crate::terminal::Output;

/// Rises when a field is removed or changes its meaning.
pub const VERSION: u32 = 1;

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    kernel: Kernel,
    violations: &'a [Violation],
}

#[derive(Default)]
pub struct Json {
    is_open: bool,
}

impl View for Json {
    fn kernel(
        &mut self,
        out: &mut Output,
        kernel: Kernel,
        violations: &[Violation],
    ) -> io::Result<()> {
        if std::mem::replace(&mut self.is_open, true) {
            writeln!(out, ",")?;
        } else {
            writeln!(out, r#"{{"version":{VERSION},"kernels":["#)?;
        }
        write_value(out, &Entry { kernel, violations })
    }

    fn finish(&mut self, out: &mut Output) -> anyhow::Result<()> {
        Ok(writeln!(out, "\n]}}")?)
    }
}

pub fn write_value(out: &mut Output, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, EscapingFormatter))?)
}

/// serde_json itself escapes only the control characters below U+0020.
struct EscapingFormatter;

impl Formatter for EscapingFormatter {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        fragment.chars().try_for_each(|character| match needs_escape(character) {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => write!(out, "{character}"),
        })
    }
}
