//! Double buffering: a stage is copied into one buffer while the one before it is read from the other.

use cuda_minmax::block;
use cuda_minmax::shared::{self, Address};

use super::{Copier, Stage, Tile};
use crate::common::PreviousKernelDone;
use crate::reduce::params::TileParams;

/// A stage that is in shared memory.
#[derive(Clone, Copy)]
pub struct LoadedStage {
    /// Of its first element, in dynamic shared memory.
    pub offset: u32,
    /// That element's position in the chunk.
    pub start: u32,
    pub rows: u32,
}

/// Folds the stages. It also gives the buffer that the last does not use.
///
/// # Safety
///
/// The whole block calls it, once it has started the first stage's copy.
#[inline(always)]
pub unsafe fn fold_stages<State>(
    tile: &Tile,
    copier: &Copier,
    previous: PreviousKernelDone,
    mut state: State,
    accumulate: impl Fn(State, LoadedStage) -> State,
) -> (State, Address) {
    let (params, TileParams { rows, copy, later_stages: later, .. }) =
        (tile.params, &tile.params.tile);
    let to_bytes = |positions: u32| positions as usize * params.axis_stride as usize;
    let first_element = tile.first_stage.get_span().start;
    let mut next = Stage::new(first_element.wrapping_add(to_bytes(later.start)), later.extent);
    let mut stage = LoadedStage { offset: tile.first_stage.skew, start: 0, rows: *rows };
    let (mut remaining, mut next_start, mut spare) = (later.count, later.start, copy.buffer_bytes);
    loop {
        if remaining == 1 {
            previous.launch_dependents();
        }
        if remaining == 0 {
            shared::wait_for_copies::<0>();
        } else {
            // SAFETY: a barrier has followed that buffer's last use.
            unsafe { copier.get_share(next, spare).start() };
            shared::wait_for_copies::<1>();
        }
        block::barrier();
        state = accumulate(state, stage);
        if remaining == 0 {
            return (state, Address::of(shared::dynamic()).plus(spare));
        }
        block::barrier();
        stage = LoadedStage { offset: spare + next.skew, start: next_start, rows: later.rows };
        (remaining, next_start, spare) =
            (remaining - 1, next_start + later.rows, copy.buffer_bytes - spare);
        next = next.advance(to_bytes(later.rows));
    }
}
