//! The entry points.

use super::finish::finish;
use super::params::Params;
use super::update::update;
use crate::common::ranking::ScoreKind;
use crate::common::{DType, Kernel, KernelAttributes};
use crate::{entry_table, ranking_entries};

/// Which of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `update`.
    Update,
    /// `finish`.
    Finish,
}

/// The kernel for a real `dtype`.
pub fn select_kernel(stage: Stage, kind: ScoreKind, dtype: DType) -> &'static Kernel {
    find_kernel(dtype.to_unsigned(), &[stage as u8, kind as u8])
}

const fn get_attributes(_: ScoreKind, _element_size: usize) -> KernelAttributes {
    KernelAttributes::limit_registers(64)
}

entry_table![&[
    ranking_entries!("scatter", Stage::Update, get_attributes, Params, update),
    ranking_entries!("scatter", Stage::Finish, get_attributes, Params, finish),
]];
