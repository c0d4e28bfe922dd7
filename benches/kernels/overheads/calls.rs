//! The host's time for calls, beside a bare launch through the same library.

use std::time::Instant;

use anyhow::Result;
use cuda_minmax_bench::results::{Case as Label, Row, Spread};
use cuda_minmax_host::{BufferMut, Outputs, Queue, Reduction, Stream, Tuning};

/// Elements in each buffer.
const LEN: usize = 1 << 20;
/// Fewer than the driver's queue holds, so that no call waits for the GPU.
const CALLS: usize = 200;
/// After one that warms up. The host's speed drifts, so a median needs many.
const ROUNDS: usize = 151;

/// A library of streams and buffers.
pub trait Library {
    type Stream: Stream;
    type Floats: BufferMut<f32, Self::Stream>;
    type Indices: BufferMut<u64, Self::Stream>;

    fn stream(&self) -> Self::Stream;
    fn zeros(&self, len: usize) -> Result<(Self::Floats, Self::Indices)>;
    /// Launches a kernel that moves nothing, and does for each buffer what the library would.
    fn bare_launch(
        &self,
        read: &Self::Floats,
        written: &mut Self::Floats,
        more: Option<(&mut Self::Floats, [&mut Self::Indices; 2])>,
    ) -> Result<()>;
    fn synchronize(&self) -> Result<()>;
    /// By the shortest call that there is for it.
    fn blocking_max(&self, input: &Self::Floats) -> Result<f32>;
}

#[derive(Clone, Copy)]
enum Call {
    BareLaunch {
        waits: bool,
    },
    BareLaunchOnFiveBuffers,
    BlockingMax,
    Max,
    /// A shape that misses the plan cache, and is among the slowest dense ones to plan.
    NewShapeToFourOutputs,
}

const CALLS_TO_TIME: [(&str, &str, Call); 6] = [
    ("enqueue", "bare_launch", Call::BareLaunch { waits: false }),
    ("enqueue", "max", Call::Max),
    ("enqueue", "bare_launch_on_5_buffers", Call::BareLaunchOnFiveBuffers),
    ("enqueue", "new_columns_to_4_outputs", Call::NewShapeToFourOutputs),
    ("blocking", "bare_launch", Call::BareLaunch { waits: true }),
    ("blocking", "max", Call::BlockingMax),
];

pub fn time(library: &impl Library, setting: &str) -> Result<Vec<Row>> {
    let (input, mut argmin) = library.zeros(LEN)?;
    let (mut max, mut argmax) = library.zeros(LEN)?;
    let (mut min, mut ballast) = (library.zeros(LEN)?.0, library.zeros(LEN)?.0);
    let mut queue = Queue::new(library.stream())?;
    let mut shape_count = 0;
    let mut call = |call| -> Result<()> {
        match call {
            Call::BareLaunch { waits } => {
                library.bare_launch(&input, &mut max, None)?;
                if waits {
                    library.synchronize()?;
                }
            }
            Call::BareLaunchOnFiveBuffers => {
                let more = (&mut min, [&mut argmin, &mut argmax]);
                library.bare_launch(&input, &mut max, Some(more))?;
            }
            Call::BlockingMax => _ = library.blocking_max(&input)?,
            Call::Max => queue.reduce(&input, Reduction::all(LEN), Outputs::new().max(&mut max))?,
            Call::NewShapeToFourOutputs => {
                shape_count += 1;
                let outputs = Outputs::new().min(&mut min).max(&mut max);
                let reduction = Reduction::columns(1021 - shape_count % 500, 1021);
                queue.reduce(&input, reduction, outputs.argmin(&mut argmin).argmax(&mut argmax))?;
            }
        }
        Ok(())
    };

    // The driver takes longer over some calls while earlier work is still to run, as is usual.
    let mut one_warp = Queue::new(library.stream())?;
    one_warp.set_tuning(Tuning { threads: Some(32), blocks: Some(1) })?;

    // The forms take turns, because the host's speed drifts by more than they differ.
    let mut times = CALLS_TO_TIME.map(|_| Vec::new());
    for _ in 0..=ROUNDS {
        for (&(job, _, form), times) in CALLS_TO_TIME.iter().zip(&mut times) {
            library.synchronize()?;
            if job == "enqueue" {
                one_warp.clamp_in_place(&mut ballast, 0.0, 1.0)?;
            }
            let start = Instant::now();
            (0..CALLS).try_for_each(|_| call(form))?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / CALLS as f64);
        }
    }
    let rows = CALLS_TO_TIME.into_iter().zip(times).map(|((job, form, _), mut times)| {
        Row::new(Label { job, ty: "various", setting, form }, Spread::of(times.split_off(1)))
    });
    Ok(rows.collect())
}
