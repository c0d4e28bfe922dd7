//! The arguments that segments, scatter, scans and windows have in common.

use cuda_minmax_host::{DType, Nan, Reduction};
use cuda_minmax_testkit::value::{ELEMENTS, Type, Value};
use fastrand::Rng;

use crate::backend::{Backend, DeviceArray, Overrides, get_type, parse_dtype};
use crate::test_data::Pattern;
use crate::test_outputs::{OutputSelection, pick_index_type};
use crate::test_view::{TestView, pick_log_uniform};

const VECTOR_BYTES: usize = 16;

#[derive(Clone, Debug)]
pub struct TestCall {
    pub dtype: DType,
    pub view: TestView,
    pub axes: Vec<usize>,
    pub pattern: Pattern,
    pub nan: Nan,
    pub outputs: OutputSelection,
    pub overrides: Overrides,
}

impl TestCall {
    /// For a fixed example on a vector: each type, with and without indices, with the default plan
    /// and with the forced strategy.
    pub fn iter_variants(length: usize) -> impl Iterator<Item = Self> {
        let options = [(false, None), (true, None), (false, Some(0)), (true, Some(0))];
        ELEMENTS.into_iter().flat_map(move |type_name| {
            options.map(|(has_indices, strategy)| Self {
                dtype: parse_dtype(type_name),
                view: TestView::dense(&[length]),
                axes: vec![0],
                pattern: Pattern::Sample,
                nan: Nan::Propagate,
                outputs: OutputSelection::new([true; 2], [has_indices; 2]),
                overrides: Overrides { strategy, ..Overrides::default() },
            })
        })
    }

    /// On `shape`, or on a similar one whose rows are whole vectors.
    pub fn random(rng: &mut Rng, shape: &[usize], axes: &[usize]) -> Self {
        let dtype = parse_dtype(ELEMENTS[rng.usize(..ELEMENTS.len())]);
        let mut outputs = OutputSelection::random(rng);
        let view = if rng.u32(..8) < 3 {
            // Otherwise the outputs alone rule out vector stores.
            if rng.u32(..8) != 0 {
                outputs.is_aligned = [true; 4];
            }
            TestView::dense(&align_rows(shape, VECTOR_BYTES / dtype.size()))
        } else {
            TestView::random_mostly_dense(rng, shape)
        };
        let mut overrides = Overrides::random(rng, 1);
        // With small blocks, a small input spans many.
        if rng.u32(..3) == 0 {
            overrides.threads = Some(32 * rng.u32(1..=2));
        }
        let nan = if rng.bool() { Nan::Propagate } else { Nan::Ignore };
        let pattern = Pattern::random(rng);
        Self { dtype, view, axes: axes.into(), pattern, nan, outputs, overrides }
    }

    /// One axis of an array with about `max_count` elements at most.
    pub fn random_along_axis(rng: &mut Rng, max_count: usize) -> Self {
        let inner = match rng.u32(..12) {
            0..5 => 1,
            5 => 2,
            6 => 3,
            7 => 2 * pick_log_uniform(rng, 70) + 1,
            8 | 9 => 4 << rng.u32(..7),
            _ => pick_log_uniform(rng, max_count),
        };
        let max_rows = (max_count / inner).max(1);
        let outer = if rng.bool() { 1 } else { pick_log_uniform(rng, max_rows) };
        let length = [(); 2].map(|()| pick_log_uniform(rng, max_rows / outer)).into_iter().max();
        let (mut shape, mut axis) = (vec![length.unwrap()], 0);
        shape.extend(split_dimension(rng, inner));
        for size in split_dimension(rng, outer) {
            shape.insert(0, size);
            axis += 1;
        }
        Self::random(rng, &shape, &[axis])
    }

    /// About `count` elements, in few lines.
    pub fn random_with_long_axis(rng: &mut Rng, count: usize) -> Self {
        let outer = [1, 1, 2, 3][rng.usize(..4)];
        let inner = [2, 3, 7, 16, 33, 64].get(rng.usize(..12)).copied().unwrap_or(1);
        Self::random(rng, &[outer, (count / (outer * inner)).max(1), inner], &[1])
    }

    pub fn get_type(&self) -> Type {
        get_type(self.dtype)
    }

    pub fn get_reduction(&self) -> Reduction {
        self.view.to_reduction(&self.axes).nan(self.nan)
    }

    pub fn count_elements(&self) -> usize {
        self.view.shape.iter().product()
    }

