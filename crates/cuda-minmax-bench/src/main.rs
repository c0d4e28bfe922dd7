//! The benchmark command, which `scripts/report` and `scripts/bundle` call.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_bench::report::Run;
use cuda_minmax_bench::results::{measure, write};
use cuda_minmax_bench::*;
use cuda_minmax_testkit::artifacts::{self, RUN_ARCHITECTURES};

const TEST_MODULES: [&str; 3] = ["functions", "collectives", "selection"];
const TIMED_MODULES: [&str; 4] = ["timing", "collectives.cu", "divergence.cu", "real_kernels.cu"];

/// Measures cuda-minmax beside its peers.
#[derive(Parser)]
enum Command {
    /// Runs suites on the GPU, and writes a CSV file for each.
    Measure {
        /// Where the files go.
        #[arg(long, default_value = "target/report/results")]
        out: PathBuf,
        /// All of them, if none is named.
        suites: Vec<Suite>,
    },
    /// Compiles the GPU code of tests and benchmarks into a folder, for a host with no compiler.
    Bundle {
        folder: PathBuf,
        /// The host's GPU.
        #[arg(long, default_value = "sm_90")]
        arch: String,
    },
    /// Prints the instructions and branches of ordinary Rust beside ours, and saves them.
    Code {
        /// The CSV file.
        out: PathBuf,
        /// What to assemble for.
        #[arg(long, default_value = "sm_90")]
        arch: String,
    },
    /// Writes the report as one HTML file.
    Page {
        out: PathBuf,
        /// A folder of results; without it, the stored H100 run.
        #[arg(long)]
        from: Option<PathBuf>,
        /// What `code` saved, in place of the run's own.
        #[arg(long)]
        code: Option<PathBuf>,
    },
    /// Rewrites docs/benchmarks.md and its plots from the stored H100 run.
    Docs {
        /// A folder of results to store first.
        from: Option<PathBuf>,
    },
    /// Launches what the `counters` suite profiles.
    #[command(hide = true)]
    Profiled,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Real,
    Divergence,
    Counters,
    Intensity,
    Clamps,
    Collectives,
    Atomics,
    Cpu,
}

fn gpu() -> Result<Gpu> {
    Gpu::find()?.context("there is no GPU to measure")
}

fn run(gpu: &Gpu, suite: Suite, file: &Path) -> Result<()> {
    let rows = match suite {
        Suite::Real => measure(|visit| real::suite(gpu, visit))?,
        Suite::Divergence => measure(|visit| divergence::suite(gpu, visit))?,
        Suite::Intensity => measure(|visit| intensity::suite(gpu, visit))?,
        Suite::Clamps => measure(|visit| chains::clamps(gpu, visit))?,
        Suite::Collectives => measure(|visit| chains::collectives(gpu, visit))?,
        Suite::Atomics => measure(|visit| atomics::suite(gpu, visit))?,
        Suite::Cpu => cpu::measure(),
        // Many hosts lack the profiler, or keep the counters from ordinary users.
        Suite::Counters => {
            match counters::profile("profiled") {
                Ok(rows) => write(file, &rows)?,
                Err(error) => eprintln!("The counters were not read: {error:#}"),
            }
            return Ok(());
        }
    };
    write(file, &rows)
}

/// Tests run every build that the GPU can, and benchmarks only the newest.
fn bundle(folder: &Path, arch: &str) -> Result<()> {
    let number = |arch: &str| arch.strip_prefix("sm_")?.parse::<u32>().ok();
    let builds: Vec<_> =
        RUN_ARCHITECTURES.into_iter().filter(|it| number(it) <= number(arch)).collect();
    let newest = builds.last().context("the architecture must be sm_75 or later")?;
    let tested = builds.iter().flat_map(|build| TEST_MODULES.map(|module| (module, build)));
    for (module, build) in tested.chain(TIMED_MODULES.map(|module| (module, newest))) {
        eprintln!("Compiling {module} for {build}");
        write_text(
            &folder.join(artifacts::file_name(module, build)),
            &artifacts::ptx(module, build),
        )?;
    }
    write(&folder.join(machine::BUILD_FILE), &machine::build()?)
}

fn write_text(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file name")?)?;
    fs::write(path, text).with_context(|| path.display().to_string())
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Measure { out, suites } => {
            let gpu = gpu()?;
            write(&out.join("machine.csv"), &machine::describe(&gpu)?)?;
            let suites = if suites.is_empty() { Suite::value_variants() } else { &suites };
            for (done, &suite) in suites.iter().enumerate() {
                let value = suite.to_possible_value().context("a suite's name")?;
                eprintln!("[{}/{}] Measuring {}", done + 1, suites.len(), value.get_name());
                run(&gpu, suite, &out.join(value.get_name()).with_extension("csv"))?;
            }
        }
        Command::Bundle { folder, arch } => bundle(&folder, &arch)?,
        Command::Code { out, arch } => {
            let code = code::read(&arch)?;
            println!(
                "\nSASS instructions of one call, on {arch}:\n\n{}",
                report::instructions(&code)
            );
            write(&out, &code)?;
        }
        Command::Page { out, from, code } => {
            let run = from.as_deref().map_or(Ok(Run::stored()), Run::measured)?;
            let code = code.map_or_else(|| run.read("code"), |file| results::read(&file))?;
            write_text(&out, &report::page(&run, &code, from.is_none())?)?;
        }
        Command::Docs { from } => {
            from.map(|folder| Run::measured(&folder)?.store()).transpose()?;
            for (path, text) in report::manual(&Run::stored())? {
                write_text(&artifacts::workspace().join("docs").join(path), &text)?;
            }
        }
        Command::Profiled => counters::launch_each(&gpu()?)?,
    }
    Ok(())
}
