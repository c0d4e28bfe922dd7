//! All that the grid of a first pass depends on, apart from the target.

use cuda_minmax_kernels::reduce::entries::Form;

use crate::DType;
use crate::error::Error;
use crate::runtime::Target;

/// No layout cares for a greater alignment.
pub const CACHE_LINE_BYTES: u64 = 128;
/// The unit in which global memory is read.
pub const SECTOR_BYTES: u64 = 32;

/// `outer × len × inner`, of which `len` is reduced. Strides count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub outer: u64,
    pub len: u64,
    pub inner: u64,
    /// For irregular slices, a stride with the same alignment as theirs.
    pub outer_stride: u64,
    pub axis_stride: u64,
    /// Whether slices follow each other at one stride, so that a tile can have several.
    pub has_regular_slices: bool,
}

impl Shape {
    /// Whether the kernel on rows can take it, with elements of `size` bytes.
    pub fn has_rows_of_vectors(&self, size: u64) -> bool {
        self.inner == 1 && self.axis_stride == 1 && self.len * size >= 16
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ReduceProblem {
    pub shape: Shape,
    /// How far into its cache line the first element lies.
    pub line_offset: u64,
    pub dtype: DType,
    pub form: Form,
}

impl ReduceProblem {
    pub fn element_size(&self) -> u64 {
        self.dtype.size() as u64
    }

    pub fn has_two_sides(&self) -> bool {
        self.form.has_two_sides()
    }

    pub fn is_indexed(&self) -> bool {
        self.form.is_indexed()
    }

    /// That form keeps the most in registers, and costs the most to merge.
    pub fn has_two_indices(&self) -> bool {
        self.has_two_sides() && self.is_indexed()
    }

    pub fn count_input_bytes(&self) -> u64 {
        (self.shape.outer * self.shape.len * self.shape.inner).saturating_mul(self.element_size())
    }

    /// The bytes written for each result, if that has indices or values but not both.
    pub fn count_result_bytes(&self) -> u64 {
        (if self.is_indexed() { 8 } else { self.element_size() }) << u32::from(self.has_two_sides())
    }

    /// KiB read and written for each multiprocessor.
    pub fn count_load_kib(&self, target: Target) -> u64 {
        let written =
            (self.shape.outer * self.shape.inner).saturating_mul(self.count_result_bytes());
        (self.count_input_bytes().saturating_add(written) >> 10) / u64::from(target.multiprocessors)
    }

    /// Along `outer` and along the axis.
    pub fn get_byte_strides(&self) -> [u64; 2] {
        [self.shape.outer_stride, self.shape.axis_stride].map(|stride| stride * self.element_size())
    }

    /// The 32-bit words of one result's key, where an index takes `index_words`.
    pub fn count_key_words(&self, index_words: u64) -> u64 {
        let index_words = if self.is_indexed() { index_words } else { 0 };
        ((self.dtype.component_size() as u64).div_ceil(4) + index_words)
            << u32::from(self.has_two_sides())
    }

    pub fn make_overflow_error(&self) -> Error {
        let Shape { outer, len, inner, .. } = self.shape;
        Error::GridOverflow { shape: [outer, len, inner].map(|size| size as usize).into() }
    }
}
