//! Validates a top-k call, and chooses its kernels.

use cuda_minmax_kernels::common::order::{KeyOrder, get_identity_bits};
use cuda_minmax_kernels::common::vector::count_vector_lanes;
use cuda_minmax_kernels::common::{StridedAxis, StridedIndexer};
use cuda_minmax_kernels::top_k::params::Problem;

use super::{radix, short_rows, tree};
use crate::error::{Error, Result};
use crate::ops::outputs::{GREATEST, OutputSpans};
use crate::runtime::{Plan, Target, make_grid};
use crate::{DType, DeviceSpan, Reduction};

pub const ROW_LENGTHS: &str = "the row lengths";

/// Ranks and list lengths are `u32` in the kernels.
const MAX_K: usize = i32::MAX as usize;

/// The ways to select.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// A tile of lanes holds a row in registers.
    ShortRows,
    /// One block reads a row, and descends from the maxima of its groups.
    TreeInBlock,
    /// The same, after the grid has stored one level of maxima.
    TreeWithOneLevel,
    /// The same, after two levels.
    TreeWithTwoLevels,
    /// Radix selection and a merge sort, each by the whole grid.
    #[cfg_attr(not(feature = "testing"), expect(dead_code, reason = "it is the fallback"))]
    Radix,
    /// The same with 64-bit positions, whatever the length of the axis.
    WideRadix,
}

/// One side of a valid call that has results.
pub struct TopKProblem<'a> {
    pub target: Target,
    pub dtype: DType,
    pub params: Problem,
    /// An upper bound on a row's positions, which include its skew.
    pub position_count: u64,
    /// As the caller gave it, for errors.
    shape: &'a [usize],
}

impl TopKProblem<'_> {
    pub fn is_forced(&self, strategy: Strategy) -> bool {
        self.target.forced_strategy == Some(strategy as u8)
    }

    /// Whether a test has forced a strategy that is not among `strategies`.
    pub fn excludes(&self, strategies: &[Strategy]) -> bool {
        self.target.forced_strategy.is_some()
            && !strategies.iter().any(|&strategy| self.is_forced(strategy))
    }

    /// Elements in a 16-byte vector.
    pub fn get_vector_length(&self) -> u64 {
        self.params.vector_length.into()
    }

    /// The bits that tell positions apart, at least 1.
    pub fn count_position_bits(&self) -> u32 {
        self.position_count.next_power_of_two().ilog2().max(1)
    }

    /// A 1-D grid of `count` blocks for each of `group_count` rows or groups of rows.
    pub fn make_grid(&self, group_count: u64, count: u64) -> Result<[u32; 3]> {
        make_grid(group_count.saturating_mul(count), self.shape)
    }
}

pub fn plan_top_k(
    target: Target,
    input: DeviceSpan,
    reduction: &Reduction,
    row_lengths: Option<DeviceSpan>,
    k: usize,
    outputs: &OutputSpans,
) -> Result<Plan> {
    let input = reduction.locate(input.check_real("the input")?)?;
    let (dtype, row_count, axis_length) =
        (input.span.dtype, input.output_count, input.position_count);
    let element_size = dtype.size() as u64;
    outputs.check_not_empty()?;
    if k as u64 > axis_length {
        return Err(Error::KExceedsAxis { k, len: axis_length });
    }
    if k > MAX_K {
        return Err(Error::KExceedsLimit { k, limit: MAX_K });
    }
    let axis_stride = match input.reduced_axes[..] {
        [] => element_size,
        [axis] => axis.strides[0] * element_size,
        _ => return Err(Error::NotOneAxis { shape: input.shape }),
    };
    let to_bytes = |axis: &StridedAxis<2>| StridedAxis {
        size: axis.size,
        strides: [axis.strides[0] * element_size],
    };
    let row_offsets = StridedIndexer::new(&Vec::from_iter(input.kept_axes.iter().map(to_bytes)));
    let too_many_axes = || Error::TooManyAxes {
        shape: input.shape.clone(),
        limit: cuda_minmax_kernels::common::MAX_RANK,
    };
    let row_offsets = row_offsets.ok_or_else(too_many_axes)?;
    let row_lengths =
        row_lengths.map(|span| span.to_index_input(ROW_LENGTHS, row_count as usize)).transpose()?;
    let are_rows_aligned = input.span.address.is_multiple_of(16)
        && input.kept_axes.iter().all(|axis| to_bytes(axis).strides[0].is_multiple_of(16));
    let vector_length = count_vector_lanes(dtype.size()) as u64;
    let position_count = axis_length + if are_rows_aligned { 0 } else { vector_length - 1 };

    // The two sides run one after the other, so they share the workspace.
    let mut plan = Plan { reports_errors: row_lengths.is_some(), ..Plan::default() };
    for side in outputs.iter_sides() {
        let (values, indices) =
            outputs.validate_side(side, dtype, row_count * k as u64, axis_length)?;
        if row_count == 0 || k == 0 {
            continue;
        }
        let params = Problem {
            input: input.span.as_pointer(),
            row_offsets,
            row_count,
            axis_length,
            axis_stride,
            k: k as u32,
            vector_length: vector_length as u32,
            order: KeyOrder::new(dtype, side == GREATEST, reduction.nan),
            row_lengths: row_lengths.unwrap_or_default(),
            values,
            indices,
            identity: get_identity_bits(dtype, side == GREATEST, reduction.nan),
        };
        let problem = TopKProblem { target, dtype, params, position_count, shape: &input.shape };
        let side_plan = (short_rows::plan(&problem).or_else(|| tree::plan(&problem)))
            .unwrap_or_else(|| radix::plan(&problem))?;
        plan.launches.extend(side_plan.launches);
        plan.workspace_bytes = side_plan.workspace_bytes;
    }
    Ok(plan)
}
