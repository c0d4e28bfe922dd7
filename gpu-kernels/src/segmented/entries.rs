//! The entry points.

use super::finish::finish;
use super::flat::reduce_flat;
use super::params::{Params, count_flat_vectors};
use super::wide::reduce_wide;
use crate::common::ranking::ScoreKind;
use crate::common::{DType, Kernel, KernelAttributes};
use crate::{entry_table, ranking_entries};

/// Which of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `flat`.
    Flat,
    /// `wide`.
    Wide,
    /// `finish`.
    Finish,
}

/// The kernel for a real `dtype`.
pub fn select_kernel(stage: Stage, kind: ScoreKind, dtype: DType) -> &'static Kernel {
    find_kernel(dtype.to_unsigned(), &[stage as u8, kind as u8])
}

const fn get_wide_attributes(kind: ScoreKind, _element_size: usize) -> KernelAttributes {
    KernelAttributes::limit_registers(if matches!(kind, ScoreKind::WideIndex) { 128 } else { 96 })
}

const fn get_flat_attributes(kind: ScoreKind, _element_size: usize) -> KernelAttributes {
    KernelAttributes::limit_registers(if matches!(kind, ScoreKind::WideIndex) { 128 } else { 80 })
}

const fn get_finish_attributes(_: ScoreKind, _element_size: usize) -> KernelAttributes {
    KernelAttributes::limit_registers(128)
}

const fn get_finish_batch_length(kind: ScoreKind, _element_size: usize) -> u32 {
    if matches!(kind, ScoreKind::WideIndex) { 2 } else { 8 }
}

entry_table![&[
    ranking_entries!(
        "segmented",
        Stage::Flat,
        get_flat_attributes,
        Params,
        reduce_flat,
        count_flat_vectors
    ),
    ranking_entries!("segmented", Stage::Wide, get_wide_attributes, Params, reduce_wide),
    ranking_entries!(
        "segmented",
        Stage::Finish,
        get_finish_attributes,
        Params,
        finish,
        get_finish_batch_length
    ),
]];
