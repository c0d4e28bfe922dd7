//! Each operation for one element type: it allocates, makes one call, and wraps the results.

use candle_core::{Result, Tensor, bail};
use cuda_minmax_host::{Bound, Nan, Outputs, Scan, Window};

use crate::Limit;
use crate::queues::with_queue;
use crate::tensors::{
    Element, Extreme, IndexedOutput, Output, check_same_device, enqueue, make_view,
    refuse_gradients,
};

fn reduce<T: Element>(input: &Tensor, axes: &[usize], nan: Nan, outputs: Outputs<T>) -> Result<()> {
    enqueue::<T>(input, axes, nan, |queue, slice, reduction| {
        queue.reduce(slice, reduction, outputs)
    })
}

pub fn find_values<T: Element>(
    input: &Tensor,
    axes: &[usize],
    nan: Nan,
    extreme: Extreme,
) -> Result<Tensor> {
    refuse_gradients(input)?;
    let mut values = Output::<T>::for_reduction(input, axes)?;
    reduce(input, axes, nan, extreme.bind_values(&mut values.slice))?;
    Ok(values.into_tensor())
}

pub fn find_range<T: Element>(
    input: &Tensor,
    axes: &[usize],
    nan: Nan,
) -> Result<(Tensor, Tensor)> {
    refuse_gradients(input)?;
    let mut min = Output::<T>::for_reduction(input, axes)?;
    let mut max = Output::<T>::for_reduction(input, axes)?;
    reduce(input, axes, nan, Outputs::new().min(&mut min.slice).max(&mut max.slice))?;
    Ok((min.into_tensor(), max.into_tensor()))
}

pub fn find_indices<T: Element>(
    input: &Tensor,
    axes: &[usize],
    nan: Nan,
    extreme: Extreme,
) -> Result<Tensor> {
    let mut indices = Output::<u32>::for_reduction(input, axes)?;
    reduce::<T>(input, axes, nan, extreme.bind_indices(Outputs::new(), &mut indices.slice))?;
    Ok(indices.into_tensor())
}

/// `axis` is the last.
pub fn find_top_k<T: Element>(
    input: &Tensor,
    axis: usize,
    k: usize,
    nan: Nan,
) -> Result<(Tensor, Tensor)> {
    refuse_gradients(input)?;
    // The call refuses a larger `k`, so nothing is allocated for it.
    let shape = [&input.dims()[..axis], &[k.min(input.dims()[axis])]].concat();
    let mut output = IndexedOutput::<T>::allocate(input, shape)?;
    enqueue::<T>(input, &[axis], nan, |queue, slice, reduction| {
        queue.top_k(slice, reduction, k, output.bind(Extreme::Greatest))
    })?;
    Ok(output.into_tensors())
}

pub fn scan<T: Element>(
    input: &Tensor,
    axis: usize,
    nan: Nan,
    extreme: Extreme,
) -> Result<(Tensor, Tensor)> {
    refuse_gradients(input)?;
    let mut output = IndexedOutput::<T>::allocate(input, input.dims().into())?;
    if input.elem_count() != 0 {
        enqueue::<T>(input, &[axis], nan, |queue, slice, reduction| {
            queue.scan(slice, reduction, Scan::forward(), output.bind(extreme))
        })?;
    }
    Ok(output.into_tensors())
}

pub fn filter<T: Element>(
    input: &Tensor,
    axes: &[usize],
    windows: &[Window],
    nan: Nan,
    extreme: Extreme,
) -> Result<Tensor> {
    refuse_gradients(input)?;
    let mut values = Output::<T>::allocate(input, input.dims().into())?;
    if input.elem_count() != 0 {
        enqueue::<T>(input, axes, nan, |queue, slice, reduction| {
            queue.reduce_window(slice, reduction, windows, extreme.bind_values(&mut values.slice))
        })?;
    }
    Ok(values.into_tensor())
}

/// Calls `call` with `limit` as the host library's bound, while its storage is locked.
fn with_bound<T: Element>(
    limit: Limit,
    what: &'static str,
    call: impl FnOnce(Bound<T>) -> Result<()>,
) -> Result<()> {
    match limit {
        Limit::None => call(Bound::None),
        Limit::Value(value) if value.dtype == T::DTYPE => {
            let bytes = &value.bits.to_le_bytes()[..size_of::<T>()];
            call(Bound::Value(bytemuck::pod_read_unaligned(bytes)))
        }
        Limit::Value(value) => {
            bail!("{what} has dtype {}, expected {}", value.dtype, T::DTYPE)
        }
        Limit::Tensor(tensor) => {
            let (storage, _) = tensor.storage_and_layout();
            call(Bound::Each(&make_view::<T>(tensor, &storage)?))
        }
    }
}

pub fn clamp<T: Element>(input: &Tensor, [min, max]: [Limit; 2], nan: Nan) -> Result<Tensor> {
    let mut output = Output::<T>::allocate(input, input.dims().into())?;
    for limit in [min, max] {
        if let Limit::Tensor(bound) = limit {
            check_same_device(input, bound, "cuda_clamp")?;
        }
    }
    let (storage, _) = input.storage_and_layout();
    let view = make_view::<T>(input, &storage)?;
    with_bound(min, "min", |min| {
        with_bound(max, "max", |max| {
            with_queue(output.device, |queue| match nan {
                Nan::Propagate => queue.clamp(&view, min, max, &mut output.slice),
                Nan::Ignore => queue.clamp_number(&view, min, max, &mut output.slice),
            })
        })
    })?;
    Ok(output.into_tensor())
}
