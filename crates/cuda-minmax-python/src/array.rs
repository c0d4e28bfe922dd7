//! DLPack arrays as the host library's buffers.

use cuda_minmax_host::{
    AccessRequest, AnyScalar, Buffer, BufferAccess, BufferMut, DType, DeviceSpan, Error, Queue,
    Reduction, View,
};
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDeviceType};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::from_dlpack;
use dlpark::{DlpackFlags, TensorRef};
use pyo3::exceptions::{PyBufferError, PyNotImplementedError, PyRuntimeError, PyTypeError};
use pyo3::prelude::*;

use crate::queues::{FrameworkStream, StreamArgument, with_queue};
use crate::{Object, convert_error};

/// A strided array on a GPU. Its Python object, which outlives the call, owns the memory.
pub struct Array {
    /// From the first element to the last.
    pub span: DeviceSpan,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    /// The kernels take a `bool` as a `u8`.
    pub is_bool: bool,
    device: usize,
}

impl Array {
    /// `name` is the parameter's, for errors.
    fn new(tensor: &TensorRef, name: &str) -> PyResult<Self> {
        let device = tensor.device();
        if ![DLDeviceType::CUDA, DLDeviceType::CUDAMANAGED].contains(&device.device_type) {
            let location = match device.device_type {
                DLDeviceType::CPU | DLDeviceType::CUDAHOST => "the CPU".into(),
                DLDeviceType(code) => format!("DLPack device type {code}"),
            };
            let message = format!("{name} is on {location}, expected a CUDA device");
            return Err(PyRuntimeError::new_err(message));
        }
        let dtype = convert_dtype(tensor.dtype(), name)?;
        let shape: Vec<_> = tensor.shape().iter().map(|&size| size as usize).collect();
        let signed_strides = tensor.strides_or_compact().map_err(convert_dlpack_error)?;
        let is_empty = tensor.num_elements() == 0;
        // A stride that is never stepped along may have any value.
        let strides = shape.iter().zip(&*signed_strides).map(|(&size, &stride)| {
            if is_empty || size == 1 { Ok(1) } else { usize::try_from(stride) }
        });
        let strides: Vec<_> = strides.collect::<Result<_, _>>().map_err(|_| {
            PyBufferError::new_err(format!("{name} has negative strides {signed_strides:?}"))
        })?;
        if !is_empty && tensor.data_ptr().is_null() {
            return Err(PyRuntimeError::new_err(format!("{name} has no storage")));
        }
        let len = shape.iter().zip(&strides).fold(usize::from(!is_empty), |len, (size, stride)| {
            len.saturating_add(if is_empty { 0 } else { (size - 1).saturating_mul(*stride) })
        });
        let address = tensor.data_ptr() as u64 + tensor.byte_offset();
        let span = DeviceSpan { address, len, dtype };
        let is_bool = tensor.dtype().code == DLDataTypeCode::BOOL;
        Ok(Self { span, shape, strides, is_bool, device: device.device_id as usize })
    }

    /// Whether it is row-major, with no gaps.
    pub fn is_dense(&self) -> bool {
        let axes = self.shape.iter().zip(&self.strides).rev();
        let count = axes.into_iter().try_fold(1, |expected, (&size, &stride)| {
            (size == 1 || stride == expected).then(|| expected * size)
        });
        self.span.len == 0 || count.is_some()
    }

    pub fn has_same_elements(&self, other: &Self) -> bool {
        (self.span, &self.shape, &self.strides) == (other.span, &other.shape, &other.strides)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let [first, second] = [self.span, other.span].map(|DeviceSpan { address, len, dtype }| {
            address..address.saturating_add(len.saturating_mul(dtype.size()) as u64)
        });
        first.start.max(second.start) < first.end.min(second.end)
    }

    pub fn move_axis_first(mut self, axis: usize) -> PyResult<Self> {
        let dimensions = self.shape.len();
        if axis >= dimensions {
            return Err(convert_error(Error::NoSuchAxis { axis, dimensions }));
        }
        self.shape[..=axis].rotate_right(1);
        self.strides[..=axis].rotate_right(1);
        Ok(self)
    }

    pub fn view(&self) -> View<&Self> {
        View::new(self, &self.shape, &self.strides)
    }

    pub fn view_mut(&mut self) -> View<&mut Self> {
        let (shape, strides) = (self.shape.clone(), self.strides.clone());
        View::new(self, &shape, &strides)
    }

    pub fn reduce_along(&self, axes: &[usize]) -> Reduction {
        Reduction::view(&self.shape, &self.strides, axes)
    }
}

// SAFETY: the call runs on the stream on which the array's library orders its uses and frees it.
unsafe impl Buffer<AnyScalar, FrameworkStream> for Array {
    fn begin_read<'a>(
        &'a self,
        request: AccessRequest<'a, FrameworkStream>,
    ) -> Result<BufferAccess<'a>, Error> {
        // The driver does not give a stream's id during a capture, and a graph has its own scratch.
        if !request.is_capturing {
            request.stream.wait_if_handle_was_reused()?;
        }
        Ok(BufferAccess::new(self.span))
    }
}

// SAFETY: as above, and `Importer::import_output` refuses a read-only array.
unsafe impl BufferMut<AnyScalar, FrameworkStream> for Array {
    fn begin_write<'a>(
        &'a mut self,
        _: AccessRequest<'a, FrameworkStream>,
    ) -> Result<BufferAccess<'a>, Error> {
        Ok(BufferAccess::new(self.span))
    }
}

