//! Random layouts of an array in a buffer.

use cuda_minmax_host::Reduction;
use cuda_minmax_testkit::oracle::list_offsets;
use fastrand::Rng;

use crate::backend::count_view_elements;

/// In `1..=max`, with each order of magnitude equally likely.
pub fn pick_log_uniform(rng: &mut Rng, max: usize) -> usize {
    ((max as f64 + 1.0).powf(rng.f64()) as usize).clamp(1, max)
}

#[derive(Clone, Debug)]
pub struct TestView {
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub offset: usize,
}

impl TestView {
    pub fn dense(shape: &[usize]) -> Self {
        let strides = (1..=shape.len()).map(|next| shape[next..].iter().product()).collect();
        Self { shape: shape.into(), strides, offset: 0 }
    }

    /// A dense array that may be permuted, sliced and stepped. Its elements are disjoint.
    pub fn random(rng: &mut Rng, shape: &[usize]) -> Self {
        let mut order = Vec::from_iter((0..shape.len()).rev());
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        let (mut strides, mut stride) = (vec![0; shape.len()], 1);
        for axis in order {
            strides[axis] = stride * if rng.u32(..10) == 0 { rng.usize(2..6) } else { 1 };
            stride =
                strides[axis] * shape[axis] + if rng.u32(..4) == 0 { rng.usize(..40) } else { 0 };
        }
        Self { shape: shape.into(), strides, offset: if rng.bool() { 0 } else { rng.usize(..20) } }
    }

    /// The same, with some axes broadcast or overlapping.
    pub fn random_input(rng: &mut Rng, shape: &[usize]) -> Self {
        let mut view = Self::random(rng, shape);
        for stride in &mut view.strides {
            *stride = [0, rng.usize(..5)].get(rng.usize(..24)).copied().unwrap_or(*stride);
        }
        view
    }

    pub fn list_offsets(&self, includes_axis: impl Fn(usize) -> bool) -> Vec<usize> {
        let axes = (0..self.shape.len()).filter(|&axis| includes_axis(axis));
        list_offsets(axes.map(|axis| (self.shape[axis], self.strides[axis])))
    }

    pub fn count_buffer_elements(&self) -> usize {
        if self.shape.contains(&0) {
            return 0;
        }
        count_view_elements(&self.shape, &self.strides, self.offset)
    }

    /// An input that is dense half of the time, in a buffer at most a few times its size.
    pub fn random_mostly_dense(rng: &mut Rng, shape: &[usize]) -> Self {
        let max_buffer_length = 4 * shape.iter().product::<usize>() + 1000;
        loop {
            let view = match rng.u32(..10) {
                0..3 => Self::dense(shape),
                3..5 => Self { offset: rng.usize(1..=16), ..Self::dense(shape) },
                5 => {
                    // Rows are aligned in the input, but not in a dense output.
                    let mut padded_shape = shape.to_vec();
                    if let Some(row_length) = padded_shape.iter_mut().rfind(|size| **size > 1) {
                        *row_length = row_length.next_multiple_of(16);
                    }
                    Self { shape: shape.into(), ..Self::dense(&padded_shape) }
                }
                _ => Self::random_input(rng, shape),
            };
            if view.count_buffer_elements() <= max_buffer_length {
                return view;
            }
        }
    }

    /// The buffer index of each element, in row-major order.
    pub fn iter_buffer_indices(&self) -> impl Iterator<Item = usize> {
        self.list_offsets(|_| true).into_iter().map(|offset| self.offset + offset)
    }

    pub fn to_reduction(&self, axes: &[usize]) -> Reduction {
        Reduction::view(&self.shape, &self.strides, axes).offset(self.offset)
    }
}
