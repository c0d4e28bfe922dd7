//! Maps any view onto the kernels.
//!
//! The kernels on rows and on tiles reduce one axis, the pivot, of an `outer × len × inner` array, at
//! the speed of memory. The strided kernel does anything, more slowly. So a view takes one of:
//!
//! 1. A first pass alone, if it has one reduced axis and that pass's results are in the right order.
//! 2. A first pass along the best pivot, then the strided kernel on its far fewer partial results.
//! 3. The strided kernel alone.

use cuda_minmax_kernels::common::StridedAxis;
use cuda_minmax_kernels::reduce::entries::Strategy;
use cuda_minmax_kernels::reduce::params::MAX_OUTER_AXES;

use super::problem::{CACHE_LINE_BYTES, SECTOR_BYTES, Shape};
use crate::ops::reduction::ReductionInput;
use crate::runtime::Target;
use crate::tensor::coalesce_axes;

/// Up to this many elements, a second launch costs more than the strided kernel's slower loads.
const MAX_ELEMENTS_FOR_ONE_LAUNCH: u64 = 1 << 15;
/// A first pass reads `inner` densely, gaps included: at most this many elements for each it needs.
const MAX_OVERREAD: u64 = 4;
/// Partial results take at most the input's bytes over this.
const MIN_COMPRESSION: u64 = 4;
/// A tile that cannot have several slices needs this many bytes in one, to be worth a block.
const MIN_LONE_SLICE_BYTES: u64 = 2 << 10;

/// Strides in the input, and in the results or in an index.
type Axis = StridedAxis<2>;
type KeptAndReducedAxes = (Vec<Axis>, Vec<Axis>);

pub struct Passes {
    pub first: Option<FirstPass>,
    /// The kept and the reduced axes for the strided kernel, over the first pass's results if there
    /// is one.
    pub remaining: Option<KeptAndReducedAxes>,
}

/// A launch of the kernel on rows or on tiles.
pub struct FirstPass {
    pub shape: Shape,
    /// What `shape.outer` is made of, outermost first.
    pub outer_axes: Vec<StridedAxis<1>>,
    /// The pivot's stride in an index.
    pub index_scale: u64,
}

pub fn choose_passes(target: Target, input: &ReductionInput, is_indexed: bool) -> Passes {
    let (size, kept) = (input.span.dtype.size() as u64, &input.kept_axes);
    // Along a broadcast axis the first position wins. Without indices, only memory order matters.
    let reduced = input.reduced_axes.iter().filter(|axis| axis.strides[0] != 0);
    let reduced = reduced.map(|&axis| Axis {
        strides: [axis.strides[0], axis.strides[1] * u64::from(is_indexed)],
        ..axis
    });
    let reduced = coalesce_axes(reduced.collect(), 0);

    let forces_strided =
        target.forced_strategy == Some(Strategy::Strided as u8) && !input.span.dtype.is_complex();
    if !forces_strided && let Some(first) = find_only_pass(kept, &reduced, size) {
        return Passes { first: Some(first), remaining: None };
    }
    let element_count: u64 = kept.iter().chain(&reduced).map(|axis| axis.size).product();
    let is_large = element_count > MAX_ELEMENTS_FOR_ONE_LAUNCH || target.forced_strategy.is_some();
    let partial_bytes = size + if is_indexed { 8 } else { 0 };
    // Among equals the last pivot wins, which has the least stride.
    let candidates = (0..reduced.len()).rev().filter(|_| is_large && !forces_strided);
    let best = candidates
        .filter_map(|pivot| split_at_pivot(kept, &reduced, pivot, size))
        .map(|(first, remaining)| {
            (first.shape.outer.saturating_mul(first.shape.inner), first, remaining)
        })
        .filter(|(count, ..)| {
            count.saturating_mul(partial_bytes * MIN_COMPRESSION) / size
                <= element_count.min(input.span.len as u64)
        })
        .min_by_key(|(count, ..)| *count);
    match best {
        Some((_, first, remaining)) => Passes { first: Some(first), remaining: Some(remaining) },
        None => Passes { first: None, remaining: Some((kept.clone(), reduced)) },
    }
}

