//! What the random cases of all operations vary.

use cuda_minmax_host::DType;
use fastrand::Rng;

use crate::sampling::sample_size;
use crate::selection::case::{Case, Operation, OutputSet};
use crate::selection::groups::{Distribution, Encoding, Grouping};
use crate::selection::values::Pattern;

pub const RANDOM_CASE_COUNT: usize = 100;

pub fn choose<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Up to `max`, and half the time a multiple of 16 if `max` allows it.
pub fn sample_length(rng: &mut Rng, min: usize, max: usize) -> usize {
    let length = sample_size(rng, min.min(max), max);
    if length >= 16 && rng.bool() { length / 16 * 16 } else { length }
}

/// An innermost size up to `max`: 1, small and odd, or large.
pub fn sample_width(rng: &mut Rng, max: usize) -> usize {
    match rng.u32(..5) {
        0 | 1 => 1,
        2 => choose(rng, &[3, 5, 7, 9, 15]).min(max),
        _ => sample_length(rng, 16, max.min(1 << 13)),
    }
}

/// With at most `position_count` groups, and one entry for each position.
pub fn sample_grouping(rng: &mut Rng, position_count: usize, encoding: Encoding) -> Grouping {
    use Distribution::{Single, Skewed, Uniform};
    Grouping {
        entry_count: position_count,
        group_count: sample_size(rng, 1, position_count),
        distribution: choose(rng, &[Uniform, Uniform, Uniform, Skewed, Skewed, Single]),
        encoding,
        dtype: if rng.u32(..4) == 0 { DType::I64 } else { DType::I32 },
    }
}

/// `sample_operation` gets the most elements that its operation may have.
pub fn list_cases<T: Operation + 'static>(
    rng: &mut Rng,
    allows_indices: bool,
    sample_operation: fn(&mut Rng, usize) -> T,
) -> Vec<Case> {
    use DType::{Bf16, F32, F64, I32, I64, U8};
    let sample_case = |_| {
        let dtype = choose(rng, &[U8, U8, Bf16, Bf16, F32, F32, I64, F64]);
        let index_dtype = choose(rng, &[None, None, None, Some(I32), Some(I64)]);
        let (index_dtype, has_min) = (index_dtype.filter(|_| allows_indices), rng.u32(..5) == 0);
        let element_count = sample_size(rng, 1 << 12, 1 << 25);
        let outputs = OutputSet { has_min, has_values: true, index_dtype };
        let mut case = Case::new(dtype, outputs, sample_operation(rng, element_count));
        case.has_python_peers = false;
        if has_min {
            case.setting += " minmax";
        }
        if let Some(index_dtype) = index_dtype {
            case.setting += &format!(" indices={index_dtype}");
        }
        if rng.u32(..6) == 0 {
            case.pattern = Pattern::Ascending;
            case.setting += " ascending";
        }
        case
    };
    (0..RANDOM_CASE_COUNT).map(sample_case).collect()
}
