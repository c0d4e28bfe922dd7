//! Shapes and strides.

use std::cmp::Reverse;

use cuda_minmax_kernels::common::StridedAxis;

use super::DeviceSpan;
use crate::error::{Error, Result};

/// Where an array's elements lie in a buffer. Strides and the offset count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: Vec<usize>,
    strides: Vec<usize>,
    pub offset: usize,
}

impl Layout {
    /// The element count must not exceed `isize::MAX`.
    pub fn new(shape: &[usize], strides: Vec<usize>) -> Result<Self> {
        if shape.len() != strides.len() {
            return Err(Error::RankMismatch { shape: shape.into(), strides });
        }
        let layout = Self { shape: shape.into(), strides, offset: 0 };
        if layout.count_elements() > isize::MAX as usize {
            return Err(Error::ShapeOverflow { shape: layout.shape });
        }
        Ok(layout)
    }

    /// Row-major, with no gaps.
    pub fn dense(shape: &[usize]) -> Result<Self> {
        Self::padded(shape, shape.last().copied().unwrap_or(0))
    }

    /// Row-major, where runs along the last axis start `pitch` elements apart.
    pub fn padded(shape: &[usize], pitch: usize) -> Result<Self> {
        let (mut strides, mut stride) = (vec![1; shape.len()], pitch);
        for axis in (0..shape.len().saturating_sub(1)).rev() {
            strides[axis] = stride;
            // `locate` refuses a saturated stride, unless its axis never takes it.
            stride = stride.saturating_mul(shape[axis]);
        }
        Self::new(shape, strides)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    pub fn count_elements(&self) -> usize {
        self.shape.iter().fold(1, |product, &size| product.saturating_mul(size))
    }

    /// The elements of `buffer` from this layout's first to its last, gaps included.
    pub fn locate(&self, buffer: DeviceSpan, what: &'static str) -> Result<DeviceSpan> {
        if self.count_elements() == 0 {
            return Ok(DeviceSpan { len: 0, ..buffer });
        }
        let needed = self
            .shape
            .iter()
            .zip(&self.strides)
            .fold(self.offset.saturating_add(1), |end, (&size, &stride)| {
                end.saturating_add((size - 1).saturating_mul(stride))
            });
        if needed.saturating_mul(buffer.dtype.size()) > isize::MAX as usize {
            let Self { shape, strides, offset } = self.clone();
            return Err(Error::ViewOverflow { shape, strides, offset });
        }
        if needed > buffer.len {
            let Self { shape, strides, offset } = self.clone();
            return Err(Error::ViewOutOfRange {
                what,
                shape,
                strides,
                offset,
                needed,
                found: buffer.len,
            });
        }
        Ok(buffer.check_length_and_alignment(what, needed)?.skip(self.offset))
    }

    /// Its strides as an array of `shape`, by NumPy's broadcasting rule.
    pub fn broadcast_strides(&self, shape: &[usize], what: &'static str) -> Result<Vec<usize>> {
        let mismatch =
            || Error::BroadcastMismatch { what, expected: shape.into(), found: self.shape.clone() };
        let new_axes = shape.len().checked_sub(self.shape.len()).ok_or_else(mismatch)?;
        let stride_of = |axis: usize| match axis.checked_sub(new_axes) {
            Some(own) if self.shape[own] == shape[axis] => Ok(self.strides[own]),
            Some(own) if self.shape[own] != 1 => Err(mismatch()),
            _ => Ok(0),
        };
        (0..shape.len()).map(stride_of).collect()
    }

    /// Requires each axis to step over all axes with smaller strides, so that no two elements share
    /// an address. The layout must have been [located](Self::locate).
    pub fn check_disjoint_elements(&self) -> Result<()> {
        let mut axes: Vec<_> =
            self.strides.iter().zip(&self.shape).filter(|axis| *axis.1 > 1).collect();
        axes.sort();
        let step_over = |extent: usize, (&stride, &size): (&usize, &usize)| {
            (stride >= extent).then(|| extent + (size - 1) * stride)
        };
        if self.count_elements() != 0 && axes.into_iter().try_fold(1, step_over).is_none() {
            let Self { shape, strides, .. } = self.clone();
            return Err(Error::OverlappingView { shape, strides });
        }
        Ok(())
    }
}

/// Drops axes of one position, sorts the rest by falling stride in array `order_by`, and merges
/// neighbours that are contiguous in every array.
pub fn coalesce_axes<const N: usize>(
    mut axes: Vec<StridedAxis<N>>,
    order_by: usize,
) -> Vec<StridedAxis<N>> {
    axes.retain(|axis| axis.size != 1);
    axes.sort_by_key(|axis| Reverse(axis.strides[order_by]));
    axes.dedup_by(|inner, outer| {
        let is_contiguous =
            outer.strides == inner.strides.map(|stride| stride.saturating_mul(inner.size));
        if is_contiguous {
            *outer = StridedAxis { size: outer.size * inner.size, ..*inner };
        }
        is_contiguous
    });
    axes
}
