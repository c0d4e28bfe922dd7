//! Views, top-k, segments, scatter, scans and windows, beside their peers and the memory's floor.

mod case;
mod groups;
mod inputs;
mod native;
mod ops;
mod ours;
mod outputs;
mod parallel;
mod python;
mod samples;
mod values;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use case::Case;
use clap::Parser;
use cuda_minmax_bench::report::summarize_selection;
use cuda_minmax_bench::results::{self, Row, SelectionRow, write};
use cuda_minmax_host::Tuning;
use inputs::Inputs;
use native::NativePeer;
use ours::time_ours;
use outputs::OutputBuffers;
use values::Pattern;

use crate::ours::Bench;
use crate::suites::SEED;

#[derive(Parser, PartialEq)]
pub struct Options {
    /// The operations to time, in this order: by default all.
    #[arg(long, value_delimiter = ',', value_parser = ops::list_names())]
    #[arg(default_values = ops::list_names(), hide_default_value = true)]
    ops: Vec<String>,
    /// Chooses the random cases.
    #[arg(long, default_value_t = SEED)]
    seed: u64,
    /// Sets `Tuning::threads`.
    #[arg(long)]
    threads: Option<u32>,
    /// Sets `Tuning::blocks`.
    #[arg(long)]
    blocks: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self::parse_from(["selection"])
    }
}

pub fn list_peers() -> impl Iterator<Item = &'static str> {
    native::PEERS.into_iter().map(|(name, ..)| name).chain(python::PEERS)
}

/// A case, and the times that it has so far.
struct Measurement<'a> {
    op: &'a str,
    case: Case,
    rows: Vec<SelectionRow>,
}

impl Measurement<'_> {
    fn add_time(&mut self, peer: &str, microseconds: f64) {
        self.rows.push(self.case.create_row(self.op, peer, microseconds));
    }

    fn format_times(&self, ours: &SelectionRow) -> String {
        let (time, floor) = (ours.microseconds, ours.get_floor_microseconds());
        let peers = self.rows.iter().filter(|row| row.peer != ours.peer);
        let peer = peers.min_by(|a, b| a.microseconds.total_cmp(&b.microseconds)).map(|peer| {
            format!(
                "  {} {:.2} µs, speed-up {:.2}×",
                peer.peer,
                peer.microseconds,
                peer.microseconds / time
            )
        });
        format!(
            "{time:>9.2} µs  floor {floor:>6.2} µs {:>6.2}×{}",
            time / floor,
            peer.unwrap_or_default()
        )
    }

    /// Times ours and the native peers, and prints the case's line. Returns whether ours is correct.
    fn run(
        &mut self,
        bench: &mut Bench,
        inputs: &mut Inputs,
        buffers: &OutputBuffers,
        native_peers: &[NativePeer],
    ) -> Result<bool> {
        let (op, case) = (self.op, &self.case);
        let prepared = inputs.prepare(case)?;
        let samples = prepared.compute_samples();
        let ours = time_ours(bench, buffers, case, &prepared.calls).and_then(|time| {
            buffers.check_ours(case, &samples)?;
            Ok(case.create_row(op, SelectionRow::OURS, time.median))
        });
        if let Ok(row) = &ours {
            self.rows.insert(0, row.clone());
        }
        // A fault in a kernel fails every later call of the process.
        let check_context = |owner: &str| {
            let status = bench.gpu.stream.synchronize();
            status.with_context(|| format!("a kernel of {owner} faulted on {op} {case}"))
        };
        check_context(SelectionRow::OURS)?;
        for peer in native_peers {
            match peer.time_fastest_mode(bench, buffers, &prepared, &samples) {
                Ok(time) => self.rows.extend(time.map(|time| case.create_row(op, peer.name, time))),
                Err(error) => eprintln!("Not run: {} on {case}: {error:#}", peer.name),
            }
            check_context(peer.name)?;
        }
        match &ours {
            Ok(row) => println!("{op:<12} {case:<45} {}", self.format_times(row)),
            Err(error) => println!("{op:<12} {case:<45} FAILED: {error:#}"),
        }
        Ok(ours.is_ok())
    }
}

fn list_rows(measurements: &[Measurement]) -> Vec<SelectionRow> {
    measurements.iter().flat_map(|measurement| measurement.rows.clone()).collect()
}

/// Writes `selection.csv`. A case that we get wrong has no row of ours, and fails the run at its end.
pub fn compare_with_peers(
    bench: &mut Bench,
    options: &Options,
    peers: &[String],
    output_directory: &Path,
) -> Result<()> {
    bench.queue.set_tuning(Tuning { threads: options.threads, blocks: options.blocks })?;
    let mut measurements = Vec::from_iter(options.ops.iter().flat_map(|op| {
        let cases = ops::list_cases(op, options.seed).into_iter();
        cases.map(|case| Measurement { op, case, rows: Vec::new() })
    }));
    bench.release()?;
    let cases = Vec::from_iter(measurements.iter().map(|measurement| &measurement.case));
    for (index, peer, microseconds) in python::time_python_peers(&cases, peers) {
        measurements[index].add_time(&peer, microseconds);
    }
    let path = output_directory.join("selection.csv");
    write(&path, &list_rows(&measurements))?;

    let (mut inputs, buffers) = (Inputs::new(bench.gpu)?, OutputBuffers::new(bench.gpu)?);
    let (native_peers, mut failure_count) = (native::load_native_peers(peers), 0);
    for index in 0..measurements.len() {
        let is_correct = measurements[index].run(bench, &mut inputs, &buffers, &native_peers);
        let ends_op = measurements.get(index + 1).is_none_or(|it| it.op != measurements[index].op);
        if ends_op || is_correct.is_err() {
            write(&path, &list_rows(&measurements))?;
        }
        failure_count += usize::from(!is_correct?);
    }
    println!("\n{}", summarize_selection(&list_rows(&measurements)));
    bench.queue.set_tuning(Tuning::default())?;
    ensure!(failure_count == 0, "{failure_count} of {} cases FAILED", measurements.len());
    Ok(())
}

/// Times top-k's standard cases on each pattern, some of which defeat a threshold.
pub fn compare_top_k_patterns(bench: &mut Bench) -> Result<Vec<Row>> {
    let (mut inputs, buffers) = (Inputs::new(bench.gpu)?, OutputBuffers::new(bench.gpu)?);
    let mut rows = Vec::new();
    for pattern in Pattern::ALL {
        for case in ops::list_cases("topk", SEED) {
            let case = Case { pattern, ..case };
            let time = time_ours(bench, &buffers, &case, &inputs.prepare(&case)?.calls)?;
            let (setting, form) =
                (&format!("{}, {}", case.format_shape(), case.setting), &pattern.format_name());
            let labels = results::Case { job: "topk", ty: case.dtype.name(), setting, form };
            rows.push(Row::new(labels, time));
        }
    }
    Ok(rows)
}
