//! The host library beside CUB, cuBLAS and PyTorch.

use anyhow::Result;
use serde::Deserialize;

use super::figures::{Figure, distinct, label};
use super::plot::Plot;
use super::suites::{TALLY, tally};
use super::table::{Table, cell};
use super::{Parts, Run};
use crate::results::{Row, Spread};

const OURS: &str = "cuda-minmax";
const PEERS: [&str; 4] = ["cub", "cublas", "torch", "torch.compile"];
const FAMILIES: [&[&str]; 8] = [
    &["clamp"],
    &["max", "minmax"],
    &["argmax"],
    &["iamax", "iaminmax"],
    &["rowmax"],
    &["rowargmax"],
    &["colminmax"],
    &["colargmax"],
];

/// A line of `kernels.csv` or `kernels-after-kernel.csv`, or with `min` and `max` one of its `-spread.csv`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Timing {
    op: String,
    #[serde(rename = "type")]
    ty: String,
    rows: u64,
    cols: u64,
    input_bytes: u64,
    peer: String,
    microseconds: f64,
    min: f64,
    max: f64,
}

impl Timing {
    fn case(&self) -> (&str, &str, u64, u64) {
        (&self.op, &self.ty, self.rows, self.cols)
    }

    fn time(&self) -> Figure {
        Figure::new(self.microseconds, self.min, self.max).scaled(1e3)
    }
}

struct Timings {
    all: Vec<Timing>,
    limits: Vec<Row>,
}

impl Timings {
    fn read(run: &Run, suite: &str) -> Result<Self> {
        let mut all: Vec<Timing> = run.read(suite)?;
        let spreads: Vec<Timing> = run.read(&format!("{suite}-spread"))?;
        for timing in &mut all {
            let own =
                spreads.iter().find(|it| it.case() == timing.case() && it.peer == timing.peer);
            let Some(own) = own else { anyhow::bail!("{:?} has no spread", timing.case()) };
            (timing.min, timing.max) = (own.min, own.max);
        }
        Ok(Self { all, limits: run.rows("limits")? })
    }

    fn of<'a>(&'a self, peer: &'a str, ops: &'a [&str]) -> impl Iterator<Item = &'a Timing> {
        self.all.iter().filter(move |timing| timing.peer == peer && ops.contains(&&*timing.op))
    }

    /// The time of the fastest peer that `counts`, over ours.
    fn speed_up(&self, ours: &Timing, counts: impl Fn(&str) -> bool) -> Option<Figure> {
        let peers = self.all.iter().filter(|it| it.peer != OURS && it.case() == ours.case());
        Some(
            Figure::least(peers.filter(|it| counts(&it.peer)).map(Timing::time))?.over(ours.time()),
        )
    }

    /// Its bandwidth in percent of that of the largest plain read, or for a clamp the largest copy.
    fn share(&self, timing: &Timing) -> Option<Spread> {
        let job = if timing.op == "clamp" { "copy" } else { "read" };
        let sized = |row: &Row| Some((row.setting.parse::<u64>().ok()?, row.median_ns));
        let limits = self.limits.iter().filter(|row| row.job == job).filter_map(sized);
        let (bytes, nanoseconds) = limits.max_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)))?;
        let at_limit = 1e-3 * nanoseconds * timing.input_bytes as f64 / bytes as f64;
        let [median, min, max] =
            [timing.microseconds, timing.max, timing.min].map(|time| 100.0 * at_limit / time);
        Some(Spread { median, min, max })
    }

    fn share_figure(&self, timing: &Timing) -> Option<Figure> {
        self.share(timing).map(|share| Figure::new(share.median, share.min, share.max))
    }

    /// Over each case's fastest peer.
    fn list_speed_ups(&self, ops: &[&str]) -> Vec<Figure> {
        self.of(OURS, ops).filter_map(|ours| self.speed_up(ours, |_| true)).collect()
    }

    /// Those of all reductions over one peer.
    fn list_speed_ups_over(&self, peer: &str) -> Vec<Figure> {
        let reductions = self.all.iter().filter(|it| it.peer == OURS && it.op != "clamp");
        reductions.filter_map(|ours| self.speed_up(ours, |it| it == peer)).collect()
    }

    fn family(&self, ops: &[&str]) -> Option<Vec<String>> {
        let speed_ups = self.list_speed_ups(ops);
        let largest = self.of(OURS, ops).map(|ours| ours.input_bytes).max()?;
        let large = self.of(OURS, ops).filter(|ours| 4 * ours.input_bytes >= largest);
        let shares: Option<Vec<_>> = large.map(|ours| self.share_figure(ours)).collect();
        let share = cell(shares.as_deref().map(Figure::geometric_mean), |it| it.with_unit("%"));
        (!speed_ups.is_empty())
            .then(|| [ops.join(", ")].into_iter().chain(tally(&speed_ups)).chain([share]).collect())
    }

    fn plot(&self, op: &str) -> Result<Option<String>> {
        let line = |peer| {
            let point = |it: &Timing| Some(((it.input_bytes as f64).log2(), self.share(it)?));
            let ops = [op];
            let timings = self.of(peer, &ops).filter(|timing| timing.ty == "f32");
            let mut points: Vec<_> = timings.map(point).collect::<Option<_>>()?;
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            (points.len() > 1).then(|| (label(peer), points))
        };
        let plot = Plot {
            title: &format!("{op} of f32"),
            x: "input bytes, as a power of 2",
            y: "% of the measured limit",
            lines: [OURS].into_iter().chain(PEERS).filter_map(line).collect(),
        };
        (!plot.lines.is_empty()).then(|| plot.linear()).transpose()
    }
}

