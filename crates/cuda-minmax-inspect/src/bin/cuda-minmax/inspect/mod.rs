//! `cuda-minmax inspect`.

mod diff;
mod json;
mod listing;
mod table;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use cuda_minmax_inspect::{Deny, Error, Gate, Inspector, Kernel, Progress, SourceCache, Violation};

use crate::terminal::{BAD, GOOD, Output, printable};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if the gate holds or there is none, 1 if it does not, 2 on an error."
)]
pub struct Arguments {
    /// PTX, a cubin, a fatbin, a program or library, saved cuobjdump or nvdisasm text, or the
    /// folder of a Rust kernel crate
    input: PathBuf,
    /// Architectures, such as sm_80,sm_90. PTX is assembled for each; with none it is read as PTX
    #[arg(short, long, value_delimiter = ',')]
    arch: Vec<String>,
    /// Only the kernels whose name holds a match of this regular expression; may be repeated
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// Cargo features to turn on in a kernel crate
    #[arg(short = 'F', long, value_delimiter = ',')]
    features: Vec<String>,
    /// Show one kernel's source, PTX and SASS
    #[arg(short, long, conflicts_with = "json")]
    listing: bool,
    /// Show what has changed since an older build; with --listing, instruction by instruction
    #[arg(long, value_name = "OLD")]
    diff: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Fail if a chosen kernel has any of these
    #[arg(long, value_delimiter = ',', value_name = "WHAT", help_heading = "Gate")]
    deny: Vec<Deny>,
    /// Fail if a chosen kernel has more instructions
    #[arg(long, value_name = "N", help_heading = "Gate")]
    max_instructions: Option<usize>,
    /// Fail if a chosen kernel uses more registers
    #[arg(long, value_name = "N", help_heading = "Gate")]
    max_registers: Option<usize>,
}

/// A way of showing kernels as they are read.
trait View {
    fn kernel(
        &mut self,
        out: &mut Output,
        kernel: Kernel,
        violations: &[Violation],
    ) -> io::Result<()>;
    fn finish(&mut self, out: &mut Output) -> Result<()>;
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let gate = arguments.gate();
    let is_gated = gate != Gate::new();
    let mut out = Output::new(is_gated);
    let mut view = arguments.view(&mut out)?;
    let mut sources = SourceCache::default();
    let (mut checked, mut failed) = (0, 0);
    arguments.visit(&arguments.input, &mut out, |out, kernel| {
        let violations = gate.check(&kernel)?;
        checked += 1;
        failed += usize::from(!violations.is_empty());
        let reports: Vec<_> =
            violations.iter().map(|own| own.format_report(&kernel, &mut sources)).collect();
        view.kernel(out, kernel, &violations)?;
        out.flush()?;
        for report in reports {
            _ = out
                .progress
                .suspend(|| writeln!(anstream::stderr(), "{BAD}denied:{BAD:#} {report}"));
        }
        Ok(())
    })?;
    view.finish(&mut out)?;
    out.flush()?;
    drop(out);

    if failed > 0 {
        _ = writeln!(
            anstream::stderr(),
            "{BAD}The gate fails{BAD:#} for {failed} of {checked} kernels."
        );
    } else if is_gated {
        _ = writeln!(
            anstream::stderr(),
            "{GOOD}The gate holds{GOOD:#} for {checked} of {checked} kernels."
        );
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

impl Arguments {
    fn gate(&self) -> Gate {
        let gate = self.deny.iter().copied().fold(Gate::new(), Gate::deny);
        let gate = self.max_instructions.into_iter().fold(gate, Gate::max_instructions);
        self.max_registers.into_iter().fold(gate, Gate::max_registers)
    }

    fn view(&self, out: &mut Output) -> Result<Box<dyn View>> {
        let choice = || listing::Choice::new(&self.kernel);
        Ok(match &self.diff {
            Some(old) if self.listing => {
                let mut before = choice();
                self.visit(old, out, |_, kernel| {
                    before.offer(kernel);
                    Ok(())
                })?;
                Box::new(diff::Instructions { before: before.take()?, after: choice() })
            }
            Some(old) => {
                let mut diff = diff::Totals::new(self.json);
                self.visit(old, out, |_, kernel| {
                    diff.add_old(kernel);
                    Ok(())
                })?;
                Box::new(diff)
            }
            None if self.listing => Box::new(listing::Listing(choice())),
            None if self.json => Box::new(json::Json::default()),
            None => Box::new(table::Table::default()),
        })
    }

    fn visit(
        &self,
        path: &Path,
        out: &mut Output,
        mut on_kernel: impl FnMut(&mut Output, Kernel) -> Result<(), Error>,
    ) -> Result<()> {
        let inspector = self.arch.iter().fold(Inspector::new(), Inspector::arch);
        let inspector =
            self.kernel.iter().fold(inspector, Inspector::kernel).line_info(self.listing);
        let inspector = self.features.iter().fold(inspector, Inspector::feature);
        let name = printable(path.display());
        let progress = out.progress.clone();
        progress.set_message(format!("reading {name}"));
        let on_progress = |Progress { done, total }| {
            progress.set_message(format!("reading {name}: module {} of {total}", done + 1));
        };
        inspector.visit(path, on_progress, |kernel| on_kernel(out, kernel)).context(name.clone())
    }
}
