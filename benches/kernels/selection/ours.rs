//! Times the host library on a selection case.

use anyhow::Result;
use cuda_minmax_bench::results::Spread;
use cuda_minmax_host::{DType, Outputs, Raw};

use super::case::{Arguments, Case};
use super::inputs::Call;
use super::outputs::OutputBuffers;
use crate::ours::Bench;

/// `calls` are those that `Inputs::prepare` returned for `case`.
pub fn time_ours(
    bench: &mut Bench,
    buffers: &OutputBuffers,
    case: &Case,
    calls: &[Call],
) -> Result<Spread> {
    let (operation, dtype, listed_outputs) =
        (&case.operation, case.dtype, buffers.list_outputs(case)?);
    let (group_length, group_dtype) =
        operation.get_grouping().map_or((0, DType::I32), |it| (it.get_length(), it.dtype));
    // SAFETY: `prepare` and `list_outputs` checked that the buffers have the lengths passed here, and
    // only this stream uses them.
    let wrap = |address, length, dtype| unsafe { Raw::with_dtype(address, length, dtype) };
    let enqueue = |call: Call| {
        let mut raw_outputs = Vec::from_iter(
            listed_outputs.iter().map(|it| wrap(it.address, operation.count_results(), it.dtype)),
        );
        let mut outputs = Outputs::new();
        for (output, raw) in listed_outputs.iter().zip(&mut raw_outputs) {
            outputs = match (output.side, output.holds_indices) {
                (0, false) => outputs.min(raw),
                (0, true) => outputs.argmin(raw),
                (_, false) => outputs.max(raw),
                (_, true) => outputs.argmax(raw),
            };
        }
        let input = &wrap(call.input, operation.count_elements(), dtype);
        let groups = &wrap(call.groups, group_length, group_dtype);
        operation.enqueue(&mut bench.queue, Arguments { input, dtype, groups, outputs })
    };
    let time = bench.timer.time_within_budget(calls, enqueue, || buffers.clear(case));
    // An error that a kernel reported belongs to this case, and not to the next.
    bench.queue.synchronize()?;
    time
}
