//! What the selection suite times.

use anyhow::Result;
use cuda_minmax_bench::results::{SelectionRow, hundredths};
use cuda_minmax_host::{AnyScalar, DType, Outputs, Queue, Raw};

use super::groups::Grouping;
use super::native::Problem;
use super::samples::Sample;
use super::values::{Pattern, Values};
use crate::rotation::Rotation;

const ROTATION: Rotation =
    Rotation { total_bytes: 256 << 20, min_set_count: 2, max_set_count: 32, min_call_count: 8 };

/// The outputs of a case. It always has the side of the maximum.
#[derive(Clone, Copy, PartialEq)]
pub struct OutputSet {
    pub has_min: bool,
    pub has_values: bool,
    pub index_dtype: Option<DType>,
}

impl OutputSet {
    pub const MAX: Self = Self { has_min: false, has_values: true, index_dtype: None };

    pub const fn with_indices(index_dtype: DType) -> Self {
        Self { index_dtype: Some(index_dtype), ..Self::MAX }
    }

    /// 0 is the minimum and 1 the maximum.
    pub fn list_sides(self) -> &'static [usize] {
        if self.has_min { &[0, 1] } else { &[1] }
    }

    /// The types of a side's values and indices, where it has them.
    pub fn list_dtypes(self, dtype: DType) -> [Option<DType>; 2] {
        [self.has_values.then_some(dtype), self.index_dtype]
    }
}

/// The buffers of one call.
pub struct Arguments<'a> {
    pub input: &'a Raw<AnyScalar>,
    pub dtype: DType,
    /// Empty if the operation has no grouping.
    pub groups: &'a Raw<AnyScalar>,
    pub outputs: Outputs<'a, AnyScalar>,
}

/// An operation with its shape. `groups` are the offsets or indices of its grouping.
pub trait Operation {
    /// Of the dense array that holds the input.
    fn get_shape(&self) -> Vec<usize>;

    fn format_setting(&self) -> String;

    /// The length of each output.
    fn count_results(&self) -> usize;

    fn enqueue(&self, queue: &mut Queue, arguments: Arguments) -> Result<()>;

    /// Some of the results, computed on the CPU.
    fn compute_samples(&self, values: &Values, groups: &[u32]) -> Vec<Sample>;

    /// The function of `selection_calls.py` that times the Python peers, and its arguments.
    fn format_python_call(&self, outputs: OutputSet) -> Option<(&'static str, String)>;

    fn create_native_problem(&self, _outputs: OutputSet, _groups: &[u32]) -> Option<Problem> {
        None
    }

    fn are_peer_results_unordered(&self) -> bool {
        false
    }

    fn get_grouping(&self) -> Option<Grouping> {
        None
    }

    /// The bits of the value of an empty group.
    fn get_empty_bits(&self) -> u64 {
        0
    }

    /// The length after which ordered values start again, if it is not that of the input.
    fn get_pattern_period(&self) -> Option<usize> {
        None
    }

    fn get_rotation(&self) -> Rotation {
        ROTATION
    }

    fn count_elements(&self) -> usize {
        self.get_shape().iter().product()
    }

    fn count_input_bytes(&self, dtype: DType) -> usize {
        self.count_elements() * dtype.size() + self.get_grouping().map_or(0, |it| it.count_bytes())
    }

    /// What must be read and written.
    fn count_moved_bytes(&self, dtype: DType, outputs: OutputSet) -> usize {
        let result_size: usize =
            outputs.list_dtypes(dtype).into_iter().flatten().map(DType::size).sum();
        self.count_input_bytes(dtype)
            + self.count_results() * result_size * outputs.list_sides().len()
    }
}

pub struct Case {
    pub dtype: DType,
    pub outputs: OutputSet,
    pub operation: Box<dyn Operation>,
    pub pattern: Pattern,
    pub setting: String,
    pub has_python_peers: bool,
}

impl Case {
    pub fn new(dtype: DType, outputs: OutputSet, operation: impl Operation + 'static) -> Self {
        Self {
            dtype,
            outputs,
            setting: operation.format_setting(),
            operation: Box::new(operation),
            pattern: Pattern::Random,
            has_python_peers: true,
        }
    }

    pub fn format_shape(&self) -> String {
        join_numbers(&self.operation.get_shape())
    }

    pub fn create_row(&self, op: &str, peer: &str, microseconds: f64) -> SelectionRow {
        SelectionRow {
            op: op.into(),
            ty: self.dtype.name().into(),
            shape: self.format_shape(),
            setting: self.setting.clone(),
            bytes: self.operation.count_moved_bytes(self.dtype, self.outputs) as u64,
            peer: peer.into(),
            microseconds: hundredths(microseconds),
        }
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&format!(
            "{:<4} {:<18} {}",
            self.dtype.name(),
            self.format_shape(),
            self.setting
        ))
    }
}

pub fn join_numbers(numbers: &[usize]) -> String {
    numbers.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}
