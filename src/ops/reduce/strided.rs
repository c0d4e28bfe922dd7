//! The launches of the strided kernel.

use cuda_minmax_kernels::common::{MAX_RANK, StridedAxis, StridedIndexer};
use cuda_minmax_kernels::reduce::entries::{Form, Strategy, select_kernel};
use cuda_minmax_kernels::reduce::params::{ELEMENTS_PER_THREAD, Output, StridedReduceParams};

use super::plan::{Comparison, allocate_partials, has_indices};
use super::problem::SECTOR_BYTES;
use super::thread_layout::{count_table_bytes, make_reader_layout};
use crate::error::{Error, Result};
use crate::runtime::{Launch, Plan, Target, make_grid};
use crate::tensor::coalesce_axes;

const THREADS: u64 = 256;
/// With few results, large blocks save splitting an axis.
const THREADS_FOR_FEW_OUTPUTS: u64 = 512;
/// Threads for each multiprocessor that keep its memory busy.
const SATURATING_THREADS: u64 = 2048;
/// Splitting costs another launch, which takes about as long as this many iterations of a thread.
const MIN_ITERATIONS_PER_SPLIT: u64 = 4;
const MAX_GRID_Y: u64 = 65535;

/// One side of a reduction.
pub struct StridedPass<'a> {
    /// The input, or partial results with `u64` indices.
    pub source: Output,
    /// What those indices count for in a result's.
    pub index_scale: u64,
    /// With strides in the source and in the output.
    pub kept_axes: &'a [StridedAxis<2>],
    /// With strides in the source and in an index.
    pub reduced_axes: &'a [StridedAxis<2>],
    pub comparison: Comparison,
    pub is_reversed: bool,
    pub output: Output,
}

/// Adds one launch, or two if blocks share a result. `shape` is for errors.
pub fn plan_strided(
    plan: &mut Plan,
    target: Target,
    pass: StridedPass,
    shape: &[usize],
) -> Result<()> {
    let StridedPass { comparison, output, .. } = pass;
    let reduced_axes = coalesce_axes(pass.reduced_axes.into(), 0);
    let position_count: u64 = reduced_axes.iter().map(|axis| axis.size).product();
    // Adjacent threads go along the input, unless writing outweighs reading.
    let kept_axes = coalesce_axes(pass.kept_axes.into(), usize::from(position_count == 1));
    let output_count: u64 = kept_axes.iter().map(|axis| axis.size).product();

    let size = comparison.dtype.size() as u64;
    let default_threads = if output_count < target.multiprocessors.into() {
        THREADS_FOR_FEW_OUTPUTS
    } else {
        THREADS
    };
    let max_threads = target.tuning.threads.map_or(default_threads, u64::from);
    let grid_threads = match target.tuning.blocks {
        Some(blocks) => u64::from(blocks) * max_threads,
        None => u64::from(target.multiprocessors) * SATURATING_THREADS,
    };
    let max_useful = position_count.div_ceil(ELEMENTS_PER_THREAD as u64);
    let desired = grid_threads.div_ceil(output_count).min(max_useful);
    let least_stride =
        |axes: &[StridedAxis<2>]| axes.last().map_or(u64::MAX, |axis| axis.strides[0]);
    let (columns, threads_per_output, outputs_per_block) =
        if least_stride(&reduced_axes) < least_stride(&kept_axes) {
            let threads =
                desired.max(max_useful.min(32)).next_power_of_two().min(1 << max_threads.ilog2());
            (1, threads, (max_threads / threads).min(output_count))
        } else {
            let columns = (max_threads / desired).max(SECTOR_BYTES / size).min(output_count);
            (columns, desired.min(max_threads / columns), columns)
        };
    let positions_per_split =
        threads_per_output * ELEMENTS_PER_THREAD as u64 * MIN_ITERATIONS_PER_SPLIT;
    let splits = (desired / threads_per_output)
        .min(position_count / positions_per_split)
        .clamp(1, MAX_GRID_Y);
    let chunk = position_count.div_ceil(splits);
    let splits = position_count.div_ceil(chunk);

    let make_indexer = |axes| {
        StridedIndexer::new(axes)
            .ok_or_else(|| Error::TooManyAxes { shape: shape.into(), limit: MAX_RANK })
    };
    let partials = (splits > 1)
        .then(|| allocate_partials(plan, output, comparison.dtype, splits * output_count));
    let params = StridedReduceParams {
        values: pass.source.values,
        indices: pass.source.indices.address,
        index_scale: pass.index_scale,
        output_count,
        position_count,
        chunk,
        transform: comparison.get_transform(pass.is_reversed),
        outputs_per_block: outputs_per_block as u32,
        thread_layout: make_reader_layout(columns, threads_per_output),
        output: partials.unwrap_or(output),
        output_indexer: make_indexer(&kept_axes)?,
        position_indexer: make_indexer(&reduced_axes)?,
    };
    let [blocks, ..] = make_grid(output_count.div_ceil(outputs_per_block), shape)?;
    let threads = (outputs_per_block * threads_per_output).next_multiple_of(32);
    let (form, key_words) =
        if has_indices(output) { (Form::Index, 4) } else { (Form::Value, size.div_ceil(4)) };
    let kernel = select_kernel(Strategy::Strided, form, comparison.nan, comparison.dtype);
    let shared_bytes = count_table_bytes(params.thread_layout, threads, key_words) as u32;
    plan.launches.push(Launch::new(
        kernel,
        [blocks, splits as u32, 1],
        [threads as u32, 1, 1],
        shared_bytes,
        params,
    ));

    let Some(source) = partials else { return Ok(()) };
    let merge = StridedPass {
        source,
        index_scale: 1,
        kept_axes: &[StridedAxis { size: output_count, strides: [1, 1] }],
        reduced_axes: &[StridedAxis { size: splits, strides: [output_count, 0] }],
        comparison: comparison.for_results(),
        ..pass
    };
    plan_strided(plan, target, merge, shape)
}
