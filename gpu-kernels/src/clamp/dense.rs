//! Contiguous arrays of any alignment.

use cuda_minmax::op::Op;
use cuda_minmax::{Element, global, thread, unroll};

use super::clamp_with_policy;
use super::params::{ClampOperand, DenseClampParams, VECTORS_PER_THREAD};
use crate::common::vector::{Vectors, from_words, to_words};
use crate::common::{PreviousKernelDone, Span, Workspace};

/// The kernel, on vectors of `N` elements.
///
/// # Safety
///
/// As for [`map`].
#[inline(always)]
pub unsafe fn clamp_dense<T: Element, O: Op, const N: usize, const ARRAY_BOUNDS: bool>(
    params: DenseClampParams,
    _: Workspace,
) {
    // SAFETY: the requirements are the caller's.
    unsafe { map::<T, N, ARRAY_BOUNDS>(params, clamp_with_policy::<O, _>) }
}

/// Applies `function` to vectors of `N` elements and their bounds.
///
/// # Safety
///
/// - The launch is 1-D, with blocks of at least 32 threads.
/// - The output is the input or is disjoint from it, and is disjoint from the bounds.
/// - The output, and a bound that has vectors, are as long as the input. A bound has vectors only if
///   `ARRAY_BOUNDS`.
#[inline(always)]
pub unsafe fn map<T: Element, const N: usize, const ARRAY_BOUNDS: bool>(
    params: DenseClampParams,
    function: impl Fn([T; N], [T; N], [T; N]) -> [T; N],
) {
    let (thread_index, threads) =
        (thread::position()[0] as usize, thread::block_shape()[0] as usize);
    let (block, blocks) = (thread::block_position()[0] as usize, thread::grid_shape()[0] as usize);
    let (output, size) = (params.output.cast::<T>(), size_of::<T>());
    // Vectors start where the output is aligned. The inputs may be shifted against it.
    let len = (params.input.end.addr() - params.input.start.addr()) / size;
    let head = len.min(output.addr().wrapping_neg() % 16 / size);
    let (vector_count, tail) = ((len - head) / N, (len - head) % N);

    let address_of = |span: Span, index: usize| span.start.wrapping_add(index * size);
    let is_array = |bound: &ClampOperand| ARRAY_BOUNDS && bound.has_vectors != 0;
    // SAFETY: callers pass an index that the span has.
    let load_element = |span, index| unsafe { global::load(address_of(span, index).cast::<T>()) };
    let load_bound = |bound: &ClampOperand, index: usize| match bound.memory.start.is_null() {
        true => from_words(to_words(bound.bits)),
        false => load_element(bound.memory, if is_array(bound) { index } else { 0 }),
    };

    let mut first = block * threads * VECTORS_PER_THREAD + thread_index;
    let stride = blocks * threads * VECTORS_PER_THREAD;
    while first < vector_count {
        let starts: [_; VECTORS_PER_THREAD] =
            unroll::from_fn(|d| head + (first + d * threads).min(vector_count - 1) * N);
        let addresses_in = |span| starts.map(|start| address_of(span, start));
        let vectors_in = |span| Vectors::<T, N, VECTORS_PER_THREAD>::new(addresses_in(span), span);
        let input = vectors_in(params.input);
        // SAFETY: these vectors are in every array.
        let (x, load_vectors) = unsafe {
            let addresses = addresses_in(params.input);
            let previous =
                PreviousKernelDone::prefetch_and_wait(params.prefetching_blocks, addresses);
            if first + stride >= vector_count {
                previous.launch_dependents();
            }
            (input.load(), |span| vectors_in(span).load())
        };
        let [lo, hi] = unroll::from_fn(
            #[inline(always)]
            |side| match [&params.lo, &params.hi][side] {
                bound if is_array(bound) => load_vectors(bound.memory),
                bound => [[load_bound(bound, 0); N]; VECTORS_PER_THREAD],
            },
        );
        unroll::for_each::<VECTORS_PER_THREAD>(
            #[inline(always)]
            |d| {
                if first + d * threads < vector_count {
                    let result = function(x[d], lo[d], hi[d]);
                    // SAFETY: the vector is in the output, aligned, and this thread's own.
                    unsafe { global::store(output.add(starts[d]).cast(), result) };
                }
            },
        );
        first += stride;
    }

    // The grid's last threads are the likeliest to have had no vector.
    let edge = threads - 1 - thread_index;
    if block == blocks - 1 && edge < head + tail {
        let index = if edge < head { edge } else { edge + vector_count * N };
        PreviousKernelDone::wait();
        let operands = [
            load_element(params.input, index),
            load_bound(&params.lo, index),
            load_bound(&params.hi, index),
        ];
        let [x, lo, hi] = operands.map(|operand| [operand; N]);
        // SAFETY: the element is in the output, and in no vector.
        unsafe { output.add(index).write(function(x, lo, hi)[0]) };
    }
}
