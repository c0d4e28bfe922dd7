//! Min and max reductions, scans, filters, clamp and top-k for candle's CUDA tensors.
//!
//! ```no_run
//! use candle_core::{D, Device, Tensor};
//! use cuda_minmax_candle::{MinMaxExt, Nan};
//!
//! let logits = Tensor::randn(0f32, 1.0, (32, 50_000), &Device::new_cuda(0)?)?;
//! let tokens = logits.cuda_argmax(D::Minus1, Nan::Propagate)?;
//! # Ok::<(), candle_core::Error>(())
//! ```

mod groups;
mod limit;
mod operations;
mod queues;
mod tensors;

use candle_core::shape::{Dim, Dims};
use candle_core::{D, DType, Error, Result, Tensor};
pub use cuda_minmax_host::{Nan, OldValues, Window};
use cuda_minmax_host::{Queue, bf16, f16};
use groups::{reduce_segments, scatter};
pub use limit::Limit;
use operations::{clamp, filter, find_indices, find_range, find_top_k, find_values, scan};
use queues::with_queue;
use tensors::Extreme;

/// Calls `function::<T>(tensor, ...)` for the tensor's element type.
macro_rules! dispatch {
    ($function:ident($tensor:expr $(, $argument:expr)*)) => {
        match $tensor.dtype() {
            DType::U8 => $function::<u8>($tensor $(, $argument)*),
            DType::U32 => $function::<u32>($tensor $(, $argument)*),
            DType::I16 => $function::<i16>($tensor $(, $argument)*),
            DType::I32 => $function::<i32>($tensor $(, $argument)*),
            DType::I64 => $function::<i64>($tensor $(, $argument)*),
            DType::BF16 => $function::<bf16>($tensor $(, $argument)*),
            DType::F16 => $function::<f16>($tensor $(, $argument)*),
            DType::F32 => $function::<f32>($tensor $(, $argument)*),
            DType::F64 => $function::<f64>($tensor $(, $argument)*),
            dtype => Err(Error::UnsupportedDTypeForOp(dtype, "cuda-minmax").bt()),
        }
    };
}

/// Operations on a CUDA tensor of any layout, enqueued on its device's stream.
///
/// A reduction removes `dims`. Indices are `u32`, and count row-major positions within `dims`. An
/// operation that returns values refuses a tensor that tracks gradients.
pub trait MinMaxExt {
    /// The greatest values.
    fn cuda_amax(&self, dims: impl Dims, nan: Nan) -> Result<Tensor>;

    /// The least values.
    fn cuda_amin(&self, dims: impl Dims, nan: Nan) -> Result<Tensor>;

    /// The least and the greatest values, in one pass.
    fn cuda_aminmax(&self, dims: impl Dims, nan: Nan) -> Result<(Tensor, Tensor)>;

    /// The first index of each greatest value.
    fn cuda_argmax(&self, dims: impl Dims, nan: Nan) -> Result<Tensor>;

    /// The first index of each least value.
    fn cuda_argmin(&self, dims: impl Dims, nan: Nan) -> Result<Tensor>;

    /// Each element within `min` and `max`, in one pass.
    fn cuda_clamp<'a>(
        &self,
        min: impl Into<Limit<'a>>,
        max: impl Into<Limit<'a>>,
        nan: Nan,
    ) -> Result<Tensor>;

    /// The `k` largest values along the last dimension, best first, and their indices.
    fn cuda_topk(&self, k: usize, nan: Nan) -> Result<(Tensor, Tensor)>;

    /// The greatest value so far along `dim`, and its first index.
    fn cuda_cummax(&self, dim: impl Dim, nan: Nan) -> Result<(Tensor, Tensor)>;

    /// The least value so far along `dim`, and its first index.
    fn cuda_cummin(&self, dim: impl Dim, nan: Nan) -> Result<(Tensor, Tensor)>;

    /// The greatest value of positions `offsets[n]..offsets[n + 1]` along `dim`, for each `n`, and its
    /// first index along `dim`. An empty segment gives -inf or `MIN`, and the index `u32::MAX`.
    fn cuda_segment_max(
        &self,
        offsets: &Tensor,
        dim: impl Dim,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)>;

    /// The least value of positions `offsets[n]..offsets[n + 1]` along `dim`, for each `n`, and its
    /// first index along `dim`. An empty segment gives inf or `MAX`, and the index `u32::MAX`.
    fn cuda_segment_min(
        &self,
        offsets: &Tensor,
        dim: impl Dim,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)>;

    /// `self`, with the greatest of the elements of `source` that `index` sends to each position along
    /// `dim`, and the first index of that element along `dim`: `u32::MAX` where `self`'s value stays.
    ///
    /// `index` has one element for each position of `source` along `dim`, or the shape of `source`.
    fn cuda_scatter_max(
        &self,
        index: &Tensor,
        source: &Tensor,
        dim: impl Dim,
        old_values: OldValues,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)>;

    /// As [`cuda_scatter_max`](Self::cuda_scatter_max), with the least elements.
    fn cuda_scatter_min(
        &self,
        index: &Tensor,
        source: &Tensor,
        dim: impl Dim,
        old_values: OldValues,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)>;

    /// The greatest value in a box around each element, with one of `windows` for each of `dims`.
    /// Positions outside the tensor take no part.
    fn cuda_max_filter(&self, dims: impl Dims, windows: &[Window], nan: Nan) -> Result<Tensor>;

    /// The least value in a box around each element, with one of `windows` for each of `dims`.
    /// Positions outside the tensor take no part.
    fn cuda_min_filter(&self, dims: impl Dims, windows: &[Window], nan: Nan) -> Result<Tensor>;

    /// Waits for the device's stream. Fails if a kernel found an out-of-range offset or index, which
    /// the next method on this device would otherwise report.
    fn cuda_synchronize(&self) -> Result<()>;
}

