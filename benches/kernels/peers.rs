//! CUB and cuBLAS in this process and on our inputs, and PyTorch in a process of its own.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cuda_minmax_bench::results::{Spread, hundredths, write};
use cuda_minmax_testkit::artifacts;
use cuda_minmax_testkit::value::Value;
use cudarc::driver::sys::CUstream;
use libloading::Library;
use serde::Serialize;

use crate::case::Case;
use crate::inputs::Pattern;
use crate::ours::{Bench, Call};
use crate::python::run_peers;
use crate::timer::Predecessor;

pub const NAMES: [&str; 5] = ["cub", "cub-offsets", "cublas", "torch", "torch.compile"];

/// Each case is timed after each of these, in this order.
const PREDECESSORS: [Predecessor; 2] = [Predecessor::OrdinaryKernel, Predecessor::SameCall];
type Times = [Spread; 2];

fn time_after_each(time: impl FnMut(Predecessor) -> Result<Spread>) -> Result<Times> {
    let [after_kernel, back_to_back] = PREDECESSORS.map(time);
    Ok([after_kernel?, back_to_back?])
}

#[derive(Serialize)]
struct Median<'a> {
    op: &'a str,
    r#type: &'a str,
    rows: usize,
    cols: usize,
    input_bytes: usize,
    peer: &'a str,
    microseconds: f64,
}

#[derive(Serialize)]
struct Range<'a> {
    op: &'a str,
    r#type: &'a str,
    rows: usize,
    cols: usize,
    peer: &'a str,
    min: f64,
    max: f64,
}

pub fn compare(bench: &mut Bench, cases: &[Case], peers: &[String], out: &Path) -> Result<()> {
    let (pythons, natives): (Vec<_>, Vec<_>) =
        peers.iter().partition(|peer| peer.starts_with("torch"));
    // `cub` also stands for its other segmented call.
    let natives = NAMES.into_iter().filter(|name| {
        natives.iter().any(|peer| *name == *peer || name.split('-').next() == Some(peer))
    });
    let load = |name| {
        let library = load_library(if name == "cublas" { name } else { "cub" }, "build-peers");
        Some((name, library.inspect_err(|error| eprintln!("Not run: {name}: {error:#}")).ok()?))
    };
    let libraries: Vec<_> = natives.filter_map(load).collect();

    let mut times = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let calls = bench.prepare(&case.job, Pattern::Random)?;
        let ours = time_after_each(|predecessor| bench.time_ours(predecessor, &case.job, &calls))?;
        times.push((number, "cuda-minmax".to_owned(), ours));
        let answer = bench.check(&case.job)?;
        for (name, library) in &libraries {
            times.extend(
                time_native(bench, (name, library), case, &calls, answer)?
                    .map(|time| (number, name.to_string(), time)),
            );
        }
    }
    if !pythons.is_empty() {
        bench.release()?;
        match time_pytorch(cases, &pythons) {
            Ok(more) => times.extend(more),
            Err(error) => eprintln!("Not run: PyTorch: {error:#}"),
        }
    }
    times.sort_by_key(|&(number, ..)| number);

    if cases.len() <= 20 {
        println!("{:<51} {:>13} {:>13}", "", "after kernel", "back to back");
        for (number, peer, spreads) in &times {
            let (case, [first, second]) = (cases[*number].to_string(), spreads.map(|it| it.median));
            println!("{case:<36} {peer:<14} {first:>10.2} µs {second:>10.2} µs");
        }
    }
    for (column, suite) in ["kernels-after-kernel", "kernels"].into_iter().enumerate() {
        let (mut medians, mut ranges) = (Vec::new(), Vec::new());
        for (number, peer, spreads) in &times {
            let &Case { ref op, rows, cols, job } = &cases[*number];
            let Spread { median, min, max } = spreads[column];
            let [microseconds, min, max] = [median, min, max].map(hundredths);
            let (r#type, input_bytes) = (job.ty, job.input_bytes());
            medians.push(Median { op, r#type, rows, cols, input_bytes, peer, microseconds });
            ranges.push(Range { op, r#type, rows, cols, peer, min, max });
        }
        write(&out.join(format!("{suite}.csv")), &medians)?;
        write(&out.join(format!("{suite}-spread.csv")), &ranges)?;
    }
    Ok(())
}

/// Loads `lib{name}_peer.so`, which `script` builds.
pub fn load_library(name: &str, script: &str) -> Result<Library> {
    let directory =
        artifacts::bundle().unwrap_or_else(|| artifacts::workspace().join("target/peers"));
    let path = directory.join(format!("lib{name}_peer.so"));
    // SAFETY: it is this project's own library, and has no initialiser with requirements.
    unsafe { Library::new(&path) }
        .with_context(|| format!("scripts/{script} makes {}", path.display()))
}

/// `None` if the peer has no such operation.
fn time_native(
    bench: &Bench,
    (peer, library): (&str, &Library),
    case: &Case,
    calls: &[Call],
    answer: Value,
) -> Result<Option<Times>> {
    type Create = unsafe extern "C" fn(
        *const c_char,
        *const c_char,
        *const c_char,
        i64,
        i64,
        CUstream,
    ) -> *mut c_void;
    let [name, op, ty] =
        [CString::new(peer)?, CString::new(&*case.op)?, CString::new(case.job.ty)?];
    // SAFETY: the signatures are those of `peer.h`, and the calls' buffers hold the case's matrix.
    unsafe {
        let create = library.get::<Create>("peer_create")?;
        let enqueue =
            library.get::<unsafe extern "C" fn(*mut c_void, u64, u64) -> c_int>("peer_enqueue")?;
        let first_index = library
            .get::<unsafe extern "C" fn(*mut c_void, *mut i64) -> c_int>("peer_first_index")?;
        let destroy = library.get::<unsafe extern "C" fn(*mut c_void)>("peer_destroy")?;

        let prepared = create(
            name.as_ptr(),
            op.as_ptr(),
            ty.as_ptr(),
            case.rows as i64,
            case.cols as i64,
            bench.gpu.stream.cu_stream(),
        );
        if prepared.is_null() {
            return Ok(None);
        }
        let time = time_after_each(|predecessor| {
            bench.timer.time(predecessor, calls, |Call { input, output }| {
                match enqueue(prepared, input, output) {
                    0 => Ok(()),
                    code => anyhow::bail!("{peer} failed on {case} with code {code}"),
                }
            })
        });
        let mut index = 0;
        let agrees =
            first_index(prepared, &mut index) != 0 || answer == Value::Integer(index.into());
        destroy(prepared);
        let time = time?;
        ensure!(agrees, "{peer} finds index {index} for {case}, and we find {answer:?}");
        Ok(Some(time))
    }
}

fn time_pytorch(cases: &[Case], peers: &[&String]) -> Result<Vec<(usize, String, Times)>> {
    type Row = (String, String, usize, usize, String, [[f64; 3]; 2]);
    let lines = cases.iter().filter(|case| !case.op.starts_with("ia")).map(Case::to_string);
    let rows = run_peers::<Row>("torch_peers.py", peers, lines)?.into_iter().map(
        |(op, ty, rows, cols, peer, times)| {
            let number = cases.iter().position(|case| {
                (&case.op, case.job.ty, case.rows, case.cols) == (&op, &ty, rows, cols)
            });
            let times = times.map(|[median, min, max]| Spread { median, min, max });
            Ok((number.context("a case that was not asked for")?, peer, times))
        },
    );
    rows.collect()
}
