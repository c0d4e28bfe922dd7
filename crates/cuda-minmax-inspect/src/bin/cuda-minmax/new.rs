//! `cuda-minmax new`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use toml_writer::ToTomlValue;

use crate::terminal::{GOOD, printable};

macro_rules! template {
    ($($path:literal),*) => {
        [$(($path, include_str!(concat!("../../../template/", $path, ".in")))),*]
    };
}

const FILES: [(&str, &str); 8] = template![
    ".gitignore",
    "Cargo.toml",
    "build.rs",
    "kernels/Cargo.toml",
    "kernels/src/lib.rs",
    "kernels/tests/emulated.rs",
    "src/main.rs",
    "tests/gate.rs"
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to make. If it exists, it must be empty
    folder: PathBuf,
    /// Depend on cuda-minmax in this git repository, rather than by version
    #[arg(long, value_name = "URL")]
    git: Option<String>,
}

pub fn run(Arguments { folder, git }: &Arguments) -> Result<ExitCode> {
    let source = match git {
        Some(url) => format!("git = {}", url.to_toml_value()),
        None => format!("version = {}", env!("CARGO_PKG_VERSION").to_toml_value()),
    };
    let name = printable(folder.display());
    create(folder, &source).with_context(|| format!("cannot start a project in `{name}`"))?;
    writeln!(
        anstream::stderr(),
        "{GOOD}Created{GOOD:#} {name}. There, `cargo run` launches the kernel and `cargo test` \
         runs it on the CPU and checks its branches."
    )?;
    Ok(ExitCode::SUCCESS)
}

fn create(folder: &Path, source: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    ensure!(fs::read_dir(folder)?.next().is_none(), "it is not empty");
    for (path, text) in FILES {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::File::create_new(path)?.write_all(text.replace("@SOURCE@", source).as_bytes())?;
    }
    Ok(())
}
