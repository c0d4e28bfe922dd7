//! Inputs on the device, for clamp and the dense reductions.

use anyhow::Result;
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_testkit::value::{Type, Value};
use cudarc::driver::CudaSlice;

use crate::case::Job;
use crate::rotation::{Rotation, SET_ALIGNMENT, upload_repeated};
use crate::sampling::sample_element;

/// Random data repeats after this many elements, a prime, so the host knows every element.
pub const PERIOD: usize = 1_048_573;

pub const ROTATION: Rotation =
    Rotation { total_bytes: 512 << 20, min_set_count: 4, max_set_count: 64, min_call_count: 1 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// Normal floats, or uniform integers.
    Random,
    /// Each set rises, or falls, from its start to its end.
    Ascending,
    Descending,
    Constant,
    Nan,
}

/// Bytes from one set of `job` to the next.
pub fn get_set_stride(job: &Job) -> usize {
    (job.input_bytes() + job.skip * job.element().size()).next_multiple_of(SET_ALIGNMENT)
}

/// The bytes of all sets of `job`.
pub fn count_rotated_bytes(job: &Job) -> usize {
    ROTATION.count_sets(job.input_bytes()) * get_set_stride(job)
}

pub struct Inputs {
    pub memory: CudaSlice<u8>,
    element: Type,
    pattern: Pattern,
    period: Vec<u8>,
}

impl Inputs {
    /// Random inputs serve any job of their type that fits.
    pub fn serves(&self, job: &Job, pattern: Pattern) -> bool {
        (self.element, self.pattern, pattern) == (job.element(), Pattern::Random, Pattern::Random)
            && self.memory.len() >= count_rotated_bytes(job)
    }

    pub fn new(gpu: &Gpu, job: &Job, pattern: Pattern) -> Result<Self> {
        let (element, mut rng) = (job.element(), fastrand::Rng::with_seed(1));
        let length =
            if pattern == Pattern::Random { PERIOD } else { get_set_stride(job) / element.size() };
        let scale =
            if element.is_float() { 1e4 } else { 2f64.powi(8 * element.size() as i32 - 1) - 1.0 };
        let period = element.bytes((0..length).map(|index| match pattern {
            Pattern::Random => sample_element(&mut rng, element),
            Pattern::Ascending => element.bits_of(scale * index as f64 / length as f64),
            Pattern::Descending => element.bits_of(scale * (length - index) as f64 / length as f64),
            Pattern::Constant => element.bits_of(1.0),
            Pattern::Nan => element.bits_of(f64::NAN),
        }));

        let mut memory =
            gpu.stream.alloc_zeros(count_rotated_bytes(job).max(2 * ROTATION.total_bytes))?;
        upload_repeated(gpu, &period, period.len(), &mut memory)?;
        Ok(Self { memory, element, pattern, period })
    }

    pub fn value(&self, index: usize) -> Value {
        self.element.read(&self.period[index * self.element.size() % self.period.len()..])
    }
}
