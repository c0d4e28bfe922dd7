//! The entry points.

use super::columns::scan_columns;
use super::params::{ColumnsParams, RowsParams};
use super::rows::scan_rows;
use crate::common::ranking::ScoreKind;
use crate::common::{DType, Kernel, KernelAttributes};
use crate::{entry_table, ranking_entries};

/// Which of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `rows`.
    Rows,
    /// `columns`.
    Columns,
}

/// The kernel for a real `dtype`.
pub fn select_kernel(stage: Stage, kind: ScoreKind, dtype: DType) -> &'static Kernel {
    find_kernel(dtype.to_unsigned(), &[stage as u8, kind as u8])
}

const fn get_row_attributes(kind: ScoreKind, _element_size: usize) -> KernelAttributes {
    KernelAttributes::limit_registers(if matches!(kind, ScoreKind::WideIndex) { 80 } else { 64 })
}

const fn get_column_attributes(kind: ScoreKind, element_size: usize) -> KernelAttributes {
    KernelAttributes::limit_registers(match kind {
        ScoreKind::Value => 64,
        ScoreKind::Index if element_size == 1 => 96,
        ScoreKind::Index => 80,
        ScoreKind::WideIndex => 168,
    })
}

entry_table![&[
    ranking_entries!("scan", Stage::Rows, get_row_attributes, RowsParams, scan_rows),
    ranking_entries!("scan", Stage::Columns, get_column_attributes, ColumnsParams, scan_columns),
]];
