//! The host library beside its peers, and beside the memory's own limit.
//!
//! ```text
//! cargo bench --bench kernels -- peers rowargmax,bf16,32,128256
//! cargo bench --bench kernels -- selection --ops segmax,scan_random --peers none
//! ```

mod case;
#[path = "../shared/device_time.rs"]
mod device_time;
mod forms;
mod inputs;
mod ours;
mod overheads;
mod peers;
mod python;
mod rotation;
mod sampling;
mod selection;
mod suites;
mod timer;

use std::path::PathBuf;

use anyhow::Result;
use case::Case;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Parser, Subcommand};
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_bench::results::{measure, write};
use ours::Bench;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    suite: Option<Suite>,
    /// The folder for the CSV files.
    #[arg(long, global = true, default_value = "target/report")]
    out: PathBuf,
    /// Whom to measure against: by default all, and with `none` or an empty list no peer. One that is
    /// not installed is reported and left out.
    #[arg(long, global = true, value_delimiter = ',', num_args = 0..=1, default_missing_value = "none")]
    #[arg(value_parser = create_peer_parser(), default_values = list_peers(), hide_default_value = true)]
    peers: Vec<String>,
    /// Cargo passes this.
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

fn list_peers() -> Vec<&'static str> {
    let mut names = Vec::from_iter(peers::NAMES.into_iter().chain(selection::list_peers()));
    names.sort();
    names.dedup();
    names
}

fn create_peer_parser() -> PossibleValuesParser {
    let names = list_peers().into_iter().map(PossibleValue::new);
    PossibleValuesParser::new(names.chain([PossibleValue::new("none").alias("")]))
}

#[derive(Subcommand, PartialEq)]
enum Suite {
    /// Every suite that writes a CSV file.
    All,
    /// Times cases beside the peers: kernels-after-kernel.csv, and back to back kernels.csv, each
    /// with its -spread.csv.
    Peers {
        /// OP,TYPE,ROWS,COLS; the standard 138 by default. OP is clamp, iamax, iamin, iaminmax, or
        /// min, max, minmax, argmin, argmax or argminmax with an optional `row` or `col` in front.
        cases: Vec<Case>,
    },
    /// Views, top-k, segments, scatter, scans and windows beside the peers: selection.csv.
    Selection(selection::Options),
    /// Tries other block and grid sizes, and prints the best for `Tuning`.
    Sweep {
        /// As for `peers`.
        cases: Vec<Case>,
    },
    /// Random operations, types, shapes and alignments beside a plain kernel: random.csv.
    Random {
        #[arg(long, default_value_t = suites::SEED)]
        seed: u64,
    },
    /// Sorted, constant and all-NaN data beside random data: patterns.csv.
    Patterns,
    /// Reading, copying and an empty kernel: limits.csv.
    Limits,
    /// The same kernels with ordinary Rust's operations: forms.csv.
    Forms,
    /// `forms`, under criterion.
    Criterion,
    /// The host's time for enqueueing, blocking and first calls: overheads.csv. The feature `cust`
    /// adds calls through cust.
    Overheads,
    #[command(hide = true)]
    FirstCalls,
}

fn main() -> Result<()> {
    let Arguments { suite, out, peers, .. } = Arguments::parse();
    let Some(gpu) = Gpu::find()? else {
        println!("No GPU: the kernel benchmarks were not run.");
        return Ok(());
    };
    let (suite, bench) = (suite.unwrap_or(Suite::All), &mut Bench::new(&gpu)?);
    let or_standard =
        |cases: &[Case]| if cases.is_empty() { case::standard() } else { cases.to_vec() };
    let run = |bench: &mut Bench, suite: &Suite| match suite {
        Suite::All => Ok(()),
        Suite::Peers { cases } => peers::compare(bench, &or_standard(cases), &peers, &out),
        Suite::Selection(options) => selection::compare_with_peers(bench, options, &peers, &out),
        Suite::Sweep { cases } => suites::sweep(bench, &or_standard(cases)),
        Suite::Random { seed } => write(&out.join("random.csv"), &suites::random(bench, *seed)?),
        Suite::Patterns => {
            let rows = [suites::patterns(bench)?, selection::compare_top_k_patterns(bench)?];
            write(&out.join("patterns.csv"), &rows.concat())
        }
        Suite::Limits => write(&out.join("limits.csv"), &suites::limits(bench)?),
        Suite::Forms => {
            write(&out.join("forms.csv"), &measure(|visit| forms::suite(bench, visit))?)
        }
        Suite::Criterion => {
            device_time::run(|criterion| criterion, |visit| forms::suite(bench, visit))
        }
        Suite::Overheads => write(&out.join("overheads.csv"), &overheads::measure(bench)?),
        Suite::FirstCalls => overheads::print_first_calls(bench),
    };
    if suite != Suite::All {
        return run(bench, &suite);
    }
    let all = [
        Suite::Limits,
        Suite::Forms,
        Suite::Patterns,
        Suite::Random { seed: suites::SEED },
        Suite::Overheads,
        Suite::Peers { cases: Vec::new() },
        Suite::Selection(selection::Options::default()),
    ];
    for (number, suite) in all.iter().enumerate() {
        eprintln!("Kernel benchmarks: suite {} of {}", number + 1, all.len());
        run(bench, suite)?;
    }
    Ok(())
}
