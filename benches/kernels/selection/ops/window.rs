//! Extremes of a centred sliding window.

use anyhow::Result;
use cuda_minmax_host::{DType, Queue, Reduction, Window};
use cuda_minmax_testkit::oracle::list_offsets;
use fastrand::Rng;

use super::random::{choose, sample_length};
use crate::sampling::sample_size;
use crate::selection::case::{Arguments, Case, Operation, OutputSet, join_numbers};
use crate::selection::native::Problem;
use crate::selection::samples::{Sample, choose_indices, compute_samples};
use crate::selection::values::Values;

/// The image and the window.
const STANDARD_SHAPES: [[[usize; 2]; 2]; 5] = [
    [[4096, 8192], [3, 3]],
    [[4096, 8192], [15, 15]],
    [[4096, 8192], [101, 101]],
    [[4096, 8192], [1, 31]],
    [[1, 1 << 25], [1, 1001]],
];
const MAX_RANDOM_WINDOW: usize = 4096;

pub struct Filter {
    shape: Vec<usize>,
    /// For each axis. An axis whose window is 1 is not reduced.
    window: Vec<usize>,
}

pub fn list_standard_cases() -> Vec<Case> {
    let list_types = |[shape, window]: [[usize; 2]; 2]| {
        [DType::F32, DType::Bf16, DType::U8].map(|dtype| {
            Case::new(dtype, OutputSet::MAX, Filter { shape: shape.into(), window: window.into() })
        })
    };
    STANDARD_SHAPES.into_iter().flat_map(list_types).collect()
}

pub fn sample_operation(rng: &mut Rng, element_count: usize) -> Filter {
    let sample_image = |rng: &mut Rng, pixel_count: usize| {
        let width = sample_length(rng, pixel_count.isqrt() / 4, pixel_count.isqrt() * 4);
        [pixel_count / width, width]
    };
    let (shape, is_reduced): (Vec<usize>, &[bool]) = match rng.u32(..8) {
        0 => (vec![1, element_count], &[false, true]),
        kind @ 1..=3 => {
            let width = sample_length(rng, 2, element_count / 2);
            let is_reduced: &[bool] = if kind == 1 { &[true, false] } else { &[false, true] };
            (vec![element_count / width, width], is_reduced)
        }
        4 | 5 => (sample_image(rng, element_count).into(), &[true, true]),
        6 => {
            let image_count = sample_size(rng, 2, element_count / 256);
            let [height, width] = sample_image(rng, element_count / image_count);
            (vec![image_count, height, width], &[false, true, true])
        }
        _ => {
            let channel_count = choose(rng, &[3, 4, 64]);
            let [height, width] = sample_image(rng, element_count / channel_count);
            (vec![height, width, channel_count], &[true, true, false])
        }
    };
    let sample_window = |(&size, &is_reduced): (&usize, &bool)| {
        // Most windows in use are small.
        let max = choose(rng, &[16, MAX_RANDOM_WINDOW]).min(size).max(2);
        if is_reduced { sample_size(rng, 2, max) } else { 1 }
    };
    Filter { window: shape.iter().zip(is_reduced).map(sample_window).collect(), shape }
}

impl Filter {
    fn list_strides(&self) -> Vec<usize> {
        (1..=self.shape.len()).map(|axis| self.shape[axis..].iter().product()).collect()
    }
}

impl Operation for Filter {
    fn get_shape(&self) -> Vec<usize> {
        self.shape.clone()
    }

    fn format_setting(&self) -> String {
        join_numbers(&self.window)
    }

    fn count_results(&self) -> usize {
        self.count_elements()
    }

    fn enqueue(&self, queue: &mut Queue, arguments: Arguments) -> Result<()> {
        let axes = Vec::from_iter((0..self.shape.len()).filter(|&axis| self.window[axis] > 1));
        let windows = Vec::from_iter(axes.iter().map(|&axis| Window::centered(self.window[axis])));
        let reduction = Reduction::view(&self.shape, &self.list_strides(), &axes);
        Ok(queue.reduce_window(arguments.input, reduction, &windows, arguments.outputs)?)
    }

    fn compute_samples(&self, values: &Values, _: &[u32]) -> Vec<Sample> {
        let strides = self.list_strides();
        compute_samples(choose_indices(self.count_results()), |result| {
            let (mut start, mut axes) = (0, Vec::new());
            for ((&size, &stride), &window) in self.shape.iter().zip(&strides).zip(&self.window) {
                let position = result / stride % size;
                let first = position.saturating_sub(window / 2);
                start += first * stride;
                axes.push(((position + window.div_ceil(2)).min(size) - first, stride));
            }
            let ((count, stride), offsets) = (axes[0], list_offsets(axes[1..].to_vec()));
            let run_starts = (0..count).map(|step| start + step * stride);
            values.find_extremes(
                run_starts.flat_map(|run| offsets.iter().map(move |it| (run + it, 0))),
            )
        })
    }

    fn create_native_problem(&self, _: OutputSet, _: &[u32]) -> Option<Problem> {
        let (&shape, &window) = (self.shape.as_array()?, self.window.as_array()?);
        Some(Problem { window, ..Problem::new(c"window", shape) })
    }

    fn format_python_call(&self, _: OutputSet) -> Option<(&'static str, String)> {
        Some(("window", self.format_setting()))
    }
}
