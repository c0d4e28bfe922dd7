//! The greatest key of each group of consecutive vectors: the one pass over the whole input.

use bytemuck::Zeroable;
use cuda_minmax::{global, max, select, thread, unroll};

use super::params::{GroupMaximaParams, VECTORS_PER_THREAD};
use super::row::Row;
use super::segment::Segment;
use crate::common::order::Width;
use crate::common::threads::{get_thread_count, get_thread_index, reduce_max_in_tile};
use crate::common::{PreviousKernelDone, Workspace};

/// The kernel.
///
/// # Safety
///
/// The launch is as [`GroupMaximaParams`] describes, and the workspace holds both levels.
#[inline(always)]
pub unsafe fn store_group_maxima<T: Width>(params: GroupMaximaParams, workspace: Workspace) {
    let GroupMaximaParams {
        ref problem,
        ref source,
        ref destination,
        chunks_per_row,
        chunk_vectors,
    } = params;
    let (number, chunk) = chunks_per_row.divide(thread::block_position()[0].into());
    let first_vector = chunk as u32 * chunk_vectors;
    PreviousKernelDone::wait().launch_dependents();
    // SAFETY: the grid has `chunks_per_row` blocks for each row, and each group has one entry.
    unsafe {
        let row = Row::<T>::new(problem, &workspace, number, true);
        let segment =
            row.get_level_segment(source, first_vector * T::LANES, chunk_vectors * T::LANES);
        let entries = row
            .get_level_address(destination)
            .add((first_vector >> source.log2_group_vectors) as usize);
        for_each_group_maximum(
            &segment,
            source.log2_group_vectors,
            #[inline(always)]
            |group, key| {
                global::store(entries.add(group as usize), key);
            },
        );
    }
}

/// Calls `store(group, greatest key)` in one thread for each group of `1 << log2_group_vectors`.
///
/// # Safety
///
/// The segment is readable, and every thread of a block of whole warps makes the call.
#[inline(always)]
pub unsafe fn for_each_group_maximum<T: Width>(
    segment: &Segment<T>,
    log2_group_vectors: u32,
    mut store: impl FnMut(u32, T),
) {
    // Each of a warp's loads in flight has a span of its own: one group, or 32 vectors of several.
    let span = 1 << log2_group_vectors.max(5);
    let (lane, warp_vectors) = (get_thread_index() % 32, VECTORS_PER_THREAD as u32 * span);
    let mut warp_start = get_thread_index() / 32 * warp_vectors;
    while warp_start < segment.vector_count {
        let vectors: [_; VECTORS_PER_THREAD] =
            unroll::from_fn(|slot| warp_start + slot as u32 * span + lane);
        let (mut maxima, mut offset) = ([T::Key::zeroed(); VECTORS_PER_THREAD], 0);
        while offset < span {
            // SAFETY: the caller guarantees that the segment is readable.
            let loaded = unsafe {
                segment.load(
                    unroll::map(vectors, |vector| vector + offset),
                    segment.problem.vector_length,
                )
            };
            unroll::for_each::<VECTORS_PER_THREAD>(
                #[inline(always)]
                |slot| {
                    let key = max(maxima[slot], T::find_max_key(segment.encode(loaded[slot])));
                    maxima[slot] =
                        select(vectors[slot] + offset < segment.vector_count, key, maxima[slot]);
                },
            );
            offset += 32;
        }
        let maxima = reduce_max_in_tile(maxima, log2_group_vectors);
        if lane & ((1 << log2_group_vectors) - 1) == 0 {
            unroll::for_each::<VECTORS_PER_THREAD>(
                #[inline(always)]
                |slot| {
                    if vectors[slot] < segment.vector_count {
                        store(
                            vectors[slot] >> log2_group_vectors,
                            T::from_low_bits(maxima[slot].into()),
                        );
                    }
                },
            );
        }
        warp_start += get_thread_count() / 32 * warp_vectors;
    }
}
