//! From a row-major linear index to offsets in strided arrays.

use cuda_minmax::unroll;

use super::Divisor;

/// The most axes that an indexer has, after coalescing.
pub const MAX_RANK: usize = 8;

/// An axis that `N` arrays share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct StridedAxis<const N: usize> {
    /// Its number of positions.
    pub size: u64,
    /// Its stride in each array.
    pub strides: [u64; N],
}

/// Maps a linear index over up to `INNER_AXES + 1` axes to an offset in each of `N` arrays.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StridedIndexer<const N: usize, const INNER_AXES: usize = { MAX_RANK - 1 }> {
    /// The outermost axis needs no division.
    outermost_strides: [u64; N],
    inner_axis_count: u32,
    /// Innermost first.
    inner_axes: [InnerAxis<N>; INNER_AXES],
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct InnerAxis<const N: usize> {
    size: Divisor,
    strides: [u64; N],
}

impl<const N: usize, const INNER_AXES: usize> StridedIndexer<N, INNER_AXES> {
    /// From non-empty axes, outermost first. `None` if there are too many.
    pub fn new(axes: &[StridedAxis<N>]) -> Option<Self> {
        let mut indexer = Self {
            outermost_strides: [0; N],
            inner_axis_count: 0,
            inner_axes: [InnerAxis { size: Divisor::default(), strides: [0; N] }; INNER_AXES],
        };
        if let [outermost, inner_axes @ ..] = axes {
            indexer.outermost_strides = outermost.strides;
            indexer.inner_axis_count = inner_axes.len() as u32;
            for (index, axis) in inner_axes.iter().rev().enumerate() {
                *indexer.inner_axes.get_mut(index)? =
                    InnerAxis { size: Divisor::new(axis.size), strides: axis.strides };
            }
        }
        Some(indexer)
    }

    /// The offsets of the element at `index`, which is below 2^63.
    #[inline(always)]
    pub fn get_offsets(&self, index: u64) -> [u64; N] {
        self.get_offsets_of_each([index])[0]
    }

    /// [`get_offsets`](Self::get_offsets) of several indices, which share the branches on the rank.
    #[inline(always)]
    pub fn get_offsets_of_each<const M: usize>(&self, mut indices: [u64; M]) -> [[u64; N]; M] {
        let mut offsets = [[0; N]; M];
        let add = |offsets: [u64; N], position: u64, strides: [u64; N]| {
            unroll::from_fn(|array| offsets[array] + position * strides[array])
        };
        if self.inner_axis_count != 0 {
            // A kernel parameter that is indexed at run time would be copied to local memory.
            unroll::for_each::<INNER_AXES>(
                #[inline(always)]
                |axis| {
                    if (axis as u32) < self.inner_axis_count {
                        let InnerAxis { size, strides } = self.inner_axes[axis];
                        unroll::for_each::<M>(
                            #[inline(always)]
                            |item| {
                                let (quotient, position) = size.divide(indices[item]);
                                offsets[item] = add(offsets[item], position, strides);
                                indices[item] = quotient;
                            },
                        );
                    }
                },
            );
        }
        unroll::from_fn(|item| add(offsets[item], indices[item], self.outermost_strides))
    }
}
