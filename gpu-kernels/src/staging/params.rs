//! The kernels' parameters.

use crate::common::{DeviceAddress, Divisor, StridedAxis, StridedIndexer};

/// Vectors or elements that a thread writes.
pub const ITEMS_PER_THREAD: usize = 4;

/// The side of a tile of `transpose`.
pub const TILE_SIZE: u32 = 32;

/// For `clear`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ClearParams {
    /// Aligned to 16.
    pub target: DeviceAddress,
    /// Its 16-byte vectors, at least 1.
    pub vector_count: u64,
}

/// For `pack`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PackParams {
    /// The view's first element.
    pub source: *const u8,
    /// From an index in the target to an offset in the view, in elements.
    pub offsets: StridedIndexer<1>,
    /// The dense array.
    pub target: DeviceAddress,
    /// Its elements, at least 1.
    pub element_count: u64,
}

/// For `transpose`. Strides and offsets count elements, in the view and then in the target.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TransposeParams {
    /// The view's first element.
    pub source: *const u8,
    /// The dense array.
    pub target: DeviceAddress,
    /// x, which is the target's last axis, and y.
    pub axes: [StridedAxis<2>; 2],
    /// The tiles along each.
    pub tile_counts: [Divisor; 2],
    /// From a position in the other axes to its offsets.
    pub matrix_offsets: StridedIndexer<2>,
}
