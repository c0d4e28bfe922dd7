//! Checks the operands against each other, and picks the dense or the strided kernel.

use cuda_minmax_kernels::clamp::entries::{Strategy, select_kernel};
use cuda_minmax_kernels::clamp::params::*;
use cuda_minmax_kernels::common::{MAX_RANK, StridedAxis, StridedIndexer};

use crate::error::{Error, Result};
use crate::runtime::{Launch, Plan, Target};
use crate::tensor::{Layout, coalesce_axes};
use crate::{AnyScalar, DType, DeviceSpan, Nan};

/// The input, the two bounds and the output, in the order of an axis's strides.
pub const NAMES: [&str; 4] = ["the input", "the lower bound", "the upper bound", "the output"];
const OUTPUT: usize = 3;

const THREADS: u32 = 256;
const VECTOR_BYTES: u64 = 16;

/// A buffer, with its layout if it is a view.
pub type Array<'a> = (DeviceSpan, Option<&'a Layout>);

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// A bound that changes nothing.
    Unbounded,
    Value(AnyScalar),
    OneOnDevice(DeviceSpan),
    Array(Array<'a>),
}

/// A validated operand.
#[derive(Default)]
struct Located {
    operand: ClampOperand,
    /// In bytes, for each axis of the call's shape. Empty if it is one value.
    strides: Vec<u64>,
}

/// With no `input`, the output is clamped in place.
pub fn plan_clamp(
    target: Target,
    nan: Nan,
    input: Option<Array>,
    [lo, hi]: [Operand; 2],
    output: Array,
) -> Result<Plan> {
    let input_name = NAMES[if input.is_some() { 0 } else { OUTPUT }];
    let input = input.unwrap_or(output);
    let dtype = input.0.check_real(input_name)?.dtype;
    let flat_shape = [input.0.len];
    let shape = output.1.or(input.1).map_or(&flat_shape[..], Layout::shape);
    let dense = Layout::dense(shape)?;

    let locate = |operand, position| locate_operand(operand, position, &dense, dtype, nan);
    let mut output_located = locate(Operand::Array(output), OUTPUT)?;
    if let Some(layout) = output.1 {
        layout.check_disjoint_elements()?;
    }
    let output_address = std::mem::take(&mut output_located.operand).memory.start.cast_mut();
    let located =
        [locate(Operand::Array(input), 0)?, locate(lo, 1)?, locate(hi, 2)?, output_located];
    if dense.count_elements() == 0 {
        return Ok(Plan::default());
    }

    let axes = shape.iter().enumerate().map(|(axis, &size)| StridedAxis {
        size: size as u64,
        strides: located.each_ref().map(|it| it.strides.get(axis).copied().unwrap_or(0)),
    });
    let mut axes = coalesce_axes(axes.collect(), OUTPUT);
    let size = dtype.size() as u64;
    let innermost = axes.pop().unwrap_or(StridedAxis { size: 1, strides: [size, 0, 0, size] });
    let operands: [_; 3] = std::array::from_fn(|position| ClampOperand {
        has_vectors: (innermost.strides[position] != 0).into(),
        ..located[position].operand
    });
    let has_vectors =
        innermost.strides[OUTPUT] == size && innermost.strides.iter().all(|&it| it <= size);
    let threads = target.tuning.threads.unwrap_or(THREADS);
    let run_bytes = innermost.size * size;

    if has_vectors && axes.is_empty() && innermost.strides[0] == size {
        let [input, lo, hi] = operands;
        let strategy = if lo.has_vectors + hi.has_vectors == 0 {
            Strategy::ScalarBounds
        } else {
            Strategy::ArrayBounds
        };
        let prefetching_blocks = target.count_prefetching_blocks(threads);
        let params = DenseClampParams {
            input: input.memory,
            output: output_address,
            lo,
            hi,
            prefetching_blocks,
        };
        let blocks =
            run_bytes.div_ceil(VECTOR_BYTES * VECTORS_PER_THREAD as u64 * u64::from(threads));
        let grid = [target.limit_blocks(blocks), 1, 1];
        return Ok(Launch::new(
            select_kernel(strategy, nan, dtype),
            grid,
            [threads, 1, 1],
            0,
            params,
        )
        .into());
    }

    let starts = [
        operands[0].memory.start,
        operands[1].memory.start,
        operands[2].memory.start,
        output_address,
    ];
    let is_aligned = |position: usize| {
        let offset_bits = axes.iter().fold(run_bytes, |bits, axis| bits | axis.strides[position]);
        innermost.strides[position] == 0
            || (offset_bits | starts[position].addr() as u64).is_multiple_of(VECTOR_BYTES)
    };
    let is_vectorized = has_vectors && (0..starts.len()).all(is_aligned);
    let (lanes, items_per_thread) = if is_vectorized {
        (VECTOR_BYTES / size, VECTORS_PER_THREAD)
    } else {
        (1, ELEMENTS_PER_THREAD)
    };
    axes.push(StridedAxis {
        size: innermost.size / lanes,
        strides: innermost.strides.map(|it| it * lanes),
    });
    let params = StridedClampParams {
        operands,
        output: output_address,
        item_count: dense.count_elements() as u64 / lanes,
        is_vectorized: is_vectorized.into(),
        indexer: StridedIndexer::new(&axes)
            .ok_or_else(|| Error::TooManyAxes { shape: shape.into(), limit: MAX_RANK })?,
    };
    let grid = [
        target
            .limit_blocks(params.item_count.div_ceil(items_per_thread as u64 * u64::from(threads))),
        1,
        1,
    ];
    Ok(Launch::new(select_kernel(Strategy::Strided, nan, dtype), grid, [threads, 1, 1], 0, params)
        .into())
}

