//! What is timed.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use cuda_minmax_testkit::value::{ELEMENTS, Type};

/// An operation on a dense matrix, as the peers name it.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub op: String,
    pub rows: usize,
    pub cols: usize,
    pub job: Job,
}

/// A call on `outer × len × inner` elements that start `skip` past an aligned address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub ty: &'static str,
    pub dimensions: [usize; 3],
    pub skip: usize,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Clamp,
    /// `sides` asks for the least and for the greatest.
    Reduce {
        sides: [bool; 2],
        indices: bool,
        by_magnitude: bool,
    },
}

impl Work {
    pub fn named(name: &str) -> Option<Self> {
        if name == "clamp" {
            return Some(Self::Clamp);
        }
        let (kind, side) = name.split_at(name.find('m')?);
        let sides = [("min", [true, false]), ("max", [false, true]), ("minmax", [true; 2])];
        let (_, sides) = sides.into_iter().find(|&(name, _)| name == side)?;
        ["", "arg", "ia"].contains(&kind).then_some(Self::Reduce {
            sides,
            indices: !kind.is_empty(),
            by_magnitude: kind == "ia",
        })
    }
}

impl Job {
    pub fn element(&self) -> Type {
        Type::named(self.ty)
    }

    pub fn elements(&self) -> usize {
        self.dimensions.iter().product()
    }

    pub fn input_bytes(&self) -> usize {
        self.elements() * self.element().size()
    }

    pub fn output_bytes(&self) -> usize {
        let Work::Reduce { sides, indices, .. } = self.work else { return self.input_bytes() };
        let each = if indices { 8 } else { self.element().size() };
        self.dimensions[0]
            * self.dimensions[2]
            * each
            * sides.into_iter().filter(|&side| side).count()
    }
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let [op, ty, rows, cols] = text.split(',').collect::<Vec<_>>()[..] else {
            bail!("write OP,TYPE,ROWS,COLS")
        };
        let ty = ELEMENTS
            .into_iter()
            .find(|&name| name == ty)
            .with_context(|| format!("the types are {ELEMENTS:?}"))?;
        let (rows, cols): (usize, usize) = (rows.parse()?, cols.parse()?);
        let elements = rows
            .checked_mul(cols)
            .filter(|&count| count <= 1 << 32)
            .context("at most 2^32 elements")?;
        ensure!(elements > 0, "the matrix is empty");
        let (name, dimensions) = match op.split_at_checked(3) {
            Some(("row", name)) => (name, [rows, cols, 1]),
            Some(("col", name)) => (name, [1, rows, cols]),
            _ => (op, [1, elements, 1]),
        };
        let work = Work::named(name).with_context(|| format!("no operation is named {op}"))?;
        Ok(Self { op: op.into(), rows, cols, job: Job { ty, dimensions, skip: 0, work } })
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{},{},{},{}", self.op, self.job.ty, self.rows, self.cols)
    }
}

/// Whole arrays from 4,096 elements to 2^28, and matrices from language models and point clouds.
pub fn standard() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in ["f32", "bf16", "i8", "f64"] {
        let ops = ["clamp", "max", "minmax", "argmax", "iamax", "iaminmax"];
        for log2 in [12, 16, 20, 24, 28] {
            cases.extend(
                ops[..if ty == "f32" { 6 } else { 4 }]
                    .iter()
                    .map(|op| format!("{op},{ty},1,{}", 1 << log2)),
            );
        }
        if matches!(ty, "f32" | "bf16") {
            for shape in
                ["32,128256", "4096,4096", "65536,768", "1048576,32", "16777216,3", "50021,1001"]
            {
                cases.extend(
                    ["rowmax", "rowargmax", "colminmax", "colargmax"]
                        .map(|op| format!("{op},{ty},{shape}")),
                );
            }
        }
    }
    cases.iter().map(|case| case.parse().expect("a valid case")).collect()
}
