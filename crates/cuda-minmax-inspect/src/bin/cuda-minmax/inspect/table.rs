//! One row for each kernel. Columns have fixed widths, so that rows can be printed as they come.

use std::io::{self, Write};

use anstyle::Style;
use cuda_minmax_inspect::{Counts, Isa, Kernel, Violation};

use super::View;
use crate::terminal::{BAD, FAINT, HEADING, NOTE, Output, printable};

pub struct Column {
    pub title: &'static str,
    pub value: fn(&Counts) -> Option<usize>,
}

const DIVERGENT: &str = "divergent";

pub const COLUMNS: [Column; 14] = [
    Column { title: "instrs", value: |counts| Some(counts.instructions) },
    Column { title: "minmax", value: |counts| Some(counts.min_max) },
    Column { title: "fused", value: |counts| Some(counts.fused_min_max) },
    Column { title: "wide", value: |counts| Some(counts.wide_min_max) },
    Column { title: "cmpsel", value: |counts| Some(counts.compare_selects) },
    Column { title: DIVERGENT, value: |counts| Some(counts.branches.divergent) },
    Column { title: "uniform", value: |counts| Some(counts.branches.uniform) },
    Column { title: "loops", value: |counts| Some(counts.branches.loops) },
    Column { title: "exits", value: |counts| Some(counts.branches.early_exits) },
    Column { title: "calls", value: |counts| Some(counts.calls) },
    Column { title: "traps", value: |counts| Some(counts.traps) },
    Column { title: "regs", value: |counts| counts.registers },
    Column { title: "spill", value: |counts| counts.spill_bytes },
    Column { title: "local", value: |counts| counts.local_bytes },
];

fn figure(value: Option<usize>) -> String {
    value.map_or("?".into(), |value| value.to_string())
}

pub fn write_advice(out: &mut Output, kernel: &Kernel) -> io::Result<()> {
    kernel.advice.iter().try_for_each(|advice| writeln!(out, "  {NOTE}advice:{NOTE:#} {advice}"))
}

#[derive(Default)]
pub struct Table {
    has_heading: bool,
    has_ptx: bool,
}

impl View for Table {
    fn kernel(&mut self, out: &mut Output, kernel: Kernel, _: &[Violation]) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_heading, true) {
            let titles = COLUMNS.map(|column| column.title).join(" ");
            writeln!(out, "{HEADING}{:<11} {titles}  kernel{HEADING:#}", "arch")?;
        }
        self.has_ptx |= kernel.isa == Isa::Ptx;
        write!(out, "{:<11}", kernel.target())?;
        for Column { title, value } in COLUMNS {
            let style = match value(&kernel.counts) {
                None | Some(0) => FAINT,
                _ if title == DIVERGENT => BAD,
                _ => Style::new(),
            };
            write!(out, " {style}{:>1$}{style:#}", figure(value(&kernel.counts)), title.len())?;
        }
        writeln!(out, "  {}", printable(&kernel.demangled_name))?;
        write_advice(out, &kernel)
    }

    fn finish(&mut self, out: &mut Output) -> anyhow::Result<()> {
        if self.has_ptx {
            writeln!(
                out,
                "\nThese are counts of PTX. Only SASS settles what branches: add --arch."
            )?;
        }
        Ok(())
    }
}
