//! What the host passes to the kernels, and the constants that both sides plan by.

use crate::common::{Span, StridedIndexer};

/// Vectors that a thread loads before it uses the first.
pub const VECTORS_PER_THREAD: usize = 2;

/// Elements that a thread of the strided kernel loads at once, where it cannot load vectors.
pub const ELEMENTS_PER_THREAD: usize = 4;

/// An input or a bound.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ClampOperand {
    /// Its elements; null if `bits` holds its one value.
    pub memory: Span,
    /// That value, in the low bits.
    pub bits: u64,
    /// Non-zero if a vector's lanes are adjacent elements of `memory`. Else they repeat one.
    pub has_vectors: u64,
}

/// The parameter of the dense kernels.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DenseClampParams {
    /// The elements.
    pub input: Span,
    /// As many elements.
    pub output: *mut u8,
    /// The lower bound: one value, or one for each element.
    pub lo: ClampOperand,
    /// The upper bound.
    pub hi: ClampOperand,
    /// How many blocks may start before the previous kernel ends, and should prefetch.
    pub prefetching_blocks: u32,
}

/// The parameter of the strided kernel. Its items are 16-byte vectors or single elements.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StridedClampParams {
    /// The input, the lower bound and the upper bound.
    pub operands: [ClampOperand; 3],
    /// The output's first element.
    pub output: *mut u8,
    /// The number of items, at least 1.
    pub item_count: u64,
    /// Non-zero if items are vectors.
    pub is_vectorized: u32,
    /// From an item to its byte offset in each operand, then in the output.
    pub indexer: StridedIndexer<4>,
}
