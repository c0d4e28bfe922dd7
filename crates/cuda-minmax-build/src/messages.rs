//! Cargo's JSON messages: the diagnostics of a build, and the files that it read.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// The part of cargo's `compiler-artifact` message that matters here.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// The part of cargo's `compiler-message` message that matters here.
#[derive(Deserialize)]
struct CompilerMessage {
    message: Diagnostic,
}

#[derive(Deserialize)]
struct Diagnostic {
    rendered: String,
}

fn parse_messages<T: DeserializeOwned>(cargo_messages: &str) -> impl Iterator<Item = T> {
    cargo_messages.lines().filter_map(|line| serde_json::from_str(line).ok())
}

/// Each warning or error, as rustc prints it.
pub fn collect_diagnostics(cargo_messages: &str) -> Vec<String> {
    parse_messages(cargo_messages).map(|CompilerMessage { message }| message.rendered).collect()
}

pub fn collect_sources(cargo_messages: &str) -> Result<Vec<PathBuf>, Error> {
    let mut sources = BTreeSet::new();
    for artifact in parse_messages::<Artifact>(cargo_messages) {
        // A workspace's manifest and lock file lie somewhere above each of its members.
        let beside_or_above = artifact.manifest_path.ancestors().skip(1);
        let manifests =
            beside_or_above.flat_map(|dir| ["Cargo.toml", "Cargo.lock"].map(|name| dir.join(name)));
        sources.extend(manifests.filter(|path| path.is_file()));

        let is_library = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "a");
        if let Some(library) = artifact.filenames.iter().find(is_library) {
            sources.extend(prerequisites(&library.with_extension("d"))?);
        }
    }
    Ok(sources.into_iter().collect())
}

/// Reads cargo's one-rule makefile, where a space within a path is `\ `.
fn prerequisites(dep_info: &Path) -> Result<Vec<PathBuf>, Error> {
    let rule = fs::read_to_string(dep_info).map_err(Error::io(dep_info))?.replace("\\ ", "\0");
    Ok(rule.split_ascii_whitespace().skip(1).map(|path| path.replace('\0', " ").into()).collect())
}
