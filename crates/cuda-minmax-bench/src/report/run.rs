//! The files of one run.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cuda_minmax_testkit::artifacts;
use serde::de::DeserializeOwned;

use crate::machine::Fact;
use crate::results::{self, Row};

/// A folder of CSV files, one for each suite that ran.
pub struct Run {
    folder: PathBuf,
    suffix: &'static str,
}

impl Run {
    /// What `measure` and the `kernels` benchmark wrote.
    pub fn measured(folder: &Path) -> Result<Self> {
        ensure!(folder.join("machine.csv").exists(), "{} holds no results", folder.display());
        Ok(Self { folder: folder.into(), suffix: "" })
    }

    /// The H100 run in `docs/results`.
    pub fn stored() -> Self {
        Self { folder: artifacts::workspace().join("docs/results"), suffix: "-h100" }
    }

    fn path(&self, suite: &str) -> PathBuf {
        self.folder.join(format!("{suite}{}.csv", self.suffix))
    }

    /// A suite's rows: none if it did not run.
    pub fn read<T: DeserializeOwned>(&self, suite: &str) -> Result<Vec<T>> {
        results::read(&self.path(suite))
    }

    pub(super) fn rows(&self, suite: &str) -> Result<Vec<Row>> {
        self.read(suite)
    }

    /// Copies its files over those of the [`stored`](Self::stored) run.
    pub fn store(&self) -> Result<()> {
        let is_h100 = |fact: &Fact| fact.name == "GPU" && fact.value.contains("H100");
        ensure!(self.read("machine")?.iter().any(is_h100), "only a run on an H100 is stored");
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            let name = path.file_name().and_then(|name| name.to_str()).context("a file's name")?;
            if let Some(suite) = name.strip_suffix(".csv") {
                fs::write(Self::stored().path(suite), fs::read(&path)?)?;
            }
        }
        Ok(())
    }
}
