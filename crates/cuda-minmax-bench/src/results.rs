//! Measurements, and the files that hold them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::gpu::Replay;

/// Repeated measurements of one thing.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    /// From at least one measurement.
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        Self {
            median: samples[samples.len() / 2],
            min: samples[0],
            max: samples[samples.len() - 1],
        }
    }

    /// In another unit.
    pub fn scaled(self, factor: f64) -> Self {
        Self { median: self.median * factor, min: self.min * factor, max: self.max * factor }
    }
}

/// What one case of a suite is.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    /// The work, such as `warp_max`.
    pub job: &'a str,
    /// The element type.
    pub ty: &'a str,
    /// The conditions, such as `full_chip`.
    pub setting: &'a str,
    /// Whose code does it.
    pub form: &'a str,
}

/// Takes each case of a suite, while its buffers are alive.
pub type Visitor<'a> = &'a mut dyn FnMut(Case, &Replay) -> Result<()>;

/// A measured [`Case`], in nanoseconds for each call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Row {
    pub job: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub setting: String,
    pub form: String,
    pub median_ns: f64,
    pub min_ns: f64,
    pub max_ns: f64,
}

impl Row {
    /// From microseconds for each call.
    pub fn new(case: Case, microseconds: Spread) -> Self {
        let Spread { median, min, max } = microseconds.scaled(1e3);
        let [job, ty, setting, form] =
            [case.job, case.ty, case.setting, case.form].map(String::from);
        let [median_ns, min_ns, max_ns] = [median, min, max].map(hundredths);
        Self { job, ty, setting, form, median_ns, min_ns, max_ns }
    }

    /// Its three times.
    pub fn nanoseconds(&self) -> Spread {
        Spread { median: self.median_ns, min: self.min_ns, max: self.max_ns }
    }
}

/// A line of `selection.csv`: the median device time of one call, after an ordinary kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SelectionRow {
    pub op: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub shape: String,
    pub setting: String,
    /// What must be read and written.
    pub bytes: u64,
    pub peer: String,
    pub microseconds: f64,
}

impl SelectionRow {
    /// The `peer` of our own rows.
    pub const OURS: &str = "cuda-minmax";

    /// The time to move `bytes` at an H100's 3.05 TB/s, plus a launch.
    pub fn get_floor_microseconds(&self) -> f64 {
        self.bytes as f64 / 3.05e6 + 2.0
    }
}

/// Rounded to two decimals, which is finer than anything here repeats to.
pub fn hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

/// Measures every case of a suite.
pub fn measure(suite: impl FnOnce(Visitor) -> Result<()>) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    suite(&mut |case, replay| {
        rows.push(Row::new(case, replay.per_call().with_context(|| format!("{case:?}"))?));
        Ok(())
    })?;
    Ok(rows)
}

/// Writes rows as CSV.
pub fn write<T: Serialize>(path: &Path, rows: &[T]) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file name")?)?;
    let mut writer = csv::Writer::from_path(path).with_context(|| path.display().to_string())?;
    rows.iter().try_for_each(|row| writer.serialize(row))?;
    Ok(writer.flush()?)
}

/// Reads CSV. A file that is not there has no rows.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let rows = csv::Reader::from_path(path).and_then(|file| file.into_deserialize().collect());
    rows.with_context(|| path.display().to_string())
}
