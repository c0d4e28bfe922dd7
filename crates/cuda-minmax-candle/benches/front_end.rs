//! Times each operation beside candle's own and a bare `Queue`, and prints rows of `front-ends.csv`.

use std::time::Instant;

use candle_core::{Device, Error, Result, Tensor};
use cuda_minmax_candle::{MinMaxExt, Nan};
use cuda_minmax_host::{Outputs, Queue, Reduction};

const SMALL: (usize, usize) = (32, 1024);
const LARGE: (usize, usize) = (4096, 32768);
const K: usize = 8;
const ROUNDS: usize = 9;
const NAN: Nan = Nan::Propagate;

/// Its name, shape, calls in a round, and whether the time includes the wait for the GPU.
type Setting = (&'static str, (usize, usize), u32, bool);

fn measure<T>(
    device: &Device,
    (setting, (rows, columns), call_count, includes_wait): Setting,
    job: &str,
    form: &str,
    mut call: impl FnMut() -> Result<T>,
) -> Result<()> {
    let mut time_round_ns = || {
        let start = Instant::now();
        (0..call_count).try_for_each(|_| call().map(drop))?;
        let enqueue_time = start.elapsed();
        device.synchronize()?;
        Ok((if includes_wait { start.elapsed() } else { enqueue_time } / call_count).as_nanos())
    };
    let _warm_up = time_round_ns()?;
    let mut times = (0..ROUNDS).map(|_| time_round_ns()).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    let [median, min, max] = [ROUNDS / 2, 0, ROUNDS - 1].map(|rank| times[rank]);
    println!("candle {job},f32,{setting} {rows}x{columns},{form},{median},{min},{max}");
    Ok(())
}

fn measure_tensors(device: &Device, setting: Setting) -> Result<()> {
    type Operation = fn(&Tensor) -> Result<Tensor>;
    let jobs: [(&str, Operation, Operation); _] = [
        ("amax", |x| x.cuda_amax(1, NAN), |x| x.max(1)),
        ("argmax", |x| x.cuda_argmax(1, NAN), |x| x.argmax(1)),
        ("clamp", |x| x.cuda_clamp(-1f32, 1f32, NAN), |x| x.clamp(-1f32, 1f32)),
    ];
    let input = Tensor::rand(-2f32, 2.0, setting.1, device)?;
    measure(device, setting, "topk", "cuda_minmax", || input.cuda_topk(K, NAN))?;
    // candle has no top-k, and its sort holds a row in shared memory.
    if setting.1 == SMALL {
        measure(device, setting, "topk", "framework", || input.sort_last_dim(false))?;
    }
    jobs.into_iter().try_for_each(|(job, ours, theirs)| {
        measure(device, setting, job, "cuda_minmax", || ours(&input))?;
        measure(device, setting, job, "framework", || theirs(&input))
    })
}

/// The same calls with no front end, into buffers that exist.
fn measure_queue(setting @ (_, (rows, columns), ..): Setting) -> Result<()> {
    let device = &Device::new_cuda_with_stream(0)?;
    let cuda = device.as_cuda_device()?;
    // SAFETY: every buffer is used on this one stream.
    unsafe { cuda.disable_event_tracking() };
    let tensor = Tensor::rand(-2f32, 2.0, (rows, columns), device)?;
    let (storage, _) = tensor.storage_and_layout();
    let candle_core::Storage::Cuda(storage) = &*storage else { unreachable!("it is on the GPU") };
    let input = storage.as_cuda_slice::<f32>()?;
    let mut values = cuda.alloc_zeros::<f32>(rows * columns)?;
    let mut indices = cuda.alloc_zeros::<i64>(rows * columns)?;
    let mut queue = Queue::new(cuda.cuda_stream()).map_err(Error::wrap)?;
    let by_row = || Reduction::rows(rows, columns);
    for job in ["amax", "argmax", "clamp", "topk"] {
        measure(device, setting, job, "queue", || {
            match job {
                "amax" => queue.reduce(input, by_row(), Outputs::new().max(&mut values)),
                "argmax" => queue.reduce(input, by_row(), Outputs::new().argmax(&mut indices)),
                "clamp" => queue.clamp(input, -1.0, 1.0, &mut values),
                _ => {
                    let outputs = Outputs::new().max(&mut values).argmax(&mut indices);
                    queue.top_k(input, by_row(), K, outputs)
                }
            }
            .map_err(Error::wrap)
        })?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::new_cuda(0)?;
    for setting in
        [("host", SMALL, 100, false), ("total", SMALL, 100, true), ("total", LARGE, 20, true)]
    {
        measure_tensors(&device, setting)?;
        measure_queue(setting)?;
    }
    Ok(())
}
