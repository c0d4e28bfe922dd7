//! Tables of text, and those that any suite's rows can fill.

use serde::Serialize;

use super::figures::{Figure, distinct, label};
use crate::results::Row;

/// Fills a cell that has no figure.
pub const NONE: &str = "–";

/// Rows of plain text under a heading.
#[derive(Debug, Serialize)]
pub struct Table {
    head: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn new(
        head: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let head = head.into_iter().map(|title| title.to_string()).collect();
        Self { head, rows: rows.into_iter().collect() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A row for each measurement.
    pub(super) fn list(rows: &[Row]) -> Self {
        let row = |row: &Row| {
            vec![label(&row.job), label(&row.setting), label(&row.form), Figure::of(row).time()]
        };
        Self::new(["Job", "Setting", "Form", "Time"], rows.iter().map(row))
    }

    /// A row for each job and form, with its time in every setting. A setting that the first job lacks
    /// goes into the row's name, and its time into the first column.
    pub(super) fn pivot_settings(rows: &[Row]) -> Self {
        let first_job = rows.iter().filter(|row| row.job == rows[0].job);
        let settings = distinct(first_job.map(|row| &*row.setting));
        let make_row = |[job, form]: [&str; 2]| {
            let times =
                Vec::from_iter(rows.iter().filter(|row| row.job == job && row.form == form));
            let (mut name, has_own_setting) = (label(job), !settings.contains(&&*times[0].setting));
            if has_own_setting {
                name = format!("{name}, {}", label(&times[0].setting));
            }
            let in_column = |(column, setting): (usize, &&str)| {
                let row = times
                    .iter()
                    .find(|row| row.setting == *setting || has_own_setting && column == 0);
                cell(row.map(|row| Figure::of(row)), Figure::time)
            };
            [name, label(form)]
                .into_iter()
                .chain(settings.iter().enumerate().map(in_column))
                .collect()
        };
        let head = ["Job", "Form"]
            .map(String::from)
            .into_iter()
            .chain(settings.iter().map(|it| label(it)));
        Self::new(
            head,
            distinct(rows.iter().map(|row| [&*row.job, &row.form])).into_iter().map(make_row),
        )
    }

    /// A row for each case, with every form's time.
    pub(super) fn times(rows: &[Row]) -> Self {
        let forms = distinct(rows.iter().map(|row| &*row.form));
        let cells = |case: &Measured| {
            forms.iter().map(|form| cell(case.time(form), Figure::time)).collect()
        };
        Self::of_cases(rows, forms.iter().map(|form| label(form)), cells)
    }

    /// A row for each case, with our time and each other form's over it.
    pub(super) fn speed_ups(rows: &[Row]) -> Self {
        let forms = distinct([OURS].into_iter().chain(rows.iter().map(|row| &*row.form)));
        let cells = |case: &Measured| {
            let others =
                forms[1..].iter().map(|form| cell(case.speed_up(&[form]), Figure::speed_up));
            [cell(case.time(OURS), Figure::time)].into_iter().chain(others).collect()
        };
        let others = forms[1..].iter().map(|form| format!("over {}", label(form)));
        Self::of_cases(rows, [label(OURS)].into_iter().chain(others), cells)
    }

    /// Those of job, type and setting that vary name the rows.
    fn of_cases(
        rows: &[Row],
        titles: impl Iterator<Item = String>,
        cells: impl Fn(&Measured) -> Vec<String>,
    ) -> Self {
        let cases = Measured::all(rows);
        let varies = |&key: &usize| cases.iter().any(|case| case.key[key] != cases[0].key[key]);
        let keys: Vec<_> = (0..3).filter(|key| cases.len() == 1 || varies(key)).collect();
        let head = keys.iter().map(|&key| ["Job", "Type", "Setting"][key].into()).chain(titles);
        let row = |case: &Measured| {
            keys.iter().map(|&key| label(case.key[key])).chain(cells(case)).collect()
        };
        Self::new(head, cases.iter().map(row))
    }
}

/// For a terminal.
impl std::fmt::Display for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = || [&self.head].into_iter().chain(&self.rows);
        for line in lines() {
            for (column, text) in line.iter().enumerate() {
                let width = lines().map(|line| line[column].chars().count()).max().unwrap_or(0);
                write!(formatter, "{text:>0$}", width + 2)?;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}

pub fn cell(figure: Option<Figure>, word: impl Fn(Figure) -> String) -> String {
    figure.map_or(NONE.into(), word)
}

/// Our form's name in the rows.
pub const OURS: &str = "cuda_minmax";

/// All forms of one job, type and setting.
pub struct Measured<'a> {
    pub key: [&'a str; 3],
    forms: Vec<&'a Row>,
}

impl<'a> Measured<'a> {
    pub fn all(rows: &'a [Row]) -> Vec<Self> {
        let key_of = |row: &'a Row| [&*row.job, &row.ty, &row.setting];
        let case =
            |key| Self { key, forms: rows.iter().filter(|row| key_of(row) == key).collect() };
        distinct(rows.iter().map(key_of)).into_iter().map(case).collect()
    }

    pub fn time(&self, form: &str) -> Option<Figure> {
        self.forms.iter().find(|row| row.form == form).map(|row| Figure::of(row))
    }

    /// The time of the fastest of `forms`, over ours.
    pub fn speed_up(&self, forms: &[&str]) -> Option<Figure> {
        Some(Figure::least(forms.iter().filter_map(|form| self.time(form)))?.over(self.time(OURS)?))
    }
}