fn convert_dtype(DLDataType { code, bits, lanes }: DLDataType, name: &str) -> PyResult<DType> {
    use DLDataTypeCode as Code;
    Ok(match (code, bits, lanes) {
        (Code::INT, 8, 1) => DType::I8,
        (Code::INT, 16, 1) => DType::I16,
        (Code::INT, 32, 1) => DType::I32,
        (Code::INT, 64, 1) => DType::I64,
        (Code::UINT | Code::BOOL, 8, 1) => DType::U8,
        (Code::UINT, 16, 1) => DType::U16,
        (Code::UINT, 32, 1) => DType::U32,
        (Code::UINT, 64, 1) => DType::U64,
        (Code::FLOAT, 16, 1) => DType::F16,
        (Code::BFLOAT, 16, 1) => DType::Bf16,
        (Code::FLOAT, 32, 1) => DType::F32,
        (Code::FLOAT, 64, 1) => DType::F64,
        _ => {
            let found = match code {
                Code::COMPLEX => format!("complex{bits}"),
                Code(code) => format!("DLPack type code {code} with {lanes} x {bits} bits"),
            };
            return Err(PyNotImplementedError::new_err(format!(
                "{name} has dtype {found}, expected bool, an integer or a float of 16 to 64 bits"
            )));
        }
    })
}

fn convert_dlpack_error(error: dlpark::tensor::Error) -> PyErr {
    PyBufferError::new_err(error.to_string())
}

/// Imports the arrays of one call, for one stream of one GPU.
pub struct Importer<'py> {
    py: Python<'py>,
    device: usize,
    stream: StreamArgument<'py>,
    exchange: Option<ExchangeApi>,
}

impl<'py> Importer<'py> {
    /// Imports `input`. With no `stream`, DLPack's C exchange API gives the library's current one.
    pub fn start(
        input: &Object<'py>,
        stream: Option<StreamArgument<'py>>,
    ) -> PyResult<(Self, Array)> {
        let (array, stream, exchange) = match stream {
            Some(stream) => (import_on_stream(input, "input", &stream)?.0, stream, None),
            None => {
                let api = ExchangeApi::from_object(input.as_borrowed())?.ok_or_else(|| {
                    PyTypeError::new_err("input lacks DLPack's C exchange API: use PyTorch 2.11+")
                })?;
                let (array, handle) = import_by_exchange(input, "input", &api)?;
                (array, StreamArgument(handle, None), Some(api))
            }
        };
        Ok((Self { py: input.py(), device: array.device, stream, exchange }, array))
    }

    pub fn import(&self, object: &Object, name: &str) -> PyResult<Array> {
        Ok(self.import_with_flags(object, name)?.0)
    }

    pub fn import_output(&self, object: &Object) -> PyResult<Array> {
        let (array, flags) = self.import_with_flags(object, "out")?;
        if flags.contains(DlpackFlags::READ_ONLY) {
            return Err(PyRuntimeError::new_err("out is read-only"));
        }
        Ok(array)
    }

    fn import_with_flags(&self, object: &Object, name: &str) -> PyResult<(Array, DlpackFlags)> {
        let (array, flags) = match &self.exchange {
            Some(api) => (import_by_exchange(object, name, api)?.0, DlpackFlags::empty()),
            None => import_on_stream(object, name, &self.stream)?,
        };
        if array.device != self.device {
            let (found, expected) = (array.device, self.device);
            let message = format!("{name} is on cuda:{found}, and input is on cuda:{expected}");
            return Err(PyRuntimeError::new_err(message));
        }
        Ok((array, flags))
    }

    /// Makes `call` on the stream's queue. Returns `false` if it refuses an output that overlaps.
    pub fn enqueue(
        &self,
        call: impl FnOnce(&mut Queue<FrameworkStream>) -> Result<(), Error> + Send,
    ) -> PyResult<bool> {
        match with_queue(self.py, self.device, &self.stream, call) {
            Ok(()) => Ok(true),
            Err(Error::Overlap { .. } | Error::OverlappingView { .. }) => Ok(false),
            Err(error) => Err(convert_error(error)),
        }
    }
}

/// Also returns the handle of the library's current stream.
fn import_by_exchange(object: &Object, name: &str, api: &ExchangeApi) -> PyResult<(Array, usize)> {
    api.with_tensor_view_no_sync(object.as_borrowed(), |tensor, stream| {
        // SAFETY: the producer keeps the descriptor valid during this callback.
        let tensor = unsafe { TensorRef::from_raw(tensor) }.map_err(convert_dlpack_error)?;
        Ok((Array::new(&tensor, name)?, stream as usize))
    })?
}

fn import_on_stream(
    object: &Object,
    name: &str,
    stream: &StreamArgument,
) -> PyResult<(Array, DlpackFlags)> {
    let imported = from_dlpack(object.as_borrowed(), Some(stream), None)?;
    if imported.flags().contains(DlpackFlags::IS_COPIED) {
        // Nothing would keep the copy alive until the kernel has run.
        return Err(PyBufferError::new_err(format!("{name} can only be exported as a copy")));
    }
    let tensor = imported.validate().map_err(convert_dlpack_error)?;
    Ok((Array::new(&tensor, name)?, imported.flags()))
}
