//! Source lines, and their text.

use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;
use std::{fmt, fs};

use serde::Serialize;

use crate::printable;

const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// A line of source code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct SourceLine {
    /// The path that the compiler recorded.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
}

impl SourceLine {
    /// Of a chain of inlined calls, innermost first, the first line that the user can edit.
    pub(crate) fn of_user(chain: &[Arc<Self>]) -> Option<Arc<Self>> {
        let known = || chain.iter().filter(|source| source.line > 0);
        known().find(|source| !source.is_in_library()).or_else(|| known().next_back()).cloned()
    }

    pub(crate) fn is_in_library(&self) -> bool {
        const LIBRARY_FOLDERS: [&str; 10] = [
            "/library/core/",
            "/registry/src/",
            "/git/checkouts/",
            "/cuda-minmax/src/",
            "/include/crt/",
            "/include/cccl/",
            "/include/cub/",
            "/include/cuda",
            "/include/sm_",
            "/include/device_",
        ];
        let file = self.file.replace('\\', "/");
        LIBRARY_FOLDERS.iter().any(|folder| file.contains(folder))
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", printable(&self.file), self.line)
    }
}

/// The text of the source files that exist on this machine. Each is read once.
#[derive(Debug, Default)]
pub struct SourceCache(HashMap<Arc<str>, Vec<String>>);

impl SourceCache {
    /// The line's text, trimmed and [`printable`]. Empty if the file cannot be read.
    pub fn get_text(&mut self, source: &SourceLine) -> String {
        let lines = self.0.entry(source.file.clone());
        let lines = lines.or_insert_with(|| read_lines(&source.file).unwrap_or_default());
        printable(lines.get((source.line as usize).wrapping_sub(1)).map_or("", |line| line.trim()))
    }
}

fn read_lines(path: &str) -> Option<Vec<String>> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)?;
    let mut bytes = Vec::new();
    encoding_rs_io::DecodeReaderBytes::new(fs::File::open(path).ok()?)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).lines().map(String::from).collect())
}
