//! The entry points.

use cuda_minmax::op::{Max, Maximum};
use cuda_minmax::{bf16, f16};

use super::dense::clamp_dense;
use super::params::{DenseClampParams, StridedClampParams};
use super::strided::clamp_strided;
use crate::common::vector::count_vector_lanes;
use crate::common::{DType, Kernel, KernelAttributes, Nan};
use crate::{entry, entry_table};

/// Which of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Contiguous arrays, and one value for each bound.
    ScalarBounds,
    /// Contiguous arrays, of which a bound may be one.
    ArrayBounds,
    /// Any layouts.
    Strided,
}

/// The kernel for a real `dtype`.
pub fn select_kernel(strategy: Strategy, nan: Nan, dtype: DType) -> &'static Kernel {
    let nan = if dtype.is_float() { nan } else { Nan::Propagate };
    find_kernel(dtype, &[strategy as u8, nan as u8])
}

const ATTRIBUTES: KernelAttributes =
    KernelAttributes { uses_dependent_launch: true, ..KernelAttributes::DEFAULT };
const SCALAR_BOUNDS_ATTRIBUTES: KernelAttributes =
    KernelAttributes { min_blocks_per_multiprocessor: Some(2), ..ATTRIBUTES };

macro_rules! clamps {
    ($nan:ident, $op:ty: $($type:ident)*) => {
        &[$(&[
            entry!("clamp", [Strategy::ScalarBounds, Nan::$nan], $type, SCALAR_BOUNDS_ATTRIBUTES,
                DenseClampParams, clamp_dense::<$type, $op, { count_vector_lanes(size_of::<$type>()) }, false>),
            entry!("clamp", [Strategy::ArrayBounds, Nan::$nan], $type, ATTRIBUTES,
                DenseClampParams, clamp_dense::<$type, $op, { count_vector_lanes(size_of::<$type>()) }, true>),
            entry!("clamp", [Strategy::Strided, Nan::$nan], $type, ATTRIBUTES,
                StridedClampParams, clamp_strided::<$type, $op, { count_vector_lanes(size_of::<$type>()) }>),
        ]),*]
    };
}

entry_table![
    clamps!(Propagate, Maximum: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64),
    clamps!(Ignore, Max: f16 bf16 f32 f64),
];
