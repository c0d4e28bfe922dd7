//! Reduces contiguous rows of at least one vector, which go straight to registers.

use cuda_minmax::grid::{self, Mailbox};
use cuda_minmax::{Group, shared, thread};

use super::accumulator::Accumulator;
use super::loader::StridedLoader;
use super::merge::merge_lanes;
use super::params::{ReduceParams, VECTORS_PER_THREAD};
use super::partial_result::PartialResult;
use super::source::Source;
use crate::common::Workspace;

/// The kernel, on vectors of `N` elements.
///
/// # Safety
///
/// - Every row lies within `params.input`, and the outputs have an element for each.
/// - The threads along a block's x share a row: a power of two up to 32 of them, with a row for each
///   y, or else the whole block.
/// - The grid's y counts rows, and if its x is 1, its z goes on from there.
/// - If its x is more, those blocks share a row. A chunk is then at least two vectors, and the mailbox
///   has a slot for each block.
#[inline(always)]
pub unsafe fn reduce_rows<S: Source, A: Accumulator<S::Value>, const N: usize>(
    params: ReduceParams,
    workspace: Workspace,
) {
    let [lane, row_in_block, _] = thread::position();
    let [threads_per_row, rows_per_block, _] = thread::block_shape();
    let ([split, block_y, block_z], [splits, grid_y, _]) =
        (thread::block_position(), thread::grid_shape());
    let (op, size) = (<A::Output as PartialResult>::Op::default(), size_of::<S::Stored>());
    // SAFETY: this is the kernel's one handle.
    let mut scratch = unsafe { shared::scratch() };

    let first_row = u64::from(block_y + block_z * grid_y) * u64::from(rows_per_block);
    // Threads past the last row repeat it, to keep their warp converged.
    let row = first_row + u64::from(row_in_block);
    let [row_offset] = params.outer_indexer.get_offsets(row.min(params.outer - 1));

    // Vectors and chunks are counted from the aligned address before a row, so only its first and
    // last vectors can be unaligned. A last chunk shorter than a vector starts earlier.
    let skew_at = |offset: u64| ((params.input.start.addr() + offset as usize) % 16 / size) as u32;
    let (start, count) = if splits > 1 {
        let skew = u64::from(skew_at(row_offset));
        let boundary = |split: u32| (u64::from(split) * params.chunk).saturating_sub(skew);
        let end = if split + 1 == splits { params.len } else { boundary(split + 1) };
        let start = boundary(split).min(end - N as u64);
        (start, (end - start) as u32)
    } else {
        (0, params.len as u32)
    };

    let offset = row_offset + start * size as u64;
    let loader = StridedLoader {
        origin: params.input.start.wrapping_add(offset as usize),
        first: (lane * N as u32) as i32 - skew_at(offset) as i32,
        step: threads_per_row * N as u32,
        last: count - N as u32,
        count: count + skew_at(offset),
    };
    // SAFETY: each vector lies within the row.
    let state = unsafe { loader.accumulate::<S, A, N, VECTORS_PER_THREAD>(&params) };
    let own = A::finish::<N>(&state, |lane| lane);

    let best = if splits > 1 {
        let (split, splits) = (split as usize, splits as usize);
        let cells_per_row = Mailbox::cells::<_, <A::Output as PartialResult>::Key<u64>>(splits);
        // SAFETY: the mailbox has a slot for each block, and these are this row's.
        let mailbox =
            unsafe { Mailbox::from_raw(workspace.mailbox.add(row as usize * cells_per_row)) };
        let key = own.rebase(start).to_key::<u64>();
        grid::reduce_among(op, key, &mut scratch, mailbox, split, splits).map(A::Output::from_key)
    } else {
        let key = match threads_per_row {
            33.. => scratch.reduce(op, own.to_key::<u32>()),
            _ => merge_lanes(op, own.to_key::<u32>(), 31 - threads_per_row.leading_zeros()),
        };
        (lane == 0 && row < params.outer).then(|| A::Output::from_key(key))
    };
    if let Some(best) = best {
        // SAFETY: the outputs have an element for each row, and one thread has the row's result.
        unsafe { best.store(&params.outputs, &workspace, row, params.transform.flip) };
    }
}