/// `position` is that of its name in [`NAMES`]. `dense` has the call's shape.
fn locate_operand(
    operand: Operand,
    position: usize,
    dense: &Layout,
    dtype: DType,
    nan: Nan,
) -> Result<Located> {
    let what = NAMES[position];
    let constant = |bits| {
        Ok(Located { operand: ClampOperand { bits, ..Default::default() }, strides: Vec::new() })
    };
    let (span, strides) = match operand {
        Operand::Unbounded => return constant(get_neutral_bound(dtype, nan, position == 2)),
        Operand::Value(value) if value.dtype == dtype => return constant(value.bits),
        Operand::Value(value) => {
            return Err(Error::DTypeMismatch { what, expected: dtype, found: value.dtype });
        }
        Operand::OneOnDevice(span) if span.len > 1 => {
            return Err(Error::NotOneValue { what, found: span.len });
        }
        Operand::OneOnDevice(span) => (span.check_length_and_alignment(what, 1)?, Vec::new()),
        Operand::Array((span, Some(layout))) => {
            (layout.locate(span, what)?, layout.broadcast_strides(dense.shape(), what)?)
        }
        Operand::Array((span, None)) => (
            dense.locate(span.check_exact_length(what, dense.count_elements())?, what)?,
            dense.strides().into(),
        ),
    };
    // Only an axis of one position can have a stride that wraps.
    let strides =
        strides.into_iter().map(|stride| stride.wrapping_mul(dtype.size()) as u64).collect();
    let memory = span.check_dtype(what, dtype)?.to_kernel_span();
    Ok(Located { operand: ClampOperand { memory, ..Default::default() }, strides })
}

/// The bits of a lower or an upper bound that changes nothing.
fn get_neutral_bound(dtype: DType, nan: Nan, is_upper: bool) -> u64 {
    use cuda_minmax::op::{Max, Maximum, Min, Minimum, Op};
    use cuda_minmax::{bf16, f16};

    macro_rules! identity_of {
        ($($type:ty),*) => {
            $(if dtype == <$type as crate::HasDType>::DTYPE {
                AnyScalar::from(match (nan, is_upper) {
                    (Nan::Propagate, false) => Maximum.identity::<$type>(),
                    (Nan::Propagate, true) => Minimum.identity(),
                    (Nan::Ignore, false) => Max.identity(),
                    (Nan::Ignore, true) => Min.identity(),
                })
            } else)* {
                unreachable!("{dtype} is not real")
            }
        };
    }
    identity_of!(i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64).bits
}
