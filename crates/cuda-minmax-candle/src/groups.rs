//! Segments and scatter for one element type. Their kernels write the axis of groups first.

use candle_core::{DType, Error, Result, Tensor, bail};
use cuda_minmax_host::{Nan, OldValues};

use crate::tensors::{
    Element, Extreme, IndexedOutput, Output, check_same_device, enqueue, refuse_gradients,
    with_contiguous,
};

/// Evaluates `$body` with `$name` bound to the contiguous elements of a tensor of indices.
macro_rules! with_indices {
    ($tensor:expr, $op:expr, |$name:ident| $body:expr) => {
        match $tensor.dtype() {
            DType::U32 => with_contiguous::<u32>($tensor, |$name| $body),
            DType::I32 => with_contiguous::<i32>($tensor, |$name| $body),
            DType::I64 => with_contiguous::<i64>($tensor, |$name| $body),
            dtype => Err(Error::UnsupportedDTypeForOp(dtype, $op).bt()),
        }
    };
}

/// A view with axis `source` moved to `destination`.
fn move_axis(tensor: &Tensor, source: usize, destination: usize) -> Result<Tensor> {
    let mut order = Vec::from_iter((0..tensor.rank()).filter(|&axis| axis != source));
    order.insert(destination, source);
    tensor.permute(order)
}

fn restore_axis<T: Element>(output: IndexedOutput<T>, axis: usize) -> Result<(Tensor, Tensor)> {
    let (values, indices) = output.into_tensors();
    Ok((move_axis(&values, 0, axis)?, move_axis(&indices, 0, axis)?))
}

pub fn reduce_segments<T: Element>(
    input: &Tensor,
    offsets: &Tensor,
    axis: usize,
    nan: Nan,
    extreme: Extreme,
) -> Result<(Tensor, Tensor)> {
    const OP: &str = "the offsets of segments";
    refuse_gradients(input)?;
    check_same_device(input, offsets, OP)?;
    let &[offset_count @ (1..)] = offsets.dims() else {
        bail!("offsets has shape {:?}, expected one dimension that is not empty", offsets.dims())
    };
    let shape = [&[offset_count - 1], &input.dims()[..axis], &input.dims()[axis + 1..]].concat();
    let mut output = IndexedOutput::<T>::allocate(input, shape)?;
    with_indices!(offsets, OP, |offsets| {
        enqueue::<T>(input, &[axis], nan, |queue, slice, reduction| {
            queue.reduce_segments(slice, reduction, offsets, None, output.bind(extreme))
        })
    })?;
    restore_axis(output, axis)
}

/// `input` holds the old values.
pub fn scatter<T: Element>(
    input: &Tensor,
    [index, source]: [&Tensor; 2],
    axis: usize,
    old_values: OldValues,
    nan: Nan,
    extreme: Extreme,
) -> Result<(Tensor, Tensor)> {
    const OP: &str = "the index of a scatter";
    refuse_gradients(source)?;
    check_same_device(input, index, OP)?;
    check_same_device(input, source, "the source of a scatter")?;
    let (shape, source_shape) = (input.dims(), source.dims());
    if shape.len() != source_shape.len()
        || (0..shape.len()).any(|it| it != axis && shape[it] != source_shape[it])
    {
        bail!("source has shape {source_shape:?}, expected {shape:?} apart from dim {axis}")
    }
    let index = match index.dims() {
        &[len] if len == source_shape[axis] => index.clone(),
        found if found == source_shape => move_axis(index, axis, 0)?,
        found => {
            let len = source_shape[axis];
            bail!("index has shape {found:?}, expected [{len}] or {source_shape:?}")
        }
    };
    let old = move_axis(input, axis, 0)?;
    let mut output = IndexedOutput::new(input, Output::<T>::copy_from(&old)?)?;
    with_indices!(&index, OP, |index| {
        enqueue::<T>(source, &[axis], nan, |queue, slice, reduction| {
            let outputs = output.bind(extreme);
            queue.scatter_reduce(slice, reduction, index, shape[axis], old_values, outputs)
        })
    })?;
    restore_axis(output, axis)
}
