//! The outputs of the selection suite on the device, and their comparison with the samples.

use anyhow::{Result, ensure};
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_host::DType;
use cuda_minmax_testkit::value::{Type, Value};
use cudarc::driver::{CudaSlice, result};

use super::case::Case;
use super::samples::Sample;

/// Every byte of an output before a checked call.
pub const CLEARED_BYTE: u8 = 0xa5;
const BUFFER_BYTES: usize = 512 << 20;
/// Samples that lie within this many bytes are downloaded in one copy.
const MAX_SPAN_BYTES: usize = 1 << 20;

/// All calls of a graph write the same buffers.
pub struct OutputBuffers<'a> {
    gpu: &'a Gpu,
    /// For each side, its values and its indices.
    buffers: [[CudaSlice<u8>; 2]; 2],
}

/// One output of a case.
pub struct Output<'a> {
    pub side: usize,
    pub holds_indices: bool,
    pub dtype: DType,
    pub address: u64,
    buffer: &'a CudaSlice<u8>,
}

impl<'a> OutputBuffers<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let allocate = || gpu.stream.alloc_zeros(BUFFER_BYTES);
        Ok(Self { gpu, buffers: [[allocate()?, allocate()?], [allocate()?, allocate()?]] })
    }

    /// Each has room for the results of `case`.
    pub fn list_outputs(&self, case: &Case) -> Result<Vec<Output<'_>>> {
        let mut outputs = Vec::new();
        for &side in case.outputs.list_sides() {
            for (kind, dtype) in case.outputs.list_dtypes(case.dtype).into_iter().enumerate() {
                let (Some(dtype), buffer) = (dtype, &self.buffers[side][kind]) else { continue };
                let bytes = case.operation.count_results() * dtype.size();
                ensure!(bytes <= BUFFER_BYTES, "an output of {case} exceeds {BUFFER_BYTES} bytes");
                let address = self.gpu.address(buffer) as u64;
                outputs.push(Output { side, holds_indices: kind == 1, dtype, address, buffer });
            }
        }
        Ok(outputs)
    }

    /// The addresses of the maxima and of their indices.
    pub fn get_max_addresses(&self) -> [u64; 2] {
        self.buffers[1].each_ref().map(|buffer| self.gpu.address(buffer) as u64)
    }

    pub fn clear(&self, case: &Case) -> Result<()> {
        for Output { address, dtype, .. } in self.list_outputs(case)? {
            let (bytes, stream) =
                (case.operation.count_results() * dtype.size(), self.gpu.stream.cu_stream());
            // SAFETY: `list_outputs` checked that the buffer has `bytes` bytes.
            unsafe { result::memset_d8_async(address, CLEARED_BYTE, bytes, stream) }?;
        }
        Ok(())
    }

    /// `samples` are in ascending order of `output_index`.
    fn download(&self, output: &Output, samples: &[Sample]) -> Result<Vec<Value>> {
        let (element, size) = (Type::named(output.dtype.name()), output.dtype.size());
        let are_close = |a: &Sample, b: &Sample| {
            a.output_index * size / MAX_SPAN_BYTES == b.output_index * size / MAX_SPAN_BYTES
        };
        let mut values = Vec::new();
        for span in samples.chunk_by(are_close) {
            let (first, last) = (span[0].output_index, span[span.len() - 1].output_index);
            let bytes = self
                .gpu
                .stream
                .clone_dtoh(&output.buffer.slice(first * size..(last + 1) * size))?;
            self.gpu.stream.synchronize()?;
            values.extend(
                span.iter().map(|it| element.read(&bytes[(it.output_index - first) * size..])),
            );
        }
        Ok(values)
    }

    /// Checks every output against the contract.
    pub fn check_ours(&self, case: &Case, samples: &[Sample]) -> Result<()> {
        for output in self.list_outputs(case)? {
            let element = Type::named(output.dtype.name());
            for (found, sample) in self.download(&output, samples)?.into_iter().zip(samples) {
                let expected =
                    match (sample.extremes.map(|it| it[output.side]), output.holds_indices) {
                        (Some((value, _)), false) => value,
                        (Some((_, position)), true) => Value::Integer(position as i128),
                        (None, false) => element.of_bits(case.operation.get_empty_bits()),
                        (None, true) => element.of_bits(u64::MAX),
                    };
                ensure!(
                    found == expected,
                    "{}{}[{}] is {found:?}, expected {expected:?}",
                    if output.holds_indices { "arg" } else { "" },
                    ["min", "max"][output.side],
                    sample.output_index
                );
            }
        }
        Ok(())
    }

    /// Checks the maxima alone: peers have other rules for ties, indices and empty groups.
    pub fn check_peer(&self, case: &Case, samples: &[Sample]) -> Result<()> {
        let mut maxima = self.download(&self.list_outputs(case)?[0], samples)?;
        if case.operation.are_peer_results_unordered() {
            maxima.sort_by(|a, b| match (a, b) {
                (Value::Float(a), Value::Float(b)) => b.total_cmp(a),
                _ => unreachable!("unordered results are floats"),
            });
        }
        for (found, Sample { output_index, extremes }) in maxima.into_iter().zip(samples) {
            if let Some([_, (expected, _)]) = *extremes {
                ensure!(
                    found == expected,
                    "max[{output_index}] is {found:?}, expected {expected:?}"
                );
            }
        }
        Ok(())
    }
}
