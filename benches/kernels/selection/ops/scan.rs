//! Running extremes along an axis.

use anyhow::Result;
use cuda_minmax_host::{Queue, Reduction, Scan};
use fastrand::Rng;

use super::STANDARD_DTYPES;
use super::random::{sample_length, sample_width};
use crate::selection::case::{Arguments, Case, Operation, OutputSet};
use crate::selection::native::Problem;
use crate::selection::samples::{Sample, choose_indices, compute_samples};
use crate::selection::values::Values;

const STANDARD_SHAPES: [[usize; 2]; 5] =
    [[1, 1 << 16], [1, 1 << 26], [32, 128_256], [4096, 4096], [1 << 20, 32]];

pub struct AxisScan {
    shape: Vec<usize>,
    axis: usize,
    is_backward: bool,
    prefers_highest_index: bool,
}

pub fn list_standard_cases(axis: usize, outputs: OutputSet) -> Vec<Case> {
    let list_types = |shape: [usize; 2]| {
        STANDARD_DTYPES.map(|dtype| {
            let scan = AxisScan {
                shape: shape.into(),
                axis,
                is_backward: false,
                prefers_highest_index: false,
            };
            Case::new(dtype, outputs, scan)
        })
    };
    STANDARD_SHAPES.into_iter().filter(|shape| shape[axis] > 1).flat_map(list_types).collect()
}

/// Along the middle one of three axes.
pub fn sample_operation(rng: &mut Rng, element_count: usize) -> AxisScan {
    let inner = sample_width(rng, element_count / 2);
    let max_length = element_count / inner;
    let length = if rng.u32(..5) == 0 { max_length } else { sample_length(rng, 2, max_length) };
    AxisScan {
        shape: vec![max_length / length, length, inner],
        axis: 1,
        is_backward: rng.u32(..5) == 0,
        prefers_highest_index: rng.u32(..4) == 0,
    }
}

impl AxisScan {
    fn get_inner_size(&self) -> usize {
        self.shape[self.axis + 1..].iter().product()
    }
}

impl Operation for AxisScan {
    fn get_shape(&self) -> Vec<usize> {
        self.shape.clone()
    }

    /// The name of a standard case's operation already gives the axis.
    fn format_setting(&self) -> String {
        let words = [
            (self.shape.len() > 2).then(|| format!("axis={}", self.axis)),
            self.is_backward.then(|| "backward".into()),
            self.prefers_highest_index.then(|| "last".into()),
        ];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }

    fn count_results(&self) -> usize {
        self.count_elements()
    }

    fn enqueue(&self, queue: &mut Queue, arguments: Arguments) -> Result<()> {
        let scan = if self.is_backward { Scan::backward() } else { Scan::forward() };
        let scan = if self.prefers_highest_index { scan.last_among_equals() } else { scan };
        let reduction = Reduction::axis(&self.shape, self.axis);
        Ok(queue.scan(arguments.input, reduction, scan, arguments.outputs)?)
    }

    fn compute_samples(&self, values: &Values, _: &[u32]) -> Vec<Sample> {
        let (length, inner) = (self.shape[self.axis], self.get_inner_size());
        compute_samples(choose_indices(self.count_results()), |result| {
            let position = result / inner % length;
            let start = result - position * inner;
            let positions = if self.is_backward { position..length } else { 0..position + 1 };
            let members = positions.map(|position| (start + position * inner, position));
            if self.prefers_highest_index {
                values.find_extremes(members.rev())
            } else {
                values.find_extremes(members)
            }
        })
    }

    fn create_native_problem(&self, outputs: OutputSet, _: &[u32]) -> Option<Problem> {
        let length = self.shape[self.axis];
        (outputs == OutputSet::MAX && self.get_inner_size() == 1 && !self.is_backward)
            .then(|| Problem::new(c"scan", [self.count_elements() / length, length]))
    }

    /// `torch.cummax` always gives indices.
    fn format_python_call(&self, outputs: OutputSet) -> Option<(&'static str, String)> {
        outputs.index_dtype.map(|_| ("scan", self.axis.to_string()))
    }
}
