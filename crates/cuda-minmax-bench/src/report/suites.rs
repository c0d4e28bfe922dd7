//! The parts that one suite's rows make.

use anyhow::{Context, Result};

use super::figures::{Figure, distinct, label};
use super::plot::Plot;
use super::table::{Measured, OURS, Table, cell};
use super::{Parts, Run};
use crate::code::Code;
use crate::machine::Fact;
use crate::results::Row;

pub fn add(parts: &mut Parts, run: &Run, code: &[Code]) -> Result<()> {
    let facts = run.read::<Fact>("machine")?.into_iter().map(|fact| vec![fact.name, fact.value]);
    parts.table("machine", Table::new(["Run", ""], facts));
    parts.table("instructions", instructions(code));
    for suite in ["real", "clamps", "collectives", "atomics", "forms", "random", "cpu"] {
        parts.table(suite, Table::speed_ups(&run.rows(suite)?));
    }
    parts.table("front_ends", Table::speed_ups(&run.rows("front-ends")?));
    parts.table("limits", Table::list(&run.rows("limits")?));
    parts.table("overheads", Table::pivot_settings(&run.rows("overheads")?));
    parts.table("patterns", Table::times(&run.rows("patterns")?));
    let mut clamps = run.rows("clamps")?;
    clamps.retain(|row| row.setting == "full_chip");
    parts.table("clamps_full_chip", Table::speed_ups(&clamps));
    let collectives = ["cub", "cub_raking", "groups"];
    parts.table("collectives_by_type", by_type(&run.rows("collectives")?, &collectives));
    parts.table("atomics_by_type", by_type(&run.rows("atomics")?, &["atomic_ref"]));
    parts.table("cpu_by_type", by_type(&run.rows("cpu")?, &["method"]));
    parts.table("random_summary", summary(&run.rows("random")?, "plain"));
    intensity(parts, &run.rows("intensity")?)
}

/// Each probe of ordinary Rust beside ours.
pub fn instructions(code: &[Code]) -> Table {
    let row = |ordinary: &Code| {
        let name = ordinary.kernel.strip_prefix("ordinary_")?;
        let ours = code.iter().find(|code| code.kernel == name)?;
        let (function, ty) = name.split_once("__")?;
        let counts = [ordinary.instructions, ordinary.branches, ours.instructions, ours.branches];
        Some(
            [function.into(), ty.into()].into_iter().chain(counts.map(|n| n.to_string())).collect(),
        )
    };
    let head = ["Function", "Type", "Ordinary Rust", "Branches", "cuda-minmax", "Branches"];
    Table::new(head, code.iter().filter_map(row))
}

/// Speed-ups over the fastest of `peers`, with a column for each type.
fn by_type(rows: &[Row], peers: &[&str]) -> Table {
    let mut cases = Measured::all(rows);
    cases.retain(|case| case.speed_up(peers).is_some());
    let types = distinct(cases.iter().map(|case| case.key[1]));
    let row = |[job, setting]: [&str; 2]| {
        let of_type = |ty: &&str| {
            let case = cases.iter().find(|case| case.key == [job, ty, setting]);
            cell(case.and_then(|case| case.speed_up(peers)), Figure::speed_up)
        };
        [label(job), label(setting)].into_iter().chain(types.iter().map(of_type)).collect()
    };
    let keys = distinct(cases.iter().map(|case| [case.key[0], case.key[2]]));
    Table::new(["Job", "Setting"].iter().chain(&types), keys.into_iter().map(row))
}

/// The titles of [`tally`].
pub const TALLY: [&str; 3] = ["Speed-up", "Worst", "Wins, ties, losses"];

/// What some speed-ups come to.
pub fn tally(speed_ups: &[Figure]) -> [String; 3] {
    let count = |verdict| speed_ups.iter().filter(|figure| figure.wins() == verdict).count();
    [
        Figure::geometric_mean(speed_ups).speed_up(),
        cell(Figure::least(speed_ups.iter().copied()), |worst| worst.with_unit("×")),
        format!("{}, {}, {}", count(Some(true)), count(None), count(Some(false))),
    ]
}

fn summary(rows: &[Row], other: &str) -> Table {
    let cases = Measured::all(rows);
    let row = |job| {
        let of_job = cases.iter().filter(|case| case.key[0] == job);
        let speed_ups: Vec<_> = of_job.filter_map(|case| case.speed_up(&[other])).collect();
        (!speed_ups.is_empty()).then(|| [label(job)].into_iter().chain(tally(&speed_ups)).collect())
    };
    let jobs = distinct(cases.iter().map(|case| case.key[0]));
    Table::new(["Job"].iter().chain(&TALLY), jobs.into_iter().filter_map(row))
}

fn intensity(parts: &mut Parts, rows: &[Row]) -> Result<()> {
    for ty in distinct(rows.iter().map(|row| &row.ty)) {
        let line = |form| {
            let points = rows.iter().filter(|row| row.ty == *ty && row.form == form).map(|row| {
                Ok((
                    row.setting.parse().context("a count of clamps")?,
                    row.nanoseconds().scaled(1e-3),
                ))
            });
            Ok((label(form), points.collect::<Result<_>>()?))
        };
        let plot = Plot {
            title: &format!("One pass over memory, {ty}"),
            x: "clamps of each 4-byte word",
            y: "µs",
            lines: [OURS, "method"].into_iter().map(line).collect::<Result<_>>()?,
        };
        parts.plots.insert(format!("intensity-{ty}"), plot.logarithmic()?);
    }
    parts.table("intensity", Table::speed_ups(rows));
    Ok(())
}
