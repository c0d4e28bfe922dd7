//! Reduces any axes of any view, an element at a time.
//!
//! ```text
//! best = identity
//! for position in this thread's share of the block's chunk:
//!     offset, index = position_indexer(position)
//!     best = combine(best, key(values[base + offset], index + indices[base + offset] * scale))
//! merge the threads of each result, and store it
//! ```
//!
//! Keys hold whole indices, so the order of positions does not matter, nor does repeating one.

use cuda_minmax::shared::{self, Address};
use cuda_minmax::{Reducible, global, thread, unroll};

use super::merge::merge_in_block;
use super::params::{ELEMENTS_PER_THREAD, MERGE_LOADS, StridedReduceParams, ThreadLayout};
use super::partial_result::PartialResult;
use super::source::Source;
use crate::common::vector::to_words;
use crate::common::{PreviousKernelDone, Workspace};

/// The kernel, for a result `R` with one side.
///
/// # Safety
///
/// - Every offset from the two indexers is in bounds.
/// - Blocks are 1-D, in whole warps, with the threads of `params.outputs_per_block` results. Dynamic
///   shared memory has a key for each thread, if the thread layout uses a table.
/// - The grid's x covers the results, and its y has one block for each chunk.
#[inline(always)]
pub unsafe fn reduce_strided<S: Source, R: PartialResult>(
    params: StridedReduceParams,
    workspace: Workspace,
) {
    let (op, layout) = (R::Op::default(), &params.thread_layout);
    let ThreadLayout { columns, threads_per_output, .. } = *layout;
    let [block_x, split, _] = thread::block_position();
    let (quotient, column) = columns.divide(thread::position()[0]);
    let (slice, thread_in_output) = threads_per_output.divide(quotient);
    let values = params.values.resolve::<S::Stored>(&workspace);
    let indices = params.indices.resolve::<u64>(&workspace);
    let start = u64::from(split) * params.chunk;
    let end = params.position_count.min(start + params.chunk);
    let step = u64::from(threads_per_output.value);
    PreviousKernelDone::wait().launch_dependents();

    let first_output = u64::from(block_x) * u64::from(params.outputs_per_block);
    // Spare threads repeat the last result.
    let output = first_output + u64::from(slice * columns.value + column);
    let [base, _] = params.output_indexer.get_offsets(output.min(params.output_count - 1));
    let (mut best, mut first) =
        (R::identity().to_key::<u64>(), start + u64::from(thread_in_output));
    while first < end {
        let positions = unroll::from_fn(|item| (first + item as u64 * step).min(end - 1));
        let offsets = params.position_indexer.get_offsets_of_each::<ELEMENTS_PER_THREAD>(positions);
        let elements = unroll::map(
            offsets,
            #[inline(always)]
            |[offset, index]| {
                let offset = (base + offset) as usize;
                let has_index = R::IS_INDEXED && !params.indices.is_null();
                // SAFETY: the caller guarantees that the offset is in bounds.
                unsafe {
                    let partial_index =
                        if has_index { global::load(indices.add(offset)) } else { 0 };
                    (global::load(values.add(offset)), index, partial_index)
                }
            },
        );
        unroll::for_each::<ELEMENTS_PER_THREAD>(
            #[inline(always)]
            |item| {
                let (stored, index, partial_index) = elements[item];
                let value = to_words(S::to_values([stored], params.transform));
                let result =
                    R::from_extremes([(value, index + partial_index * params.index_scale); 2]);
                best = best.combine(op, result.to_key());
            },
        );
        first += ELEMENTS_PER_THREAD as u64 * step;
    }

    let count = (params.output_count - first_output).min(params.outputs_per_block.into()) as u32;
    let (table, slice_of) = (Address::of(shared::dynamic()), |output| columns.divide(output).0);
    // SAFETY: shared memory has no other use, and one thread gets each result.
    unsafe {
        let merged = merge_in_block::<R, u64, MERGE_LOADS>(best, layout, count, slice_of, table);
        if let Some((output, key)) = merged {
            let [_, offset] = params.output_indexer.get_offsets(first_output + u64::from(output));
            let position = offset + u64::from(split) * params.output_count;
            R::from_key(key).store(&[params.output], &workspace, position, params.transform.flip);
        }
    }
}
