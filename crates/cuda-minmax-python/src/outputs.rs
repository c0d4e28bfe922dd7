//! The arrays that receive extremes and their indices.

use cuda_minmax_host::{AnyScalar, Outputs};
use pyo3::prelude::*;

use crate::Object;
use crate::array::{Array, Importer};
use crate::queues::FrameworkStream;

#[derive(Clone, Copy)]
pub enum OutputKind {
    Min,
    Max,
    Argmin,
    Argmax,
}

/// One item for each `OutputKind`.
pub struct OutputArrays([Option<Array>; 4]);

impl OutputArrays {
    /// Returns `None` if one is not dense.
    pub fn import(
        importer: &Importer,
        objects: &[Object],
        kinds: &[OutputKind],
    ) -> PyResult<Option<Self>> {
        let mut arrays = [const { None }; 4];
        for (object, &kind) in objects.iter().zip(kinds) {
            arrays[kind as usize] = Some(importer.import_output(object)?);
        }
        Ok(arrays.iter().flatten().all(Array::is_dense).then_some(Self(arrays)))
    }

    /// The `Min` output, or else the `Max` one.
    pub fn get_values(&mut self) -> &mut Array {
        self.0[..2].iter_mut().flatten().next().expect("the operation has a value output")
    }

    pub fn bind(&mut self) -> Outputs<'_, AnyScalar, FrameworkStream> {
        let setters = [Outputs::min, Outputs::max, Outputs::argmin, Outputs::argmax];
        let mut outputs = Outputs::new();
        for (array, set) in self.0.iter_mut().zip(setters) {
            if let Some(array) = array {
                outputs = set(outputs, array);
            }
        }
        outputs
    }
}
