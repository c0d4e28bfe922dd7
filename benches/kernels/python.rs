//! Peers that run in a Python process of their own.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cuda_minmax_testkit::artifacts;
use serde::de::DeserializeOwned;

/// Runs `script` of `benches/peers` with `--peer` for each of `peers` and one case on each line of its
/// input, and parses its output as CSV without a header. If it fails, that is reported and its rows
/// so far are kept.
pub fn run_peers<Row: DeserializeOwned>(
    script: &str,
    peers: &[impl AsRef<str>],
    cases: impl IntoIterator<Item = String>,
) -> Result<Vec<Row>> {
    let directory =
        artifacts::bundle().unwrap_or_else(|| artifacts::workspace().join("benches/peers"));
    let mut python = Command::new("python3");
    python
        .arg(directory.join(script))
        .args(peers.iter().flat_map(|peer| ["--peer", peer.as_ref()]));
    let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let lines: String = cases.into_iter().map(|case| case + "\n").collect();
    child.stdin.take().context("a pipe")?.write_all(lines.as_bytes())?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        eprintln!("Not run in full: {script} ended with {}", output.status);
    }
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&*output.stdout);
    Ok(reader.into_deserialize().collect::<Result<_, _>>()?)
}
