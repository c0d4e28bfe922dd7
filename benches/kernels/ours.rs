//! Times the host library on a job, and checks its answers.

use anyhow::{Result, ensure};
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_bench::results::Spread;
use cuda_minmax_host::{AnyScalar, DType, Outputs, Queue, Raw, Reduction, Stream};
use cuda_minmax_probes::Arguments;
use cuda_minmax_testkit::oracle::{self, Rule};
use cuda_minmax_testkit::value::{Type, Value};
use cudarc::driver::CudaSlice;

use crate::case::{Job, Work};
use crate::inputs::{Inputs, PERIOD, Pattern, ROTATION, count_rotated_bytes, get_set_stride};
use crate::timer::{Predecessor, Timer};

/// Addresses for one call.
#[derive(Clone, Copy)]
pub struct Call {
    pub input: u64,
    pub output: u64,
}

pub struct Bench<'a> {
    pub gpu: &'a Gpu,
    pub queue: Queue,
    inputs: Option<Inputs>,
    outputs: CudaSlice<u8>,
    pub timer: Timer<'a>,
}

/// -1 and 1; 0 and 1 for an unsigned type.
pub fn clamp_bounds(element: Type) -> [u64; 2] {
    [if matches!(element, Type::Unsigned(_)) { 0.0 } else { -1.0 }, 1.0]
        .map(|bound| element.bits_of(bound))
}

/// Bytes from the output of the least to that of the greatest.
fn side_stride(job: &Job) -> usize {
    (job.dimensions[0] * job.dimensions[2] * 8).next_multiple_of(512)
}

/// Bounds what `Bench` frees at once, in all but the largest cases.
const MAX_FREED_BYTES: usize = 12 << 30;

impl<'a> Bench<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let outputs = gpu.stream.alloc_zeros(16)?;
        Ok(Self {
            gpu,
            queue: Queue::new(gpu.stream.clone())?,
            inputs: None,
            outputs,
            timer: Timer::new(gpu)?,
        })
    }

    /// Gives the device's memory back, for a peer in another process.
    pub fn release(&mut self) -> Result<()> {
        (self.inputs, self.outputs) = (None, self.gpu.stream.alloc_zeros(16)?);
        self.timer.wait_after_free(MAX_FREED_BYTES)
    }

    /// The calls of one graph, the last of them on the first set. They are valid until the next
    /// call of this.
    pub fn prepare(&mut self, job: &Job, pattern: Pattern) -> Result<Vec<Call>> {
        let kept = self.inputs.take().filter(|inputs| inputs.serves(job, pattern));
        let mut has_freed = kept.is_none();
        let inputs =
            self.inputs.insert(kept.map_or_else(|| Inputs::new(self.gpu, job, pattern), Ok)?);
        let is_clamp = job.work == Work::Clamp;
        let needed = if is_clamp { count_rotated_bytes(job) } else { 2 * side_stride(job) };
        if self.outputs.len() < needed {
            (self.outputs, has_freed) = (self.gpu.stream.alloc_zeros(needed)?, true);
        }
        if has_freed {
            self.timer.wait_after_free(MAX_FREED_BYTES)?;
        }
        let [input, output] =
            [&inputs.memory, &self.outputs].map(|buffer| self.gpu.address(buffer) as u64);
        let call = |set: usize| {
            let start = (set * get_set_stride(job)) as u64;
            Call {
                input: input + start + (job.skip * job.element().size()) as u64,
                output: output + if is_clamp { start } else { 0 },
            }
        };
        Ok(ROTATION.list_sets(job.input_bytes()).map(call).collect())
    }

    pub fn time_ours(
        &mut self,
        predecessor: Predecessor,
        job: &Job,
        calls: &[Call],
    ) -> Result<Spread> {
        self.timer.time(predecessor, calls, |call| enqueue(&mut self.queue, job, call))
    }

    /// A kernel that moves as many bytes and does nothing else.
    pub fn time_plain(&self, [read, written]: [usize; 2], calls: &[Call]) -> Result<Spread> {
        let (kernel, gpu) = (&self.timer.plain_kernel, self.gpu);
        let [read, written] = [read, written].map(|bytes| (bytes / 16) as u32);
        self.timer.time(Predecessor::SameCall, calls, |Call { input, output }| {
            let buffers = [input & !15, output, 0, 0].map(|address| address as *mut u8);
            // SAFETY: `prepare` made buffers of at least these sizes.
            unsafe {
                gpu.launch(
                    kernel,
                    read.max(written).div_ceil(4 * 256).max(1),
                    256,
                    Arguments { buffers, numbers: [read, written, 0, 0] },
                )
            }
        })
    }

    /// An element of the first set, which the last call reads.
    fn get_input(&self, index: usize) -> Value {
        self.inputs.as_ref().expect("prepared inputs").value(index)
    }

    fn output(&self, ty: Type, offset: usize) -> Result<Value> {
        Ok(ty.read(&self.gpu.stream.clone_dtoh(&self.outputs.slice(offset..offset + ty.size()))?))
    }

    /// Compares a sample of the last call's results with the oracle, and gives the very first.
    pub fn check(&self, job: &Job) -> Result<Value> {
        let (element, [outer, len, inner]) = (job.element(), job.dimensions);
        let input = |index| self.get_input(job.skip + index);
        let sample = |count: usize| (0..count).rev().step_by(count / 3 + 1).chain([0]);
        let mut found = Value::Integer(0);
        let Work::Reduce { sides, indices, by_magnitude } = job.work else {
            let [lo, hi] = clamp_bounds(element).map(|bits| element.of_bits(bits));
            for index in sample(job.elements()) {
                found = self.output(element, index * element.size())?;
                ensure!(
                    Some(found) == oracle::function("clamp", element, [input(index), lo, hi]),
                    "{job:?} is wrong at {index}"
                );
            }
            return Ok(found);
        };
        let result_type = if indices { Type::Unsigned(8) } else { element };
        for side in (0..2).filter(|&side| sides[side]) {
            for result in sample(outer * inner) {
                // The data has no new values after one period.
                let run = (0..len.min(PERIOD)).map(|n| {
                    (input((result / inner * len + n) * inner + result % inner), n as u64)
                });
                let run =
                    run.map(|(x, n)| (if by_magnitude { oracle::magnitude(x) } else { x }, n));
                let rule = Rule { greatest: side == 1, nan_wins: true };
                let expected = if indices {
                    Value::Integer(rule.arg_reduce(run).1.into())
                } else {
                    rule.reduce(run.map(|(x, _)| x))
                };
                found = self
                    .output(result_type, side * side_stride(job) + result * result_type.size())?;
                ensure!(
                    found == expected,
                    "{job:?} gives {found:?} for result {result}, not {expected:?}"
                );
            }
        }
        Ok(found)
    }
}

