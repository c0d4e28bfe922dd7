//! One thread's reads along a column of a stage.

use bytemuck::Pod;
use cuda_minmax::shared::{self, Address};
use cuda_minmax::unroll;

use crate::common::vector::funnel_shift;
use crate::reduce::accumulator::{Accumulator, Batch};
use crate::reduce::params::ReduceParams;
use crate::reduce::source::Source;

/// [`accumulate_column`] or [`accumulate_both_ends`].
pub type AccumulateColumn<State> = unsafe fn(&ReduceParams, State, (u32, u32), u32) -> State;

/// Accumulates a thread's share of a column of a stage of `rows` positions, `N` elements at a time.
/// Its first element is at offset `first` in dynamic shared memory, and at `position`.
///
/// # Safety
///
/// The stage is in shared memory, and that element is in it.
#[inline(always)]
pub unsafe fn accumulate_column<S: Source, A: Accumulator<S::Value>, const N: usize>(
    params: &ReduceParams,
    state: A::State,
    (first, position): (u32, u32),
    rows: u32,
) -> A::State {
    let (tile_params, size, memory) =
        (&params.tile, size_of::<S::Stored>(), Address::of(shared::dynamic()));
    let span = N as u32 * tile_params.thread_layout.threads_per_output.value;
    macro_rules! fold {
        (|$offset:ident| $load:expr) => {
            fold_batches(span, rows, state, |state, start| {
                let $offset = first + start * tile_params.row_pitch;
                // SAFETY: the elements are in the stage, and the words around them in its buffer.
                let vectors = [S::to_values::<N>(unsafe { $load }, params.transform)];
                A::accumulate(state, &Batch { vectors, positions: [position + start] })
            })
        };
    }
    // Adjacent small elements load as words, which takes fewer loads and has fewer bank conflicts.
    if size < 4
        && N >= 8
        && tile_params.row_pitch as usize == size
        && tile_params.lane_step == 1
        && rows >= span
    {
        fold!(|offset| load_adjacent(offset, 0))
    } else {
        fold!(|offset| unroll::from_fn(|lane| S::load_shared(
            memory.plus(offset).plus(tile_params.batch_offsets[lane])
        )))
    }
}

/// [`accumulate_column`] with no loop, for a whole column of `N` to `2 * N` adjacent elements.
///
/// # Safety
///
/// As for [`accumulate_column`].
#[inline(always)]
pub unsafe fn accumulate_both_ends<S: Source, A: Accumulator<S::Value>, const N: usize>(
    params: &ReduceParams,
    state: A::State,
    (first, position): (u32, u32),
    rows: u32,
) -> A::State {
    let starts = [0, rows - N as u32];
    let offset = |end: usize| first + starts[end] * size_of::<S::Stored>() as u32;
    // SAFETY: the elements are in the stage, and the words around them in its buffer.
    let stored: [_; 2] = unroll::from_fn(|end| unsafe { load_adjacent(offset(end), 0) });
    let vectors: [[_; N]; 2] = unroll::from_fn(|end| S::to_values(stored[end], params.transform));
    A::accumulate(state, &Batch { vectors, positions: starts.map(|start| position + start) })
}

/// Folds the starts of batches that cover `rows` positions, `span` each. The last starts earlier.
#[inline(always)]
pub fn fold_batches<State>(
    span: u32,
    rows: u32,
    mut state: State,
    accumulate: impl Fn(State, u32) -> State,
) -> State {
    let (mut start, last) = (0, rows.saturating_sub(span));
    loop {
        state = accumulate(state, start);
        if start == last {
            return state;
        }
        start = last.min(start + span);
    }
}

/// The vector at any `offset` plus a multiple of 4 `further` in dynamic shared memory.
///
/// # Safety
///
/// That memory has the aligned words that hold the vector, and the one after.
#[inline(always)]
pub unsafe fn load_adjacent<V: Pod>(offset: u32, further: u32) -> V {
    let first = Address::of(shared::dynamic()).plus(offset & !3).plus(further);
    // SAFETY: the requirements are the caller's.
    let word = |n: usize| unsafe { first.plus(4 * n as u32).load() };
    funnel_shift(
        unroll::from_fn(|n| if n <= size_of::<V>() / 4 { word(n) } else { 0 }),
        8 * (offset % 4),
    )
}
