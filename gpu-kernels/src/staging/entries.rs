//! The entry points.

use super::params::{ClearParams, PackParams, TransposeParams};
use super::transpose::transpose;
use super::{clear, pack};
use crate::common::{DType, Kernel, KernelAttributes};
use crate::{entry, entry_table};

/// Which of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `clear`, whose dtype is `u8`.
    Clear,
    /// `pack`.
    Pack,
    /// `transpose`.
    Transpose,
}

/// The kernel for a real `dtype`.
pub fn select_kernel(stage: Stage, dtype: DType) -> &'static Kernel {
    find_kernel(dtype.to_unsigned(), &[stage as u8])
}

macro_rules! widths {
    ($stage:ident, $params:ty, $body:ident) => {
        widths!($stage, $params, $body: u8 u16 u32 u64)
    };
    ($stage:ident, $params:ty, $body:ident: $($type:ident)*) => {
        &[$(entry!("staging", [Stage::$stage], $type, KernelAttributes::DEPENDENT, $params, $body::<$type>)),*]
    };
}

entry_table![&[
    &[entry!("staging", [Stage::Clear], u8, KernelAttributes::DEPENDENT, ClearParams, clear)],
    widths!(Pack, PackParams, pack),
    widths!(Transpose, TransposeParams, transpose),
]];
