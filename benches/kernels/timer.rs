//! Device time of a call, by what precedes it on the stream.

use std::time::Duration;

use anyhow::Result;
use cuda_minmax_bench::gpu::{Gpu, Replay};
use cuda_minmax_bench::results::Spread;
use cuda_minmax_probes::Arguments;
use cudarc::driver::CudaFunction;
use cudarc::driver::sys::CUevent_flags;

/// `time_within_budget` records only as many calls as take this long, and no graph of a longer call.
const MAX_GRAPH_MICROSECONDS: f64 = 3000.0;
/// Below this, a long time may be a delay on the host, and the call is timed again.
const MAX_HOST_DELAY_MICROSECONDS: f64 = 20_000.0;

/// What precedes each timed call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predecessor {
    /// An empty kernel that never triggers a dependent launch, as a user's own does not.
    OrdinaryKernel,
    /// The previous call.
    SameCall,
}

pub struct Timer<'a> {
    gpu: &'a Gpu,
    /// Reads and writes as many vectors as its arguments say, and computes nothing.
    pub plain_kernel: CudaFunction,
    /// The time of one empty kernel in a chain of them.
    predecessor_microseconds: f64,
}

impl<'a> Timer<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let plain_kernel = gpu.module("timing")?.load_function("plain")?;
        let mut timer = Self { gpu, plain_kernel, predecessor_microseconds: 0.0 };
        let chain = timer.time(Predecessor::SameCall, &[(); 128], |()| timer.launch_empty())?;
        timer.predecessor_microseconds = chain.median;
        Ok(timer)
    }

    fn launch_empty(&self) -> Result<()> {
        let arguments = Arguments { buffers: [std::ptr::null_mut(); 4], numbers: [0; 4] };
        // SAFETY: with counts of zero the kernel accesses no memory.
        unsafe { self.gpu.launch(&self.plain_kernel, 1, 32, arguments) }
    }

    /// A graph of `calls`. `enqueue` also runs once before the capture, which loads its kernels.
    pub fn record<Call: Copy>(
        &self,
        calls: &[Call],
        mut enqueue: impl FnMut(Call) -> Result<()>,
    ) -> Result<Replay> {
        enqueue(calls[0])?;
        self.gpu.record(calls.len(), || calls.iter().copied().try_for_each(enqueue))
    }

    /// The microseconds that each of `calls` adds to the stream.
    pub fn time<Call: Copy>(
        &self,
        predecessor: Predecessor,
        calls: &[Call],
        enqueue: impl FnMut(Call) -> Result<()>,
    ) -> Result<Spread> {
        if predecessor == Predecessor::SameCall {
            return self.record(calls, enqueue)?.per_call();
        }
        self.time_after_kernel(&self.record_after_kernel(calls, enqueue)?)
    }

    fn record_after_kernel<Call: Copy>(
        &self,
        calls: &[Call],
        mut enqueue: impl FnMut(Call) -> Result<()>,
    ) -> Result<Replay> {
        self.record(calls, |call| self.launch_empty().and_then(|()| enqueue(call)))
    }

    fn time_after_kernel(&self, replay: &Replay) -> Result<Spread> {
        let Spread { median, min, max } = replay.per_call()?;
        let [median, min, max] =
            [median, min, max].map(|pair_time| pair_time - self.predecessor_microseconds);
        Ok(Spread { median, min, max })
    }

    /// As `time` after an ordinary kernel, with fewer calls the slower they are. It ends with
    /// `clear_outputs` and a run whose last call is the last of `calls`, so the outputs are those of
    /// what was timed.
    pub fn time_within_budget<Call: Copy>(
        &self,
        calls: &[Call],
        mut enqueue: impl FnMut(Call) -> Result<()>,
        clear_outputs: impl Fn() -> Result<()>,
    ) -> Result<Spread> {
        let last_call = calls[calls.len() - 1];
        let time_once = |enqueue: &mut dyn FnMut(Call) -> Result<()>| -> Result<Spread> {
            let record_event =
                || self.gpu.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
            clear_outputs()?;
            let start = record_event()?;
            enqueue(last_call)?;
            Ok(Spread::of(vec![f64::from(start.elapsed_ms(&record_event()?)?) * 1e3]))
        };
        // The first call loads kernels and allocates.
        enqueue(last_call)?;
        let mut estimate = time_once(&mut enqueue)?;
        if (MAX_GRAPH_MICROSECONDS..MAX_HOST_DELAY_MICROSECONDS).contains(&estimate.median) {
            estimate = Spread::of(vec![estimate.median.min(time_once(&mut enqueue)?.median)]);
        }
        let call_count = ((MAX_GRAPH_MICROSECONDS / estimate.median) as usize).min(calls.len());
        if call_count == 0 {
            return Ok(estimate);
        }
        match self.record_after_kernel(&calls[calls.len() - call_count..], &mut enqueue) {
            Ok(replay) => {
                let time = self.time_after_kernel(&replay)?;
                clear_outputs()?;
                replay.launch()?;
                self.gpu.stream.synchronize()?;
                Ok(time)
            }
            Err(error) => {
                eprintln!("Timed once without a graph, since the capture failed: {error:#}");
                time_once(&mut enqueue)
            }
        }
    }

    /// After memory is freed, kernels get less bandwidth: on an H100, for about 3 ms for each GiB.
    pub fn wait_after_free(&self, freed_bytes: usize) -> Result<()> {
        self.gpu.stream.synchronize()?;
        std::thread::sleep(
            Duration::from_millis(4).mul_f64(freed_bytes as f64 / f64::from(1 << 30)),
        );
        Ok(())
    }
}