/// A first pass whose results are the final ones.
fn find_only_pass(kept: &[Axis], reduced: &[Axis], size: u64) -> Option<FirstPass> {
    let pivot = match reduced {
        [] => None,
        [pivot] if pivot.strides[1] <= 1 => Some(*pivot),
        _ => return None,
    };
    // Each copy along a broadcast axis would be computed again.
    if kept.iter().any(|axis| axis.strides[0] == 0) {
        return None;
    }
    let (outer_axes, inner) = match kept {
        [outer @ .., Axis { size, strides: [1, _] }]
            if pivot.is_none_or(|it| *size <= it.strides[0]) =>
        {
            (outer, *size)
        }
        _ => (kept, 1),
    };
    make_first_pass(outer_axes, pivot.unwrap_or(Axis { size: 1, strides: [inner, 1] }), inner, size)
}

/// A first pass along `reduced[pivot_index]`, and the kept and reduced axes of its results.
fn split_at_pivot(
    kept: &[Axis],
    reduced: &[Axis],
    pivot_index: usize,
    size: u64,
) -> Option<(FirstPass, KeptAndReducedAxes)> {
    let (mut kept, mut reduced) = (kept.to_vec(), reduced.to_vec());
    let pivot = reduced.remove(pivot_index);
    let mut axes: Vec<_> =
        kept.iter_mut().chain(&mut reduced).filter(|axis| axis.strides[0] != 0).collect();
    axes.sort_by_key(|axis| axis.strides[0]);

    // The axes within `inner` keep their strides in the partial results.
    let (mut inner, mut needed, mut inner_axis_count) = (1, 1, 0);
    for axis in &axes {
        let extent = inner + (axis.size - 1) * axis.strides[0];
        if extent > pivot.strides[0] || extent.div_ceil(MAX_OVERREAD) > needed * axis.size {
            break;
        }
        (inner, needed, inner_axis_count) = (extent, needed * axis.size, inner_axis_count + 1);
    }
    let outer_axes: Vec<_> = axes[inner_axis_count..].iter().rev().map(|axis| **axis).collect();
    let mut stride = inner;
    for axis in &mut axes[inner_axis_count..] {
        axis.strides[0] = stride;
        stride = stride.checked_mul(axis.size)?;
    }
    Some((make_first_pass(&outer_axes, pivot, inner, size)?, (kept, reduced)))
}

/// `None` if the kernels on rows and on tiles cannot read that array well.
fn make_first_pass(outer_axes: &[Axis], pivot: Axis, inner: u64, size: u64) -> Option<FirstPass> {
    let [axis_stride, index_scale] = pivot.strides;
    let outer = outer_axes.iter().map(|axis| axis.size).product();
    // The second stride keeps the axes in their order.
    let mut position_stride = outer;
    let numbered = outer_axes.iter().map(|axis| {
        position_stride /= axis.size;
        Axis { strides: [axis.strides[0], position_stride], ..*axis }
    });
    let outer_axes = coalesce_axes(numbered.collect(), 1);
    let outer_axes: Vec<_> = outer_axes
        .iter()
        .map(|axis| StridedAxis { size: axis.size, strides: [axis.strides[0]] })
        .collect();

    let slice_extent = (pivot.size - 1) * axis_stride + inner;
    let has_padded_rows = axis_stride * size >= inner * size + SECTOR_BYTES;
    let regular_stride = match outer_axes[..] {
        [] => Some(0),
        [StridedAxis { strides: [stride], .. }] if has_padded_rows => {
            Some(stride).filter(|&it| it == pivot.size * axis_stride)
        }
        [StridedAxis { strides: [stride], .. }] => Some(stride).filter(|&it| it >= slice_extent),
        _ => None,
    };
    let stride_bits = outer_axes.iter().fold(0, |bits, axis| bits | axis.strides[0]);
    let shape = Shape {
        outer,
        len: pivot.size,
        inner,
        outer_stride: regular_stride.unwrap_or(
            slice_extent.next_multiple_of(CACHE_LINE_BYTES) + stride_bits % CACHE_LINE_BYTES,
        ),
        axis_stride,
        has_regular_slices: regular_stride.is_some(),
    };

    let shares_sectors =
        inner * size < SECTOR_BYTES && outer_axes.iter().any(|axis| axis.strides[0] < axis_stride);
    let is_worth_a_block = pivot.size * inner * size >= MIN_LONE_SLICE_BYTES && !shares_sectors;
    let is_efficient =
        shape.has_regular_slices || shape.has_rows_of_vectors(size) || is_worth_a_block;
    (is_efficient && outer_axes.len() <= MAX_OUTER_AXES).then_some(FirstPass {
        shape,
        outer_axes,
        index_scale,
    })
}
