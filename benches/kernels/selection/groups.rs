//! The offsets of segments and the indices of a scatter.

use std::iter::repeat_n;

use cuda_minmax_host::DType;
use fastrand::Rng;

use super::parallel::map_in_parallel;

/// A prime, so that the bounds of groups fall inside chunks and are random.
const CHUNK_COUNT: usize = 61;
/// Keeps the groups independent of the values, whose seeds start at 0.
const FIRST_SEED: usize = 1 << 30;

/// How an entry's group follows from u, which is uniform in [0, 1).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// u times the number of groups.
    Uniform,
    /// u^8 times the number of groups.
    Skewed,
    /// All groups but one are empty.
    Single,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Offsets,
    Index,
    SortedIndex,
}

/// Assigns entries to groups.
#[derive(Clone, Copy, PartialEq)]
pub struct Grouping {
    pub entry_count: usize,
    pub group_count: usize,
    pub distribution: Distribution,
    pub encoding: Encoding,
    /// `I32` or `I64`.
    pub dtype: DType,
}

impl Grouping {
    /// The number of offsets or indices.
    pub fn get_length(&self) -> usize {
        if self.encoding == Encoding::Offsets { self.group_count + 1 } else { self.entry_count }
    }

    pub fn count_bytes(&self) -> usize {
        self.get_length() * self.dtype.size()
    }

    pub fn format_setting(&self) -> String {
        let order = if self.encoding == Encoding::SortedIndex { " sorted" } else { "" };
        let dtype = if self.dtype == DType::I64 { " groups=i64" } else { "" };
        format!("{} {:?}{order}{dtype}", self.group_count, self.distribution).to_lowercase()
    }

    /// The arguments of `create_groups` in `selection_calls.py`.
    pub fn format_python_arguments(&self) -> Option<String> {
        let exponent = match self.distribution {
            Distribution::Uniform => 1,
            Distribution::Skewed => 8,
            Distribution::Single => return None,
        };
        Some(format!("{},{exponent}", self.group_count))
    }

    /// It does not decrease with `uniform`.
    pub fn get_group(&self, uniform: f64) -> usize {
        let fraction = match self.distribution {
            Distribution::Uniform => uniform,
            Distribution::Skewed => uniform.powi(8),
            Distribution::Single => 1.0 / 3.0,
        };
        ((fraction * self.group_count as f64) as usize).min(self.group_count - 1)
    }

    pub fn generate(&self) -> Vec<u32> {
        match self.encoding {
            Encoding::Offsets => {
                let mut offsets = self.count_entries_by_group();
                offsets.push(0);
                offsets.iter_mut().fold(0, |start, item| start + std::mem::replace(item, start));
                offsets
            }
            Encoding::SortedIndex => {
                let counts = self.count_entries_by_group().into_iter().zip(0..);
                counts.flat_map(|(count, group)| repeat_n(group, count as usize)).collect()
            }
            Encoding::Index => {
                let mut index = vec![0; self.entry_count];
                let chunks = index.chunks_mut(self.entry_count.div_ceil(CHUNK_COUNT));
                map_in_parallel(chunks.enumerate(), |(number, chunk)| {
                    let mut rng = Rng::with_seed((FIRST_SEED + number) as u64);
                    chunk.fill_with(|| self.get_group(rng.f64()) as u32);
                });
                index
            }
        }
    }

    /// Each chunk of entries takes u from its own part of [0, 1), so its histogram is small.
    fn count_entries_by_group(&self) -> Vec<u32> {
        let histograms = map_in_parallel(0..CHUNK_COUNT, |number| {
            let get_group = |u| self.get_group((number as f64 + u) / CHUNK_COUNT as f64);
            let (first, mut rng) = (get_group(0.0), Rng::with_seed((FIRST_SEED + number) as u64));
            let mut histogram = vec![0u32; get_group(1.0) - first + 1];
            for _ in (number..self.entry_count).step_by(CHUNK_COUNT) {
                histogram[get_group(rng.f64()) - first] += 1;
            }
            (first, histogram)
        });
        let mut counts = vec![0; self.group_count];
        for (first, histogram) in histograms {
            counts[first..].iter_mut().zip(histogram).for_each(|(total, count)| *total += count);
        }
        counts
    }
}
