//! Feeds criterion with device time. An iteration is one replay; the throughput counts its calls.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use cuda_minmax_bench::gpu::Replay;
use cuda_minmax_bench::results::{Case, Visitor};

/// Benchmarks each case of `suite`, with settings that `configure` may change.
pub fn run(
    configure: fn(Criterion) -> Criterion,
    suite: impl FnOnce(Visitor) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    // Device time hardly varies, and there are hundreds of cases.
    let brief = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(20))
        .measurement_time(Duration::from_millis(100));
    let mut criterion = configure(brief);
    suite(&mut |Case { job, ty, setting, form }: Case, replay: &Replay| {
        let device_time = |replays| {
            let microseconds = replay.microseconds(replays as usize).expect("a replay");
            Duration::from_secs_f64(microseconds.iter().sum::<f64>() / 1e6)
        };
        criterion
            .benchmark_group(format!("{job}/{ty}/{setting}"))
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::Elements(replay.calls as u64))
            .bench_function(form, |bencher| bencher.iter_custom(device_time));
        Ok(())
    })?;
    criterion.final_summary();
    Ok(())
}
