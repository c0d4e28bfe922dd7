//! The inputs of the selection suite on the device. Random values are generated once for each type.

use anyhow::{Result, ensure};
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_host::DType;
use cudarc::driver::CudaSlice;

use super::case::Case;
use super::groups::Grouping;
use super::samples::Sample;
use super::values::{Contents, Pattern, Values};
use crate::rotation::{SET_ALIGNMENT, upload_repeated};

const BUFFER_BYTES: usize = 1 << 30;

/// The input addresses of one call.
#[derive(Clone, Copy)]
pub struct Call {
    pub input: u64,
    pub groups: u64,
}

/// A case whose inputs are on the device.
pub struct PreparedCase<'a> {
    /// The calls of one graph.
    pub calls: Vec<Call>,
    pub groups: &'a [u32],
    pub case: &'a Case,
    values: &'a Values,
}

impl PreparedCase<'_> {
    /// Some results of the last call.
    pub fn compute_samples(&self) -> Vec<Sample> {
        self.case.operation.compute_samples(self.values, self.groups)
    }
}

pub struct Inputs<'a> {
    gpu: &'a Gpu,
    /// The random values of each type, and the latest of any other pattern.
    values: Vec<(Values, CudaSlice<u8>)>,
    grouping: Option<Grouping>,
    host_groups: Vec<u32>,
    device_groups: CudaSlice<u8>,
}

fn get_contents(case: &Case, stride: usize) -> Contents {
    let period = match (case.pattern, case.dtype) {
        (Pattern::Ascending | Pattern::Descending, dtype) => {
            case.operation.get_pattern_period().unwrap_or(stride / dtype.size())
        }
        // The most elements that a case of the type has.
        (_, DType::F32 | DType::Bf16) => 1 << 28,
        _ => 1 << 26,
    };
    Contents { dtype: case.dtype, pattern: case.pattern, period }
}

impl<'a> Inputs<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let device_groups = gpu.stream.alloc_zeros(BUFFER_BYTES)?;
        Ok(Self { gpu, values: Vec::new(), grouping: None, host_groups: Vec::new(), device_groups })
    }

    pub fn prepare<'b>(&'b mut self, case: &'b Case) -> Result<PreparedCase<'b>> {
        let operation = &case.operation;
        let [value_stride, group_stride] = [
            operation.count_elements() * case.dtype.size(),
            operation.get_grouping().map_or(0, |grouping| grouping.count_bytes()),
        ]
        .map(|bytes| bytes.next_multiple_of(SET_ALIGNMENT));
        let max_set_count = BUFFER_BYTES / value_stride.max(group_stride);
        ensure!(max_set_count > 0, "an input of {case} exceeds {BUFFER_BYTES} bytes");

        let slot = self.load_values(get_contents(case, value_stride))?;
        if let Some(grouping) = operation.get_grouping() {
            self.load_groups(grouping, group_stride)?;
        }
        let (values, device_values) = &self.values[slot];
        let [input, groups] =
            [device_values, &self.device_groups].map(|buffer| self.gpu.address(buffer) as u64);
        let sets = operation.get_rotation().list_sets(operation.count_input_bytes(case.dtype));
        let calls = sets.map(|set| set % max_set_count).map(|set| Call {
            input: input + (set * value_stride) as u64,
            groups: groups + (set * group_stride) as u64,
        });
        Ok(PreparedCase { calls: calls.collect(), groups: &self.host_groups, case, values })
    }

    /// Returns their index in `self.values`.
    fn load_values(&mut self, contents: Contents) -> Result<usize> {
        if let Some(slot) = self.values.iter().position(|(it, _)| it.contents == contents) {
            return Ok(slot);
        }
        let replaced = self.values.iter().position(|(it, _)| {
            it.contents.pattern != Pattern::Random && contents.pattern != Pattern::Random
        });
        let mut memory = match replaced {
            Some(slot) => self.values.swap_remove(slot).1,
            None => self.gpu.stream.alloc_zeros(BUFFER_BYTES)?,
        };
        let values = Values::generate(contents);
        upload_repeated(self.gpu, values.as_bytes(), values.as_bytes().len(), &mut memory)?;
        self.values.push((values, memory));
        Ok(self.values.len() - 1)
    }

    fn load_groups(&mut self, grouping: Grouping, stride: usize) -> Result<()> {
        if self.grouping.replace(grouping) == Some(grouping) {
            return Ok(());
        }
        self.host_groups = grouping.generate();
        let widened: Vec<u64>;
        let bytes = if grouping.dtype == DType::I64 {
            widened = self.host_groups.iter().map(|&item| item.into()).collect();
            bytemuck::cast_slice(&widened)
        } else {
            bytemuck::cast_slice(&self.host_groups)
        };
        upload_repeated(self.gpu, bytes, stride, &mut self.device_groups)
    }
}
