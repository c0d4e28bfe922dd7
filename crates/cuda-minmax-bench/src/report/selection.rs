//! The operations in `selection.csv`, beside their peers, the memory's floor and their targets.

use anyhow::Result;

use super::figures::{Figure, distinct, label};
use super::suites::{TALLY, tally};
use super::table::{NONE, Table, cell};
use super::{Parts, Run};
use crate::results::SelectionRow;

const OURS: &str = SelectionRow::OURS;

/// Bounds on the geometric means over all cases of `ops`.
struct Target {
    ops: &'static [&'static str],
    min_speed_up: f64,
    max_ratio_to_floor: f64,
}

const TARGETS: [Target; 7] = [
    Target { ops: &["viewmax"], min_speed_up: 1.6, max_ratio_to_floor: 1.25 },
    Target { ops: &["topk"], min_speed_up: 2.0, max_ratio_to_floor: 2.0 },
    Target { ops: &["segmax", "segargmax"], min_speed_up: 12.0, max_ratio_to_floor: 1.5 },
    Target { ops: &["scattermax"], min_speed_up: 6.0, max_ratio_to_floor: 6.0 },
    Target { ops: &["rowcummax"], min_speed_up: 3.0, max_ratio_to_floor: 1.3 },
    Target { ops: &["rowcumargmax", "colcumargmax"], min_speed_up: 30.0, max_ratio_to_floor: 1.4 },
    Target { ops: &["windowmax"], min_speed_up: 5.0, max_ratio_to_floor: 2.0 },
];

fn find_target(op: &str) -> Option<&'static Target> {
    TARGETS.iter().find(|target| target.ops.contains(&op))
}

/// The file has medians alone.
fn to_figure(value: f64) -> Figure {
    Figure { value, spread: None }
}

struct Case<'a> {
    ours: &'a SelectionRow,
    best_peer: Option<&'a SelectionRow>,
}

impl Case<'_> {
    fn get_speed_up(&self) -> Option<Figure> {
        Some(to_figure(self.best_peer?.microseconds / self.ours.microseconds))
    }

    fn get_ratio_to_floor(&self) -> Figure {
        to_figure(self.ours.microseconds / self.ours.get_floor_microseconds())
    }

    fn format_row(&self) -> Vec<String> {
        let SelectionRow { op, ty, shape, setting, microseconds, .. } = self.ours;
        let peer = self.best_peer.map(|peer| label(&peer.peer)).unwrap_or_default();
        let speed_up = cell(self.get_speed_up(), Figure::speed_up);
        let (time, floor) =
            (to_figure(1e3 * microseconds).time(), self.get_ratio_to_floor().with_unit("×"));
        vec![label(op), ty.clone(), shape.clone(), setting.clone(), time, peer, speed_up, floor]
    }
}

fn list_cases<'a>(rows: &'a [SelectionRow]) -> Vec<Case<'a>> {
    let get_key = |row: &'a SelectionRow| [&row.op, &row.ty, &row.shape, &row.setting];
    let create_case = |ours| {
        let peers = rows.iter().filter(|row| row.peer != OURS && get_key(row) == get_key(ours));
        Case { ours, best_peer: peers.min_by(|a, b| a.microseconds.total_cmp(&b.microseconds)) }
    };
    rows.iter().filter(|row| row.peer == OURS).map(create_case).collect()
}

fn list_ops<'a>(cases: &[Case<'a>]) -> Vec<&'a str> {
    distinct(cases.iter().map(|case| case.ours.op.as_str()))
}

fn list_figures<'a>(
    cases: &[Case<'a>],
    ops: &[&str],
    get_figure: impl Fn(&Case<'a>) -> Option<Figure>,
) -> Vec<Figure> {
    cases.iter().filter(|case| ops.contains(&&*case.ours.op)).filter_map(get_figure).collect()
}

fn format_summary_row(cases: &[Case], ops: &[&str]) -> Vec<String> {
    let speed_ups = list_figures(cases, ops, Case::get_speed_up);
    let ratios = list_figures(cases, ops, |case| Some(case.get_ratio_to_floor()));
    let (speed_up, ratio) = (Figure::geometric_mean(&speed_ups), Figure::geometric_mean(&ratios));
    let format_target = |target: f64, is_missed: bool| {
        format!("{target}×{}", if is_missed { ", missed" } else { "" })
    };
    let has_peers = !speed_ups.is_empty();
    let targets = find_target(ops[0]).map(|target| {
        [
            format_target(target.min_speed_up, has_peers && speed_up.value < target.min_speed_up),
            format_target(target.max_ratio_to_floor, ratio.value > target.max_ratio_to_floor),
        ]
    });
    let mut row = vec![Vec::from_iter(ops.iter().map(|op| label(op))).join(" + ")];
    row.extend(if has_peers { tally(&speed_ups) } else { [NONE; 3].map(String::from) });
    row.push(ratio.with_unit("×"));
    row.extend(targets.unwrap_or([NONE; 2].map(String::from)));
    row
}

/// The geometric means of each operation, and of operations that share a target.
pub fn summarize_selection(rows: &[SelectionRow]) -> Table {
    let (cases, mut summary) = (list_cases(rows), Vec::new());
    let ops = list_ops(&cases);
    for (index, &op) in ops.iter().enumerate() {
        summary.push(format_summary_row(&cases, &[op]));
        if let Some(Target { ops: shared @ [_, _, ..], .. }) = find_target(op)
            && shared.iter().all(|op| ops[..=index].contains(op))
        {
            summary.push(format_summary_row(&cases, shared));
        }
    }
    let floor_and_targets = ["Over the floor", "Target speed-up", "Target over the floor"];
    Table::new(["Operation"].iter().chain(&TALLY).chain(&floor_and_targets), summary)
}

pub fn add(parts: &mut Parts, run: &Run) -> Result<()> {
    let rows: Vec<SelectionRow> = run.read("selection")?;
    let cases = list_cases(&rows);
    for op in list_ops(&cases) {
        let speed_ups = list_figures(&cases, &[op], Case::get_speed_up);
        if !speed_ups.is_empty() {
            parts.speed_ups.push((label(op), speed_ups));
        }
    }
    parts.table("selection", summarize_selection(&rows));
    let head = [
        "Operation",
        "Type",
        "Shape",
        "Setting",
        OURS,
        "Fastest peer",
        "Speed-up",
        "Over the floor",
    ];
    let losses = cases.iter().filter(|it| it.get_speed_up().and_then(Figure::wins) == Some(false));
    parts.table("selection_losses", Table::new(head, losses.map(Case::format_row)));
    parts.table("selection_cases", Table::new(head, cases.iter().map(Case::format_row)));
    Ok(())
}
