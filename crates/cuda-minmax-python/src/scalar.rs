//! Python numbers as clamp bounds, converted as PyTorch converts them.

use cuda_minmax_host::{AnyScalar, DType, bf16, f16};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::Object;

/// `name` is the parameter's, for errors.
pub fn convert_bound(number: &Object, dtype: DType, name: &str) -> PyResult<AnyScalar> {
    let scalar = if dtype.is_float() {
        convert_float(number.extract()?, dtype)
    } else {
        convert_integer(number.extract()?, dtype)
    };
    scalar.ok_or_else(|| {
        let message = format!("{name} = {number} cannot be converted to {dtype} without overflow");
        PyRuntimeError::new_err(message)
    })
}

/// Halves are compared as `f32`, so only a bound beyond that range overflows.
fn convert_float(value: f64, dtype: DType) -> Option<AnyScalar> {
    match dtype {
        DType::F64 => Some(value.into()),
        _ if value.is_finite() && value.abs() > f32::MAX.into() => None,
        DType::F16 => Some(f16::from_f32(value as f32).into()),
        DType::Bf16 => Some(bf16::from_f32(value as f32).into()),
        _ => Some((value as f32).into()),
    }
}

/// For an unsigned type, a negative bound down to `-MAX` wraps.
fn convert_integer(value: i128, dtype: DType) -> Option<AnyScalar> {
    let mask = u64::MAX >> (64 - 8 * dtype.size());
    let max = i128::from(mask >> u32::from(dtype.is_signed()));
    let min = -max - i128::from(dtype.is_signed());
    (min..=max).contains(&value).then_some(AnyScalar { dtype, bits: value as u64 & mask })
}
