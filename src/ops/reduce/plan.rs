//! From a reduction's arguments to its launches.

use cuda_minmax_kernels::common::{DeviceAddress, IndexOutput, StridedAxis};
use cuda_minmax_kernels::reduce::entries::{Form, select_kernel};
use cuda_minmax_kernels::reduce::params::{OuterIndexer, Output, ReduceParams, Transform};

use super::grid::get_grid_layout;
use super::passes::{FirstPass, Passes, choose_passes};
use super::problem::{CACHE_LINE_BYTES, ReduceProblem};
use super::strided::{StridedPass, plan_strided};
use crate::error::Result;
use crate::ops::outputs::{GREATEST, LEAST, OutputSpans};
use crate::runtime::{Launch, Plan, Target};
use crate::{DType, DeviceSpan, Nan, Reduction};

/// How elements are compared.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub dtype: DType,
    pub by_magnitude: bool,
    pub nan: Nan,
}

impl Comparison {
    /// Kernels look for the greatest of unsigned integers or of floats. With `is_reversed`, that is
    /// the least element.
    pub fn get_transform(self, is_reversed: bool) -> Transform {
        let Self { dtype, by_magnitude, .. } = self;
        let (sign, all_bits) = (dtype.sign_bit(), dtype.sign_bit() | (dtype.sign_bit() - 1));
        let takes_magnitude = by_magnitude && dtype.is_signed();
        let to_unsigned =
            if dtype.is_signed() && !dtype.is_float() && !by_magnitude { sign } else { 0 };
        let reverse = match (is_reversed, dtype.is_float()) {
            (false, _) => 0,
            (true, true) => sign,
            (true, false) => all_bits,
        };
        Transform {
            flip: (to_unsigned ^ reverse) * (u64::MAX / all_bits),
            takes_magnitude: takes_magnitude.into(),
        }
    }

    /// How its results are compared in a later pass.
    pub fn for_results(self) -> Self {
        let dtype = if self.by_magnitude { self.dtype.to_magnitude() } else { self.dtype };
        Self { dtype, by_magnitude: false, ..self }
    }
}

/// Workspace for `count` partial results, with `u64` indices if `output` has indices.
pub fn allocate_partials(plan: &mut Plan, output: Output, dtype: DType, count: u64) -> Output {
    let values = plan.allocate(count * dtype.size() as u64);
    let address =
        if has_indices(output) { plan.allocate(count * 8) } else { DeviceAddress::default() };
    Output { values, indices: IndexOutput { address, is_wide: 1 } }
}

pub fn has_indices(output: Output) -> bool {
    !output.indices.address.is_null()
}

/// Complex input is a vector, by magnitude, with only indices for outputs.
pub fn plan_reduction(
    target: Target,
    input: DeviceSpan,
    reduction: &Reduction,
    by_magnitude: bool,
    spans: OutputSpans,
) -> Result<Plan> {
    let comparison = Comparison { dtype: input.dtype, by_magnitude, nan: reduction.nan };
    let (input, result_dtype) = (reduction.locate(input)?, comparison.for_results().dtype);
    let mut outputs = [None; 2];
    for side in spans.iter_sides() {
        let (values, indices) =
            spans.validate_side(side, result_dtype, input.output_count, input.position_count)?;
        outputs[side] = Some(Output { values, indices });
    }
    spans.check_not_empty()?;
    let mut plan = Plan::default();
    if input.output_count == 0 {
        return Ok(plan);
    }

    let is_indexed = outputs.into_iter().flatten().any(has_indices);
    let Passes { first, remaining } = choose_passes(target, &input, is_indexed);
    let Some((kept_axes, reduced_axes)) = remaining else {
        let first = first.expect("a reduction has a pass");
        plan_first_pass(&mut plan, target, input.span, &first, comparison, outputs)?;
        return Ok(plan);
    };
    let mut sources =
        [Output { values: DeviceAddress::global(input.span.address), ..Output::default() }; 2];
    if let Some(first) = &first {
        let count = first.shape.outer * first.shape.inner;
        let partials = outputs
            .map(|it| it.map(|output| allocate_partials(&mut plan, output, result_dtype, count)));
        plan_first_pass(&mut plan, target, input.span, first, comparison, partials)?;
        sources = partials.map(Option::unwrap_or_default);
    }
    for side in [LEAST, GREATEST] {
        let Some(output) = outputs[side] else { continue };
        let pass = StridedPass {
            source: sources[side],
            index_scale: first.as_ref().map_or(0, |first| first.index_scale),
            kept_axes: &kept_axes,
            reduced_axes: &reduced_axes,
            comparison: if first.is_some() { comparison.for_results() } else { comparison },
            is_reversed: side == LEAST,
            output,
        };
        plan_strided(&mut plan, target, pass, &input.shape)?;
    }
    Ok(plan)
}

/// Adds the launch of the kernel on rows or on tiles.
fn plan_first_pass(
    plan: &mut Plan,
    target: Target,
    input: DeviceSpan,
    pass: &FirstPass,
    comparison: Comparison,
    outputs: [Option<Output>; 2],
) -> Result<()> {
    let Comparison { dtype, by_magnitude, nan } = comparison;
    let has_zeros = dtype.is_float() && !by_magnitude;
    let (form, outputs, is_reversed) = match outputs {
        [Some(least), Some(greatest)] => match (has_indices(least), has_indices(greatest)) {
            (false, false) => (Form::Values, [least, greatest], false),
            (false, true) if has_zeros => (Form::Mixed, [least, greatest], false),
            // The mixed form has its value alone on the side of the least.
            (true, false) if has_zeros => (Form::Mixed, [greatest, least], true),
            _ => (Form::Indices, [least, greatest], false),
        },
        [least, greatest] => {
            let only = least.or(greatest).expect("there is an output");
            (if has_indices(only) { Form::Index } else { Form::Value }, [only; 2], least.is_some())
        }
    };
    let (shape, size) = (pass.shape, dtype.size() as u64);
    let problem =
        ReduceProblem { shape, line_offset: input.address % CACHE_LINE_BYTES, dtype, form };
    let layout = get_grid_layout(target, &problem)?;
    let to_bytes =
        |axis: &StridedAxis<1>| StridedAxis { strides: [axis.strides[0] * size], ..*axis };
    let outer_axes: Vec<_> = pass.outer_axes.iter().map(to_bytes).collect();
    let params = ReduceParams {
        input: input.to_kernel_span(),
        outer: shape.outer,
        len: shape.len,
        inner: shape.inner,
        axis_stride: shape.axis_stride * size,
        chunk: layout.chunk,
        transform: comparison.get_transform(is_reversed),
        prefetching_blocks: layout.prefetching_blocks,
        outputs,
        outer_indexer: OuterIndexer::new(&outer_axes).expect("a first pass has few outer axes"),
        tile: layout.tile,
        split: layout.split,
    };
    let kernel = select_kernel(layout.strategy, form, nan, dtype);
    plan.uses_mailbox = layout.chunk < shape.len;
    plan.launches.push(Launch::new(kernel, layout.grid, layout.block, layout.shared_bytes, params));
    Ok(())
}
