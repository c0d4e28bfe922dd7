//! The entry points.

use super::params::{Params, count_group_words, count_planes};
use super::reduce_window;
use crate::common::{DType, Kernel, KernelAttributes};
use crate::{entry, entry_table};

/// The kernel for a real `dtype`.
pub fn select_kernel(dtype: DType) -> &'static Kernel {
    find_kernel(dtype.to_unsigned(), &[])
}

macro_rules! widths {
    ($($type:ident: $registers:literal),*) => {
        &[$(entry!("window", [], $type, KernelAttributes::limit_registers($registers), Params,
            reduce_window::<$type, { count_group_words(size_of::<$type>()) }, { count_planes(size_of::<$type>()) }>)),*]
    };
}

entry_table![&[widths!(u8: 64, u16: 64, u32: 64, u64: 128)]];
