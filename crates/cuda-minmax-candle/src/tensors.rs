//! candle's tensors as the host library's inputs and outputs.

use bytemuck::Pod;
use candle_core::cuda::CudaDType;
use candle_core::op::BackpropOp;
use candle_core::{CudaDevice, Error, Result, Storage, Tensor, bail};
use cuda_minmax_host::cudarc::driver::{CudaSlice, CudaView, DeviceRepr};
use cuda_minmax_host::{Bound, Error as HostError, Nan, Outputs, Queue, Reduction, Scalar, View};

use crate::queues::with_queue;

pub trait Element: Scalar + CudaDType + DeviceRepr + Pod {}

impl<T: Scalar + CudaDType + DeviceRepr + Pod> Element for T {}

#[derive(Clone, Copy)]
pub enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    pub fn bind_values<T: Element>(self, values: &mut CudaSlice<T>) -> Outputs<'_, T> {
        match self {
            Self::Least => Outputs::new().min(values),
            Self::Greatest => Outputs::new().max(values),
        }
    }

    pub fn bind_indices<'a, T>(
        self,
        outputs: Outputs<'a, T>,
        indices: &'a mut CudaSlice<u32>,
    ) -> Outputs<'a, T> {
        match self {
            Self::Least => outputs.argmin(indices),
            Self::Greatest => outputs.argmax(indices),
        }
    }
}

fn get_slice<T: Element>(storage: &Storage) -> Result<&CudaSlice<T>> {
    match storage {
        Storage::Cuda(storage) => T::as_cuda_slice(storage),
        _ => bail!("cuda-minmax needs a tensor on a CUDA device"),
    }
}

pub fn refuse_gradients(tensor: &Tensor) -> Result<()> {
    if tensor.track_op() {
        bail!("cuda-minmax has no backward pass, and a tensor tracks gradients: detach it first")
    }
    Ok(())
}

pub fn check_same_device(input: &Tensor, other: &Tensor, op: &'static str) -> Result<()> {
    if other.device().same_device(input.device()) {
        return Ok(());
    }
    let [lhs, rhs] = [input, other].map(|tensor| tensor.device().location());
    Err(Error::DeviceMismatchBinaryOp { lhs, rhs, op }.bt())
}

/// `storage` is that of `tensor`.
pub fn make_view<'a, T: Element>(
    tensor: &Tensor,
    storage: &'a Storage,
) -> Result<View<&'a CudaSlice<T>>> {
    refuse_gradients(tensor)?;
    let view = View::new(get_slice(storage)?, tensor.dims(), tensor.stride());
    Ok(view.offset(tensor.layout().start_offset()))
}

/// Makes `call` on the device's queue, with the storage of `input` and a reduction of its `axes`.
pub fn enqueue<T: Element>(
    input: &Tensor,
    axes: &[usize],
    nan: Nan,
    call: impl FnOnce(&mut Queue, &CudaSlice<T>, Reduction) -> std::result::Result<(), HostError>,
) -> Result<()> {
    let (storage, layout) = input.storage_and_layout();
    let slice = get_slice(&storage)?;
    let reduction = Reduction::view(input.dims(), input.stride(), axes);
    let reduction = reduction.offset(layout.start_offset()).nan(nan);
    with_queue(input.device().as_cuda_device()?, |queue| call(queue, slice, reduction))
}

/// Calls `call` with the elements of `tensor` in row-major order, copied if they are not so stored.
pub fn with_contiguous<T: Element>(
    tensor: &Tensor,
    call: impl FnOnce(&CudaView<T>) -> Result<()>,
) -> Result<()> {
    let Some((start, end)) = tensor.layout().contiguous_offsets() else {
        return call(&Output::<T>::copy_from(tensor)?.slice.as_view());
    };
    let (storage, _) = tensor.storage_and_layout();
    call(&get_slice::<T>(&storage)?.slice(start..end))
}

/// A dense result that a kernel is yet to write.
pub struct Output<'a, T> {
    pub slice: CudaSlice<T>,
    shape: Vec<usize>,
    pub device: &'a CudaDevice,
}

impl<'a, T: Element> Output<'a, T> {
    pub fn allocate(input: &'a Tensor, shape: Vec<usize>) -> Result<Self> {
        let device = input.device().as_cuda_device()?;
        // SAFETY: it is read only after a call that writes every element.
        let slice = unsafe { device.alloc(shape.iter().product()) }?;
        Ok(Self { slice, shape, device })
    }

    pub fn for_reduction(input: &'a Tensor, axes: &[usize]) -> Result<Self> {
        let kept_axes = (0..input.rank()).filter(|axis| !axes.contains(axis));
        Self::allocate(input, kept_axes.map(|axis| input.dims()[axis]).collect())
    }

    /// It copies by a clamp with no bounds: candle has no strided copy of `i16` or `i32`.
    pub fn copy_from(source: &'a Tensor) -> Result<Self> {
        let mut output = Self::allocate(source, source.dims().into())?;
        let (storage, _) = source.storage_and_layout();
        let view = make_view::<T>(source, &storage)?;
        with_queue(output.device, |queue| {
            queue.clamp(&view, Bound::None, Bound::None, &mut output.slice)
        })?;
        Ok(output)
    }

    pub fn into_tensor(self) -> Tensor {
        let storage = Storage::Cuda(T::wrap_cuda_slice(self.slice, self.device.clone()));
        Tensor::from_storage(storage, self.shape, BackpropOp::none(), false)
    }
}

/// The outputs for one extreme and its indices.
pub struct IndexedOutput<'a, T> {
    values: Output<'a, T>,
    indices: Output<'a, u32>,
}

impl<'a, T: Element> IndexedOutput<'a, T> {
    /// Allocates indices for `values`.
    pub fn new(input: &'a Tensor, values: Output<'a, T>) -> Result<Self> {
        Ok(Self { indices: Output::allocate(input, values.shape.clone())?, values })
    }

    pub fn allocate(input: &'a Tensor, shape: Vec<usize>) -> Result<Self> {
        Self::new(input, Output::allocate(input, shape)?)
    }

    pub fn bind(&mut self, extreme: Extreme) -> Outputs<'_, T> {
        extreme.bind_indices(extreme.bind_values(&mut self.values.slice), &mut self.indices.slice)
    }

    pub fn into_tensors(self) -> (Tensor, Tensor) {
        (self.values.into_tensor(), self.indices.into_tensor())
    }
}