pub fn add(parts: &mut Parts, run: &Run) -> Result<()> {
    let (after_kernel, back_to_back) =
        (Timings::read(run, "kernels-after-kernel")?, Timings::read(run, "kernels")?);
    parts.is_after_kernel = !after_kernel.all.is_empty();
    // A run that has only back-to-back times shows those in the main columns.
    let (timings, back_to_back) = if parts.is_after_kernel {
        (after_kernel, Some(back_to_back))
    } else {
        (back_to_back, None)
    };
    let second_title = back_to_back.as_ref().map(|_| "Back to back");
    let make_second_cell = |list_speed_ups: &dyn Fn(&Timings) -> Vec<Figure>| {
        let speed_ups = list_speed_ups(back_to_back.as_ref()?);
        Some(cell(
            (!speed_ups.is_empty()).then(|| Figure::geometric_mean(&speed_ups)),
            Figure::speed_up,
        ))
    };
    let ran = distinct(timings.all.iter().map(|timing| &*timing.peer).filter(|peer| *peer != OURS));
    parts.peers_not_run = PEERS.into_iter().filter(|peer| !ran.contains(peer)).map(label).collect();

    let family = |ops: &&[&str]| {
        Some(
            timings
                .family(ops)?
                .into_iter()
                .chain(make_second_cell(&|it| it.list_speed_ups(ops)))
                .collect(),
        )
    };
    let head =
        ["Family"].into_iter().chain(TALLY).chain(["Share of the limit"]).chain(second_title);
    parts.table("families", Table::new(head, FAMILIES.iter().filter_map(family)));
    let families = FAMILIES.iter().map(|ops| (ops.join(", "), timings.list_speed_ups(ops)));
    parts.speed_ups.extend(families.filter(|family| !family.1.is_empty()));

    let against = |peer: &&str| {
        let (speed_ups, second) = (
            timings.list_speed_ups_over(peer),
            make_second_cell(&|it| it.list_speed_ups_over(peer)),
        );
        (!speed_ups.is_empty())
            .then(|| [label(peer)].into_iter().chain(tally(&speed_ups)).chain(second).collect())
    };
    let head = ["Peer"].into_iter().chain(TALLY).chain(second_title);
    parts.table("peers", Table::new(head, ran.iter().filter_map(against)));

    let ours = || timings.all.iter().filter(|timing| timing.peer == OURS);
    let case = |ours: &Timing| {
        let over = |peer: &&str| cell(timings.speed_up(ours, |it| it == *peer), Figure::speed_up);
        let shape = format!("{} × {}", ours.rows, ours.cols);
        let share = cell(timings.share_figure(ours), |share| share.with_unit("%"));
        let own = [ours.op.clone(), ours.ty.clone(), shape, ours.time().time(), share];
        let second = make_second_cell(&|other| {
            let same_case =
                other.all.iter().filter(|it| it.peer == OURS && it.case() == ours.case());
            same_case.filter_map(|it| other.speed_up(it, |_| true)).collect()
        });
        own.into_iter().chain(ran.iter().map(over)).chain(second).collect()
    };
    let head = ["Job", "Type", "Shape", OURS, "Share of the limit"].map(String::from).into_iter();
    let head = head.chain(ran.iter().map(|peer| format!("over {}", label(peer))));
    let head = head.chain(second_title.map(|title| format!("{title}, over the fastest")));
    parts.table("cases", Table::new(head, ours().map(case)));

    for op in ["clamp", "max", "argmax", "iamax"] {
        parts.plots.extend(timings.plot(op)?.map(|svg| (format!("bandwidth-{op}"), svg)));
    }
    Ok(())
}