/// The type with this name in Rust.
fn parse_dtype(name: &str) -> DType {
    *DType::ALL.iter().find(|dtype| dtype.name() == name).expect(name)
}

/// Enqueues `job` at the addresses of `call`, which are from [`Bench::prepare`].
pub fn enqueue<S: Stream>(queue: &mut Queue<S>, job: &Job, call: Call) -> Result<()> {
    // SAFETY: `prepare` made buffers of the sizes that are passed here.
    let (dtype, buffer_at) = (parse_dtype(job.ty), |address, len, dtype| unsafe {
        Raw::with_dtype(address, len, dtype)
    });
    let input = buffer_at(call.input, job.elements(), dtype);
    let Work::Reduce { sides, indices, by_magnitude } = job.work else {
        let [lo, hi] = clamp_bounds(job.element()).map(|bits| AnyScalar { dtype, bits });
        return Ok(queue.clamp(
            &input,
            lo,
            hi,
            &mut buffer_at(call.output, job.elements(), dtype),
        )?);
    };
    let (count, result_dtype) =
        (job.dimensions[0] * job.dimensions[2], if indices { DType::U64 } else { dtype });
    let [mut least, mut greatest] = [0, side_stride(job) as u64]
        .map(|offset| buffer_at(call.output + offset, count, result_dtype));
    let mut outputs = Outputs::new();
    if sides[0] {
        outputs = if indices { outputs.argmin(&mut least) } else { outputs.min(&mut least) };
    }
    if sides[1] {
        outputs = if indices { outputs.argmax(&mut greatest) } else { outputs.max(&mut greatest) };
    }
    let reduction = Reduction::axis(&job.dimensions, 1);
    Ok(if by_magnitude {
        queue.reduce_magnitude(&input, reduction, outputs)
    } else {
        queue.reduce(&input, reduction, outputs)
    }?)
}
