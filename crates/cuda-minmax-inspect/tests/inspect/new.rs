//! `cuda-minmax new`. `scripts/test-install` builds and runs what it makes.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use crate::support::run;

fn new(folder: &Path, options: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuda-minmax"));
    command.arg("new").arg(folder).args(options).output().unwrap()
}

#[test]
fn nothing_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("build.rs");
    fs::write(&file, "mine").unwrap();
    for (path, cause) in [(folder.path(), "not empty"), (&file, "exists")] {
        let output = new(path, &[]);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
    assert_eq!(fs::read_to_string(file).unwrap(), "mine");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_url_with_quotes_stays_one_string() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("my project");
    assert!(new(&folder, &["--git", "file:///it's \"mine\" }"]).status.success());
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(folder);
    assert_eq!(run(&mut cargo).matches("git+file:///it's%20%22mine%22%20%7D").count(), 5);
}
