//! The divergence sweep in cycles, beside each form's SASS and counters.

use anyhow::{Context, Result};

use super::figures::{Figure, label};
use super::plot::Plot;
use super::table::{NONE, Table, cell};
use super::{Parts, Run};
use crate::code::Code;
use crate::counters::Counters;
use crate::divergence::{CLOCK_CYCLES, FORMS, JOBS, LANES, TYPES};

const SCALES: [&str; 2] = ["one_warp", "full_chip"];

pub fn add(parts: &mut Parts, run: &Run, code: &[Code]) -> Result<()> {
    let (rows, counters) = (run.rows("divergence")?, run.read::<Counters>("counters")?);
    let Some(clock) = rows.iter().find(|row| row.job == "clock") else { return Ok(()) };
    let gigahertz = f64::from(CLOCK_CYCLES) / clock.median_ns;
    let find = |job: &str, ty: &str, form: &str, scale: &str, lanes: u32| {
        let key = [job, ty, form, &format!("{scale}/{lanes}")];
        rows.iter().find(|row| [&row.job, &row.ty, &row.form, &row.setting] == key)
    };
    for job in JOBS {
        let mut table = Vec::new();
        for ty in TYPES {
            for scale in SCALES {
                let line = |form| {
                    let point = |lanes| {
                        let row = find(job, ty, form, scale, lanes)?;
                        Some((f64::from(lanes), row.nanoseconds().scaled(gigahertz)))
                    };
                    Some((label(form), LANES.into_iter().map(point).collect::<Option<_>>()?))
                };
                let lines = FORMS.into_iter().map(line).collect::<Option<_>>();
                let plot = Plot {
                    title: &format!("{} of {ty}, {}", label(job), label(scale)),
                    x: "lanes on the other path",
                    y: "cycles for each operation",
                    lines: lines.context("the divergence sweep is incomplete")?,
                };
                parts.plots.insert(format!("{job}-{ty}-{scale}"), plot.linear()?);
            }
            for form in FORMS {
                let kernel = format!("{job}__{form}__{ty}");
                let cycles = |scale| {
                    let figure = find(job, ty, form, scale, 16).map(Figure::of);
                    cell(figure, |figure| figure.scaled(gigahertz).with_unit(""))
                };
                let code = code.iter().find(|code| code.kernel == kernel);
                let counted = counters.iter().find(|counters| counters.kernel == kernel);
                table.push(vec![
                    ty.into(),
                    label(form),
                    cycles(SCALES[0]),
                    cycles(SCALES[1]),
                    code.map_or(NONE.into(), |code| code.instructions.to_string()),
                    code.map_or(NONE.into(), |code| code.branches.to_string()),
                    counted.map_or("not run".into(), |it| it.divergent_branches.to_string()),
                    counted.map_or("not run".into(), |it| format!("{:.1}", it.active_lanes)),
                ]);
            }
        }
        let head = ["Type", "Form", "One warp", "Full chip", "SASS", "Branches", "Splits", "Lanes"];
        parts.table(job, Table::new(head, table));
    }
    Ok(())
}
