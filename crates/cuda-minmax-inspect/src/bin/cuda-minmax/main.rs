//! The `cuda-minmax` command.

mod inspect;
mod new;
mod terminal;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use terminal::{BAD, printable};

/// Tools for branchless min, max and clamp in CUDA kernels.
#[derive(Parser)]
#[command(name = "cuda-minmax", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show where kernels branch, and what would replace their min, max and clamp logic
    Inspect(inspect::Arguments),
    /// Start a project: a kernel crate, a program that launches it, and a branch gate
    New(new::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::New(arguments) => new::run(&arguments),
    };
    outcome.unwrap_or_else(|error| {
        if terminal::is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        // Only a compiler's diagnostics run to several lines.
        let message = format!("{error:#}");
        let lines: Vec<_> = message.lines().map(printable).collect();
        _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {}", lines.join("\n"));
        ExitCode::from(2)
    })
}