    /// The array as `outer × length × inner` around `axis`.
    pub fn get_dimensions(&self, axis: usize) -> [usize; 3] {
        let shape = &self.view.shape;
        [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
    }

    /// The length of the only axis, and the product of the others.
    pub fn count_positions_and_lines(&self) -> [usize; 2] {
        let [outer, length, inner] = self.get_dimensions(self.axes[0]);
        [length, outer * inner]
    }

    /// For each line along `axis` in row-major order, the row-major index of each of its positions.
    pub fn iter_lines(
        &self,
        axis: usize,
    ) -> impl Iterator<Item = impl Fn(usize) -> usize + use<>> + use<> {
        let [outer, length, inner] = self.get_dimensions(axis);
        (0..outer * inner).map(move |line| {
            let start = line / inner * length * inner + line % inner;
            move |position| start + position * inner
        })
    }

    /// The bits of an input buffer.
    pub fn create_input(&self, rng: &mut Rng) -> Vec<u64> {
        self.pattern.create_buffer(rng, self.get_type(), &self.view, &self.axes)
    }

    pub fn convert_to_bits(&self, numbers: &[f64]) -> Vec<u64> {
        numbers.iter().map(|&number| self.get_type().bits_of(number)).collect()
    }

    pub fn upload_input(&self, backend: &Backend, bits: &[u64]) -> DeviceArray {
        upload_bits(backend, self.dtype, bits, 0)
    }

    pub fn overwrite_input(&self, input: &mut DeviceArray, bits: &[u64]) {
        input.overwrite(&self.get_type().bytes(bits.iter().copied()));
    }

    /// The view's elements in the buffer `bits`, in row-major order.
    pub fn read_elements(&self, bits: &[u64]) -> Vec<Value> {
        let ty = self.get_type();
        self.view.iter_buffer_indices().map(|index| ty.of_bits(bits[index])).collect()
    }
}

/// The type and the alignment of a buffer of offsets or groups.
#[derive(Clone, Copy, Debug)]
pub struct IndexFormat {
    pub dtype: DType,
    pub is_aligned: bool,
}

impl IndexFormat {
    pub fn aligned(dtype: DType) -> Self {
        Self { dtype, is_aligned: true }
    }

    pub fn random(rng: &mut Rng) -> Self {
        Self { dtype: pick_index_type(rng), is_aligned: rng.u32(..4) != 0 }
    }

    pub fn upload(self, backend: &Backend, bits: &[u64]) -> DeviceArray {
        upload_bits(backend, self.dtype, bits, if self.is_aligned { 0 } else { self.dtype.size() })
    }

    pub fn overwrite(self, array: &mut DeviceArray, bits: &[u64]) {
        array.overwrite(&get_type(self.dtype).bytes(bits.iter().copied()));
    }

    pub fn decode_all(self, bits: &[u64]) -> Vec<i128> {
        let ty = get_type(self.dtype);
        let decode = |&bits| match ty.of_bits(bits) {
            Value::Integer(integer) => integer,
            Value::Float(_) => panic!("{ty:?} is not an index type"),
        };
        bits.iter().map(decode).collect()
    }

    /// The bits of a value outside `0..limit`, which is below 2^31.
    pub fn pick_out_of_range(self, rng: &mut Rng, limit: usize) -> u64 {
        let (limit, sign) = (limit as u64, 1 << (8 * self.dtype.size() - 1));
        // Truncated to 32 bits, or multiplied by a stride, this one is in range.
        let wrapping = sign.min(1 << 32) | rng.u64(..limit.max(1));
        [limit, limit + 1000, -1i64 as u64, -100i64 as u64, sign, sign - 1, wrapping]
            [rng.usize(..7)]
    }
}

fn upload_bits(backend: &Backend, dtype: DType, bits: &[u64], misalignment: usize) -> DeviceArray {
    let bytes = get_type(dtype).bytes(bits.iter().copied());
    // The driver cannot allocate 0 bytes.
    backend.upload(dtype, &bytes, if bits.is_empty() { VECTOR_BYTES } else { misalignment })
}

/// Up to two sizes whose product is about `size`.
fn split_dimension(rng: &mut Rng, size: usize) -> Vec<usize> {
    match rng.u32(..4) {
        0 => {
            let factor = pick_log_uniform(rng, size);
            vec![factor, size / factor]
        }
        1 | 2 if size == 1 => vec![],
        _ => vec![size],
    }
}

/// Rounds the contiguous axis up to a multiple of `lane_count`, and at most doubles the element count
/// if another axis can shrink.
fn align_rows(shape: &[usize], lane_count: usize) -> Vec<usize> {
    let mut aligned = shape.to_vec();
    let Some(row_axis) = shape.iter().rposition(|&size| size > 1) else { return aligned };
    aligned[row_axis] = shape[row_axis].next_multiple_of(lane_count);
    if let Some(largest) = aligned[..row_axis].iter_mut().max() {
        *largest = largest.div_ceil((lane_count / shape[row_axis]).max(1));
    }
    aligned
}
