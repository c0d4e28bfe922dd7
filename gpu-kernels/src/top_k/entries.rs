//! The entry points.

use super::descend::descend;
use super::group_maxima::store_group_maxima;
use super::merge_sort::merge_sort;
use super::params::*;
use super::radix_select::radix_select;
use super::short_rows::select_in_short_rows;
use crate::common::{DType, Kernel, KernelAttributes};
use crate::{entry, entry_table};

/// Which of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `short_rows` with 8 elements in each lane.
    ShortRows8,
    /// With 16.
    ShortRows16,
    /// With 32.
    ShortRows32,
    /// `group_maxima`.
    GroupMaxima,
    /// `descend`.
    Descend,
    /// `radix_select` on candidates of 8 bytes, for types of up to 32 bits.
    RadixSelect,
    /// `merge_sort` on those.
    MergeSort,
    /// `radix_select` on candidates of 16 bytes.
    WideRadixSelect,
    /// `merge_sort` on those.
    WideMergeSort,
}

/// The kernel for a real `dtype`.
pub fn select_kernel(stage: Stage, dtype: DType) -> &'static Kernel {
    find_kernel(dtype.to_unsigned(), &[stage as u8])
}

/// The instances of `short_rows` for `dtype`, each with the elements in a lane.
pub fn list_short_row_stages(dtype: DType) -> &'static [(Stage, u32)] {
    const STAGES: &[(Stage, u32)] =
        &[(Stage::ShortRows8, 8), (Stage::ShortRows16, 16), (Stage::ShortRows32, 32)];
    match dtype.size() {
        1 => &STAGES[1..2],
        2 | 4 => STAGES,
        _ => &STAGES[..1],
    }
}

macro_rules! short_rows {
    ($stage:ident, $items:literal, $attributes:expr; $($type:ident)*) => {
        &[$(entry!("top_k", [Stage::$stage], $type, $attributes, ShortRowsParams,
            select_in_short_rows::<$type, { $items * size_of::<$type>() / 16 }, $items>)),*]
    };
}

macro_rules! tree {
    ($($type:ident: $candidate:ty, $registers:literal);*) => {
        &[$(&[
            entry!("top_k", [Stage::GroupMaxima], $type, KernelAttributes::limit_registers(64), GroupMaximaParams,
                store_group_maxima::<$type>),
            entry!("top_k", [Stage::Descend], $type, KernelAttributes::limit_registers($registers), DescendParams,
                descend::<$type, $candidate>),
        ]),*]
    };
}

macro_rules! radix {
    ($select:ident, $sort:ident, $candidate:ty, $registers:literal: $($type:ident)*) => {
        &[$(&[
            entry!("top_k", [Stage::$select], $type, KernelAttributes::limit_registers($registers), RadixParams,
                radix_select::<$type, $candidate>),
            entry!("top_k", [Stage::$sort], $type, KernelAttributes::DEPENDENT, RadixParams,
                merge_sort::<$type, $candidate>),
        ]),*]
    };
}

// Each register limit is the lowest at which no instance spills.
entry_table![
    &[
        short_rows!(ShortRows8, 8, KernelAttributes::DEPENDENT; u16 u32 u64),
        short_rows!(ShortRows16, 16, KernelAttributes::limit_registers(80); u8 u16 u32),
        short_rows!(ShortRows32, 32, KernelAttributes::DEPENDENT; u16 u32),
    ],
    tree!(u8: u64, 80; u16: u64, 80; u32: u64, 80; u64: u128, 96),
    radix!(RadixSelect, MergeSort, u64, 64: u8 u16 u32),
    radix!(WideRadixSelect, WideMergeSort, u128, 128: u8 u16 u32 u64),
];
