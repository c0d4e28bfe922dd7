//! The input of an operation whose kernels take a dense array. Any other view is packed first.

use cuda_minmax_kernels::common::{DeviceAddress, Divisor, MAX_RANK, StridedAxis, StridedIndexer};
use cuda_minmax_kernels::staging::entries::{Stage, select_kernel};
use cuda_minmax_kernels::staging::params::*;

use crate::error::{Error, Result};
use crate::runtime::{Launch, Plan, make_grid};
use crate::tensor::{Layout, coalesce_axes};
use crate::{DType, DeviceSpan, Reduction};

const THREAD_COUNT: u32 = TILE_SIZE * TILE_SIZE / ITEMS_PER_THREAD as u32;
const MIN_TRANSPOSED_SIZE: u64 = TILE_SIZE as u64 / 2;

/// A [`Reduction`] of a buffer that holds it, with real elements.
pub struct InputView<'a> {
    span: DeviceSpan,
    layout: &'a Layout,
    /// The operation's axes, as the caller listed them.
    pub axes: &'a [usize],
}

impl<'a> InputView<'a> {
    /// Requires `axis_count` reduced axes, which may be empty.
    pub fn new(buffer: DeviceSpan, reduction: &'a Reduction, axis_count: usize) -> Result<Self> {
        let (span, layout, axes) = reduction.locate_layout(buffer.check_real("the input")?)?;
        if axes.len() != axis_count {
            return Err(Error::AxisCountMismatch { expected: axis_count, found: axes.len() });
        }
        Ok(Self { span, layout, axes })
    }

    pub fn dtype(&self) -> DType {
        self.span.dtype
    }

    pub fn shape(&self) -> &'a [usize] {
        self.layout.shape()
    }

    pub fn count_elements(&self) -> u64 {
        self.layout.count_elements() as u64
    }

    /// The products of the sizes before `axis`, of its own, and of those after it. They saturate.
    pub fn split_at_axis(&self, axis: usize) -> [u64; 3] {
        let shape = self.shape();
        [&shape[..axis], &shape[axis..=axis], &shape[axis + 1..]].map(|sizes| {
            sizes.iter().fold(1u64, |product, &size| product.saturating_mul(size as u64))
        })
    }

    /// The length of the one axis, and the product of the other sizes.
    pub fn get_matrix_shape(&self) -> [u64; 2] {
        let [outer, length, inner] = self.split_at_axis(self.axes[0]);
        [length, outer.saturating_mul(inner)]
    }

    /// The array in row-major order.
    pub fn make_dense(&self, plan: &mut Plan) -> Result<DeviceAddress> {
        self.pack(plan, 0..self.shape().len())
    }

    /// The array in row-major order, with the one axis moved to the front.
    pub fn make_matrix(&self, plan: &mut Plan) -> Result<DeviceAddress> {
        let other_axes = (0..self.shape().len()).filter(|&axis| axis != self.axes[0]);
        self.pack(plan, [self.axes[0]].into_iter().chain(other_axes))
    }

    fn pack(&self, plan: &mut Plan, axes: impl Iterator<Item = usize>) -> Result<DeviceAddress> {
        let (element_count, dtype) = (self.count_elements(), self.dtype());
        if element_count == 0 {
            // Kernels clamp their loads to the first element.
            return Ok(plan.allocate(16));
        }
        let mut dense_stride = element_count;
        let describe_axis = |axis: usize| {
            let size = self.shape()[axis] as u64;
            dense_stride /= size;
            StridedAxis { size, strides: [self.layout.strides()[axis] as u64, dense_stride] }
        };
        let axes = coalesce_axes(axes.map(describe_axis).collect(), 1);
        if axes.iter().all(|axis| axis.strides[0] == axis.strides[1]) {
            return Ok(DeviceAddress::global(self.span.address));
        }
        let source = self.span.as_pointer();
        let too_many_axes = || Error::TooManyAxes { shape: self.shape().into(), limit: MAX_RANK };
        let source_axes =
            axes.iter().map(|axis| StridedAxis { size: axis.size, strides: [axis.strides[0]] });
        let offsets =
            StridedIndexer::new(&Vec::from_iter(source_axes)).ok_or_else(too_many_axes)?;
        let (grid, block) =
            (make_grid(count_blocks(element_count), self.shape())?, [THREAD_COUNT, 1, 1]);
        let target = plan.allocate(element_count * dtype.size() as u64);
        let launch = match split_transposed_axes(axes) {
            None => {
                let params = PackParams { source, offsets, target, element_count };
                Launch::new(select_kernel(Stage::Pack, dtype), grid, block, 0, params)
            }
            Some((axes, other_axes)) => {
                let tile_counts = axes.map(|axis| axis.size.div_ceil(TILE_SIZE.into()));
                let matrix_count = element_count / axes[0].size / axes[1].size;
                let grid = make_grid(matrix_count * tile_counts[0] * tile_counts[1], self.shape())?;
                let matrix_offsets = StridedIndexer::new(&other_axes).ok_or_else(too_many_axes)?;
                let params = TransposeParams {
                    source,
                    target,
                    axes,
                    tile_counts: tile_counts.map(Divisor::new),
                    matrix_offsets,
                };
                let shared_bytes = TILE_SIZE * (TILE_SIZE + 1) * dtype.size() as u32;
                Launch::new(
                    select_kernel(Stage::Transpose, dtype),
                    grid,
                    block,
                    shared_bytes,
                    params,
                )
            }
        };
        plan.launches.push(launch);
        Ok(target)
    }
}

/// The last axis, one with a smaller stride in the view, and the others: if those two fill enough of a
/// tile.
fn split_transposed_axes(
    mut axes: Vec<StridedAxis<2>>,
) -> Option<([StridedAxis<2>; 2], Vec<StridedAxis<2>>)> {
    let is_long = |axis: &StridedAxis<2>| axis.size >= MIN_TRANSPOSED_SIZE;
    let last = axes.pop().filter(is_long)?;
    let candidates = (0..axes.len()).filter(|&index| is_long(&axes[index]));
    let closest =
        candidates.filter(|&index| (1..last.strides[0]).contains(&axes[index].strides[0]));
    let closest = closest.min_by_key(|&index| axes[index].strides[0])?;
    Some(([last, axes.remove(closest)], axes))
}

fn count_blocks(item_count: u64) -> u64 {
    item_count.div_ceil(u64::from(THREAD_COUNT) * ITEMS_PER_THREAD as u64)
}

/// Reserves `bytes` of workspace, at least 1, and launches a kernel that zeroes them. An error names
/// `shape`.
pub fn allocate_zeroed(plan: &mut Plan, bytes: u64, shape: &[usize]) -> Result<DeviceAddress> {
    let vector_count = bytes.div_ceil(16);
    let grid = make_grid(count_blocks(vector_count), shape)?;
    let target = plan.allocate(16 * vector_count);
    let (kernel, params) =
        (select_kernel(Stage::Clear, DType::U8), ClearParams { target, vector_count });
    plan.launches.push(Launch::new(kernel, grid, [THREAD_COUNT, 1, 1], 0, params));
    Ok(target)
}