impl MinMaxExt for Tensor {
    fn cuda_amax(&self, dims: impl Dims, nan: Nan) -> Result<Tensor> {
        let axes = dims.to_indexes(self.shape(), "cuda_amax")?;
        dispatch!(find_values(self, &axes, nan, Extreme::Greatest))
    }

    fn cuda_amin(&self, dims: impl Dims, nan: Nan) -> Result<Tensor> {
        let axes = dims.to_indexes(self.shape(), "cuda_amin")?;
        dispatch!(find_values(self, &axes, nan, Extreme::Least))
    }

    fn cuda_aminmax(&self, dims: impl Dims, nan: Nan) -> Result<(Tensor, Tensor)> {
        let axes = dims.to_indexes(self.shape(), "cuda_aminmax")?;
        dispatch!(find_range(self, &axes, nan))
    }

    fn cuda_argmax(&self, dims: impl Dims, nan: Nan) -> Result<Tensor> {
        let axes = dims.to_indexes(self.shape(), "cuda_argmax")?;
        dispatch!(find_indices(self, &axes, nan, Extreme::Greatest))
    }

    fn cuda_argmin(&self, dims: impl Dims, nan: Nan) -> Result<Tensor> {
        let axes = dims.to_indexes(self.shape(), "cuda_argmin")?;
        dispatch!(find_indices(self, &axes, nan, Extreme::Least))
    }

    fn cuda_clamp<'a>(
        &self,
        min: impl Into<Limit<'a>>,
        max: impl Into<Limit<'a>>,
        nan: Nan,
    ) -> Result<Tensor> {
        let limits = [min.into(), max.into()];
        dispatch!(clamp(self, limits, nan))
    }

    fn cuda_topk(&self, k: usize, nan: Nan) -> Result<(Tensor, Tensor)> {
        let axis = D::Minus1.to_index(self.shape(), "cuda_topk")?;
        dispatch!(find_top_k(self, axis, k, nan))
    }

    fn cuda_cummax(&self, dim: impl Dim, nan: Nan) -> Result<(Tensor, Tensor)> {
        let axis = dim.to_index(self.shape(), "cuda_cummax")?;
        dispatch!(scan(self, axis, nan, Extreme::Greatest))
    }

    fn cuda_cummin(&self, dim: impl Dim, nan: Nan) -> Result<(Tensor, Tensor)> {
        let axis = dim.to_index(self.shape(), "cuda_cummin")?;
        dispatch!(scan(self, axis, nan, Extreme::Least))
    }

    fn cuda_segment_max(
        &self,
        offsets: &Tensor,
        dim: impl Dim,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)> {
        let axis = dim.to_index(self.shape(), "cuda_segment_max")?;
        dispatch!(reduce_segments(self, offsets, axis, nan, Extreme::Greatest))
    }

    fn cuda_segment_min(
        &self,
        offsets: &Tensor,
        dim: impl Dim,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)> {
        let axis = dim.to_index(self.shape(), "cuda_segment_min")?;
        dispatch!(reduce_segments(self, offsets, axis, nan, Extreme::Least))
    }

    fn cuda_scatter_max(
        &self,
        index: &Tensor,
        source: &Tensor,
        dim: impl Dim,
        old_values: OldValues,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)> {
        let axis = dim.to_index(self.shape(), "cuda_scatter_max")?;
        dispatch!(scatter(self, [index, source], axis, old_values, nan, Extreme::Greatest))
    }

    fn cuda_scatter_min(
        &self,
        index: &Tensor,
        source: &Tensor,
        dim: impl Dim,
        old_values: OldValues,
        nan: Nan,
    ) -> Result<(Tensor, Tensor)> {
        let axis = dim.to_index(self.shape(), "cuda_scatter_min")?;
        dispatch!(scatter(self, [index, source], axis, old_values, nan, Extreme::Least))
    }

    fn cuda_max_filter(&self, dims: impl Dims, windows: &[Window], nan: Nan) -> Result<Tensor> {
        let axes = dims.to_indexes(self.shape(), "cuda_max_filter")?;
        dispatch!(filter(self, &axes, windows, nan, Extreme::Greatest))
    }

    fn cuda_min_filter(&self, dims: impl Dims, windows: &[Window], nan: Nan) -> Result<Tensor> {
        let axes = dims.to_indexes(self.shape(), "cuda_min_filter")?;
        dispatch!(filter(self, &axes, windows, nan, Extreme::Least))
    }

    fn cuda_synchronize(&self) -> Result<()> {
        with_queue(self.device().as_cuda_device()?, Queue::synchronize)
    }
}
