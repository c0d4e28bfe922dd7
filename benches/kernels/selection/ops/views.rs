//! Reductions over tensor views.

use anyhow::Result;
use cuda_minmax_host::{DType, Queue, Reduction};
use cuda_minmax_testkit::oracle::list_offsets;

use super::STANDARD_DTYPES;
use crate::inputs;
use crate::rotation::Rotation;
use crate::selection::case::{Arguments, Case, Operation, OutputSet, join_numbers};
use crate::selection::samples::{Sample, choose_indices, compute_samples};
use crate::selection::values::Values;

/// A view of a dense array.
#[derive(Clone, Copy)]
struct ViewCase {
    setting: &'static str,
    dense_shape: &'static [usize],
    shape: &'static [usize],
    strides: &'static [usize],
    offset: usize,
    axes: &'static [usize],
    is_argmax: bool,
}

const fn make_dense_case(
    setting: &'static str,
    shape: &'static [usize],
    strides: &'static [usize],
    axes: &'static [usize],
) -> ViewCase {
    ViewCase { setting, dense_shape: shape, shape, strides, offset: 0, axes, is_argmax: false }
}

const CASES: [ViewCase; 6] = [
    make_dense_case("axes 0+2+3", &[64, 256, 56, 56], &[802_816, 3136, 56, 1], &[0, 2, 3]),
    make_dense_case("axes 1+2", &[64, 56, 56, 256], &[802_816, 14_336, 256, 1], &[1, 2]),
    make_dense_case("axes 1+3", &[64, 128, 64, 128], &[1 << 20, 8192, 128, 1], &[1, 3]),
    ViewCase {
        is_argmax: true,
        ..make_dense_case("transposed argmax", &[8192, 8192], &[1, 8192], &[0, 1])
    },
    ViewCase {
        dense_shape: &[32, 16, 128_256],
        offset: 15 * 128_256,
        is_argmax: true,
        ..make_dense_case("last position argmax", &[32, 128_256], &[16 * 128_256, 1], &[1])
    },
    ViewCase {
        dense_shape: &[8192, 8192],
        ..make_dense_case("every other column", &[8192, 4096], &[8192, 2], &[0])
    },
];

pub fn list_standard_cases() -> Vec<Case> {
    let create_case = |dtype, view: ViewCase| {
        let indices = OutputSet { has_values: false, ..OutputSet::with_indices(DType::I64) };
        Case::new(dtype, if view.is_argmax { indices } else { OutputSet::MAX }, view)
    };
    STANDARD_DTYPES
        .into_iter()
        .flat_map(|dtype| CASES.map(|view| create_case(dtype, view)))
        .collect()
}

impl ViewCase {
    /// The size and stride of each reduced axis, or of each other axis.
    fn list_axes(&self, is_reduced: bool) -> Vec<(usize, usize)> {
        let axes = (0..self.shape.len()).filter(|axis| self.axes.contains(axis) == is_reduced);
        axes.map(|axis| (self.shape[axis], self.strides[axis])).collect()
    }
}

impl Operation for ViewCase {
    fn get_shape(&self) -> Vec<usize> {
        self.dense_shape.into()
    }

    fn format_setting(&self) -> String {
        self.setting.into()
    }

    fn count_results(&self) -> usize {
        self.list_axes(false).iter().map(|&(size, _)| size).product()
    }

    /// A step along the last axis skips no sector. The few results are not counted.
    fn count_moved_bytes(&self, dtype: DType, _: OutputSet) -> usize {
        self.shape.iter().product::<usize>()
            * self.strides.iter().min().unwrap_or(&1)
            * dtype.size()
    }

    fn get_rotation(&self) -> Rotation {
        inputs::ROTATION
    }

    fn enqueue(&self, queue: &mut Queue, arguments: Arguments) -> Result<()> {
        let reduction = Reduction::view(self.shape, self.strides, self.axes).offset(self.offset);
        Ok(queue.reduce(arguments.input, reduction, arguments.outputs)?)
    }

    fn compute_samples(&self, values: &Values, _: &[u32]) -> Vec<Sample> {
        let (starts, reduced_axes) = (list_offsets(self.list_axes(false)), self.list_axes(true));
        // The first axis is kept out of the list, which could otherwise have 2^26 items.
        let ((size, stride), offsets) = (reduced_axes[0], list_offsets(reduced_axes[1..].to_vec()));
        compute_samples(choose_indices(starts.len()), |result| {
            let run_starts = (0..size).map(|step| self.offset + starts[result] + step * stride);
            let members = run_starts.flat_map(|start| offsets.iter().map(move |it| start + it));
            values.find_extremes(members.zip(0..))
        })
    }

    fn format_python_call(&self, _: OutputSet) -> Option<(&'static str, String)> {
        let [shape, strides, axes] = [self.shape, self.strides, self.axes].map(join_numbers);
        let function = if self.is_argmax { "argmax" } else { "amax" };
        Some((function, format!("{},{shape},{strides},{axes}", self.offset)))
    }
}
