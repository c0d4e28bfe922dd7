//! The functions whose dense outputs are extremes and their indices: reductions, scans, filters,
//! segments and scatter.

use cuda_minmax_host::{Bound as ClampBound, Error, Nan, OldValues, Queue, Scan, Window};
use pyo3::exceptions::{PyNotImplementedError, PyRuntimeError};
use pyo3::prelude::*;

use crate::array::{Array, Importer};
use crate::outputs::{OutputArrays, OutputKind};
use crate::queues::{FrameworkStream, StreamArgument};
use crate::{Object, select_nan_policy};

/// The arguments that every function here has.
struct Call<'py> {
    importer: Importer<'py>,
    input: Array,
    outputs: OutputArrays,
    nan: Nan,
}

/// Each group is an implementation with its own parameters, and the Python functions that call it,
/// each with its outputs.
macro_rules! define_functions {
    ($($implementation:ident $parameters:tt { $($name:ident: $kinds:tt,)* })*) => {
        $($(define_functions!(@one $name $kinds $implementation $parameters);)*)*

        pub fn add_functions(module: &Bound<PyModule>) -> PyResult<()> {
            $($(module.add_function(wrap_pyfunction!($name, module)?)?;)*)*
            Ok(())
        }
    };
    (@one $name:ident [$($kind:ident),+] $implementation:ident ($($parameter:ident: $type:ty),*)) => {
        #[pyfunction]
        #[allow(clippy::too_many_arguments, reason = "they are those of the PyTorch schema")]
        fn $name(
            outputs: [Object; [$(OutputKind::$kind),+].len()],
            stream: Option<StreamArgument>,
            input: &Object,
            $($parameter: $type,)*
            ignore_nan: bool,
        ) -> PyResult<bool> {
            let (importer, input) = Importer::start(input, stream)?;
            let kinds = [$(OutputKind::$kind),+];
            let Some(outputs) = OutputArrays::import(&importer, &outputs, &kinds)? else {
                return Ok(false);
            };
            let nan = select_nan_policy(ignore_nan);
            $implementation(Call { importer, input, outputs, nan }, $($parameter),*)
        }
    };
}

define_functions! {
    reduce(axes: Vec<usize>) {
        amax: [Max],
        amin: [Min],
        aminmax: [Min, Max],
        argmax: [Argmax],
        argmin: [Argmin],
    }
    scan(axis: usize) {
        cummax: [Max, Argmax],
        cummin: [Min, Argmin],
    }
    reduce_window(axes: Vec<usize>, sizes: Vec<usize>, origins: Vec<isize>) {
        maximum_filter: [Max],
        minimum_filter: [Min],
    }
    reduce_segments(offsets: Object, axis: usize) {
        segment_amax: [Max],
        segment_amin: [Min],
        segment_aminmax: [Min, Max],
        segment_amax_indexed: [Max, Argmax],
        segment_amin_indexed: [Min, Argmin],
        segment_aminmax_indexed: [Min, Argmin, Max, Argmax],
    }
    scatter(index: Object, source: Object, axis: usize, include_self: bool) {
        scatter_amax: [Max],
        scatter_amin: [Min],
        scatter_amax_indexed: [Max, Argmax],
        scatter_amin_indexed: [Min, Argmin],
    }
}

fn reduce(Call { importer, input, mut outputs, nan }: Call, axes: Vec<usize>) -> PyResult<bool> {
    importer
        .enqueue(|queue| queue.reduce(&input, input.reduce_along(&axes).nan(nan), outputs.bind()))
}

fn scan(Call { importer, mut input, mut outputs, nan }: Call, axis: usize) -> PyResult<bool> {
    if input.span.len == 0 {
        return Ok(true);
    }
    if input.shape.is_empty() {
        (input.shape, input.strides) = (vec![1], vec![1]);
    }
    let reduction = input.reduce_along(&[axis]).nan(nan);
    let scan = Scan::forward().last_among_equals();
    importer.enqueue(|queue| queue.scan(&input, reduction, scan, outputs.bind()))
}

/// `sizes` and `origins` have an item for each of `axes`.
fn reduce_window(
    Call { importer, input, mut outputs, nan }: Call,
    axes: Vec<usize>,
    sizes: Vec<usize>,
    origins: Vec<isize>,
) -> PyResult<bool> {
    if input.span.len == 0 {
        return Ok(true);
    }
    if axes.is_empty() {
        return importer.enqueue(|queue| copy(queue, &input, outputs.get_values()));
    }
    let windows = sizes.iter().zip(origins).map(|(&size, it)| Window::centered(size).origin(it));
    let (windows, reduction) = (Vec::from_iter(windows), input.reduce_along(&axes).nan(nan));
    importer.enqueue(|queue| queue.reduce_window(&input, reduction, &windows, outputs.bind()))
}

/// The outputs have the axis of segments first.
fn reduce_segments(
    Call { importer, input, mut outputs, nan }: Call,
    offsets: Object,
    axis: usize,
) -> PyResult<bool> {
    // The minimum of an empty segment would be the byte 255.
    if input.is_bool {
        let message = "data has dtype bool, expected an integer or a float";
        return Err(PyNotImplementedError::new_err(message));
    }
    let offsets = import_contiguous(&importer, &offsets, "offsets")?;
    let reduction = input.reduce_along(&[axis]).nan(nan);
    importer
        .enqueue(|queue| queue.reduce_segments(&input, reduction, &offsets, None, outputs.bind()))
}

/// The input holds the old values. The outputs, and an `index` of several axes, have `axis` first.
fn scatter(
    Call { importer, input, mut outputs, nan }: Call,
    index: Object,
    source: Object,
    axis: usize,
    include_self: bool,
) -> PyResult<bool> {
    let index = import_contiguous(&importer, &index, "index")?;
    let source = importer.import(&source, "src")?;
    // The host library would refuse these only after the copy had overwritten them.
    if [&index, &source].iter().any(|argument| argument.overlaps(outputs.get_values())) {
        return Ok(false);
    }
    let input = input.move_axis_first(axis)?;
    let old_values = if include_self { OldValues::Include } else { OldValues::Exclude };
    let reduction = source.reduce_along(&[axis]).nan(nan);
    importer.enqueue(|queue| {
        copy(queue, &input, outputs.get_values())?;
        queue.scatter_reduce(&source, reduction, &index, input.shape[0], old_values, outputs.bind())
    })
}

fn import_contiguous(importer: &Importer, object: &Object, name: &str) -> PyResult<Array> {
    let array = importer.import(object, name)?;
    if !array.is_dense() {
        let message =
            format!("{name} has strides {:?}, expected a contiguous array", array.strides);
        return Err(PyRuntimeError::new_err(message));
    }
    Ok(array)
}

/// A clamp with no bounds.
fn copy(
    queue: &mut Queue<FrameworkStream>,
    source: &Array,
    destination: &mut Array,
) -> Result<(), Error> {
    if source.has_same_elements(destination) {
        return Ok(());
    }
    queue.clamp(&source.view(), ClampBound::None, ClampBound::None, &mut destination.view_mut())
}
