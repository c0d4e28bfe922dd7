//! Sets of inputs that calls take in turn, so that large ones miss the cache.

use anyhow::Result;
use cuda_minmax_bench::gpu::Gpu;
use cudarc::driver::CudaSlice;

/// A graph on inputs below this size has at least `MIN_CALLS_ON_SMALL_INPUT` calls.
const SMALL_INPUT_BYTES: usize = 32 << 20;
const MIN_CALLS_ON_SMALL_INPUT: usize = 64;
pub const SET_ALIGNMENT: usize = 512;

/// How much data a suite rotates over.
#[derive(Clone, Copy)]
pub struct Rotation {
    pub total_bytes: usize,
    pub min_set_count: usize,
    pub max_set_count: usize,
    pub min_call_count: usize,
}

impl Rotation {
    pub fn count_sets(&self, input_bytes: usize) -> usize {
        (self.total_bytes / input_bytes).clamp(self.min_set_count, self.max_set_count)
    }

    /// The set of each call of a graph. The last call takes set 0.
    pub fn list_sets(&self, input_bytes: usize) -> impl Iterator<Item = usize> + use<> {
        let set_count = self.count_sets(input_bytes);
        let is_small = input_bytes < SMALL_INPUT_BYTES;
        let call_count = if is_small { MIN_CALLS_ON_SMALL_INPUT } else { self.min_call_count };
        (1..=call_count.next_multiple_of(set_count)).map(move |call| call % set_count)
    }
}

/// Fills `memory` with copies of `data` that start `stride` bytes apart.
pub fn upload_repeated(
    gpu: &Gpu,
    data: &[u8],
    stride: usize,
    memory: &mut CudaSlice<u8>,
) -> Result<()> {
    gpu.stream.memcpy_htod(data, &mut memory.slice_mut(..data.len()))?;
    let mut filled = stride;
    while filled < memory.len() {
        let (source, mut rest) = memory.split_at_mut(filled);
        let count = filled.min(rest.len());
        gpu.stream.memcpy_dtod(&source.slice(..count), &mut rest.slice_mut(..count))?;
        filled += count;
    }
    Ok(())
}
