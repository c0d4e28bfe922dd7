//! The results that are checked against the CPU.

use fastrand::Rng;

use super::parallel::map_in_parallel;
use super::values::Extremes;
use crate::sampling::sample_size;

const UNIFORM_COUNT: usize = 24;
/// Of those near each end, where borders and partial tiles are.
const EDGE_COUNT: usize = 8;

pub struct Sample {
    pub output_index: usize,
    /// `None` for an empty group.
    pub extremes: Option<Extremes>,
}

/// Some of `0..count`, with the first and the last.
pub fn choose_indices(count: usize) -> Vec<usize> {
    let rng = &mut Rng::with_seed(count as u64);
    let mut indices = vec![0, count - 1];
    indices.extend((0..UNIFORM_COUNT).map(|_| rng.usize(..count)));
    for _ in 0..EDGE_COUNT {
        indices.extend([sample_size(rng, 1, count) - 1, count - sample_size(rng, 1, count)]);
    }
    indices
}

pub fn compute_samples(
    mut output_indices: Vec<usize>,
    find_extremes: impl Fn(usize) -> Option<Extremes> + Sync,
) -> Vec<Sample> {
    output_indices.sort_unstable();
    output_indices.dedup();
    map_in_parallel(output_indices, |output_index| Sample {
        output_index,
        extremes: find_extremes(output_index),
    })
}
