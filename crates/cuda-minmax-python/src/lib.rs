//! `cuda_minmax._native`: enqueues the host library's calls on DLPack arrays.
//!
//! The Python package computes shapes and allocates. Each function here takes the outputs and the
//! stream, and returns `false`, with its arguments unchanged, if a kernel cannot write those outputs.

mod array;
mod extremes;
mod outputs;
mod queues;
mod scalar;

use array::{Array, Importer};
use cuda_minmax_host::{Bound as ClampBound, Error, Nan, Outputs};
use pyo3::prelude::*;
use queues::StreamArgument;

type Object<'py> = Bound<'py, PyAny>;

fn select_nan_policy(ignore_nan: bool) -> Nan {
    if ignore_nan { Nan::Ignore } else { Nan::Propagate }
}

/// Each bound is an array, a number or neither.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "a PyTorch schema has no union of tensor and number")]
fn clamp(
    outputs: [Object; 1],
    stream: Option<StreamArgument>,
    input: &Object,
    min_array: Option<&Object>,
    max_array: Option<&Object>,
    min_number: Option<&Object>,
    max_number: Option<&Object>,
    ignore_nan: bool,
) -> PyResult<bool> {
    let (importer, input) = Importer::start(input, stream)?;
    let mut output = importer.import_output(&outputs[0])?;
    let import = |array: Option<_>, name| array.map(|it| importer.import(it, name)).transpose();
    let convert = |number: Option<_>, name| {
        number.map(|it| scalar::convert_bound(it, input.span.dtype, name)).transpose()
    };
    let arrays = [import(min_array, "min")?, import(max_array, "max")?];
    let numbers = [convert(min_number, "min")?, convert(max_number, "max")?];
    importer.enqueue(|queue| {
        let views = arrays.each_ref().map(|array| array.as_ref().map(Array::view));
        let [min, max] = [0, 1].map(|side| match (&views[side], numbers[side]) {
            (Some(view), _) => ClampBound::Each(view),
            (None, Some(number)) => ClampBound::Value(number),
            (None, None) => ClampBound::None,
        });
        let is_in_place = input.has_same_elements(&output);
        let output = &mut output.view_mut();
        match (is_in_place, ignore_nan) {
            (true, false) => queue.clamp_in_place(output, min, max),
            (true, true) => queue.clamp_number_in_place(output, min, max),
            (false, false) => queue.clamp(&input.view(), min, max, output),
            (false, true) => queue.clamp_number(&input.view(), min, max, output),
        }
    })
}

/// The outputs are the values and the indices, with each row's `k` results last.
#[pyfunction]
fn topk(
    outputs: [Object; 2],
    stream: Option<StreamArgument>,
    input: &Object,
    k: usize,
    axis: usize,
    largest: bool,
    ignore_nan: bool,
) -> PyResult<bool> {
    let (importer, input) = Importer::start(input, stream)?;
    let mut values = importer.import_output(&outputs[0])?;
    let mut indices = importer.import_output(&outputs[1])?;
    if !(values.is_dense() && indices.is_dense()) {
        return Ok(false);
    }
    // The host library refuses an empty axis, which PyTorch accepts for k = 0.
    if k == 0 {
        return Ok(true);
    }
    let axes = if input.shape.is_empty() { &[][..] } else { &[axis] };
    // For PyTorch NaN is the greatest value, so among the smallest it ranks last.
    let reduction = input.reduce_along(axes).nan(select_nan_policy(ignore_nan || !largest));
    importer.enqueue(|queue| {
        let outputs = if largest {
            Outputs::new().max(&mut values).argmax(&mut indices)
        } else {
            Outputs::new().min(&mut values).argmin(&mut indices)
        };
        queue.top_k(&input, reduction, k, outputs)
    })
}

/// Waits for a stream of the GPU that holds `array`, and raises any error that a kernel reported.
#[pyfunction]
fn synchronize(stream: Option<StreamArgument>, array: &Object) -> PyResult<()> {
    let (importer, _) = Importer::start(array, stream)?;
    importer.enqueue(|queue| queue.synchronize()).map(drop)
}

/// PyTorch raises `RuntimeError` for all of these causes.
fn convert_error(error: Error) -> PyErr {
    pyo3::exceptions::PyRuntimeError::new_err(error.to_string())
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{clamp, synchronize, topk};

    #[pymodule_init]
    fn initialize(module: &Bound<PyModule>) -> PyResult<()> {
        crate::extremes::add_functions(module)
    }
}
