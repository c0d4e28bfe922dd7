//! Tiles of one stage, with several results for each thread.

use cuda_minmax::op::Op;
use cuda_minmax::shared::{self, Address};
use cuda_minmax::{block, global, select, thread, unroll};

use super::Tile;
use super::batches::{AccumulateColumn, accumulate_both_ends, accumulate_column, load_adjacent};
use crate::common::vector::{apply_masks, from_words, to_words};
use crate::reduce::accumulator::Accumulator;
use crate::reduce::params::Output;
use crate::reduce::partial_result::PartialResult;
use crate::reduce::source::Source;

/// Reduces the tile, at most `N` elements at a time.
///
/// # Safety
///
/// The whole block calls it, once it has started the stage's copy.
#[inline(always)]
pub unsafe fn reduce<S: Source, A: Accumulator<S::Value>, const N: usize>(tile: &Tile) {
    let (tile_params, memory) = (&tile.params.tile, Address::of(shared::dynamic()));
    shared::wait_for_copies::<0>();
    block::barrier();
    let has_small_values = !A::Output::IS_INDEXED && size_of::<S::Value>() < 4;
    let size = size_of::<S::Stored>() as u32;
    // Threads 16 bytes apart would have bank conflicts, unless they begin with different results.
    let rotation =
        select(size == 1 && tile_params.slice_pitch % 4 == 0, thread::position()[0] / 8 % 4, 0);
    // SAFETY: the stage has arrived.
    unsafe {
        match tile_params.rows {
            _ if has_small_values && tile_params.slices == 1 => reduce_packed::<S, A, _, 8>(
                tile,
                |result| tile.first_stage.skew + tile.get_column_offset::<S>(0, result),
                |first, offset| load_adjacent(first + offset, 0),
            ),
            _ if has_small_values && tile_params.gathers != 0 => reduce_packed::<S, A, [_; 4], 4>(
                tile,
                |result| {
                    unroll::from_fn(|lane| {
                        memory.plus(get_output_offset::<S>(
                            tile,
                            result + (lane as u32 + rotation) % 4,
                        ))
                    })
                },
                |columns, offset| {
                    let lanes: [_; 4] =
                        unroll::from_fn(|lane| S::load_shared(columns[lane].plus(offset)));
                    if size == 1 {
                        from_words(to_words(to_words(lanes)[0].rotate_left(8 * rotation)))
                    } else {
                        lanes
                    }
                },
            ),
            9..=16 if size == 1 && tile_params.row_pitch == 1 => {
                reduce_each::<S, A, 8>(tile, accumulate_both_ends::<S, A, 8>)
            }
            ..=2 if !has_small_values => reduce_each::<S, A, 2>(tile, accumulate_column::<S, A, 2>),
            3 | 4 if N > 4 => reduce_each::<S, A, 4>(tile, accumulate_column::<S, A, 4>),
            _ if N > 8 => reduce_each::<S, A, 8>(tile, accumulate_column::<S, A, 8>),
            _ => reduce_each::<S, A, N>(tile, accumulate_column::<S, A, N>),
        }
    }
}

/// The offset in shared memory of a result's first element.
#[inline(always)]
fn get_output_offset<S: Source>(tile: &Tile, result: u32) -> u32 {
    let (slice, column) = tile.params.tile.thread_layout.columns.divide(result);
    tile.first_stage.skew + tile.get_column_offset::<S>(slice, column)
}

/// A thread computes one result at a time.
///
/// # Safety
///
/// The stage is in shared memory.
#[inline(always)]
unsafe fn reduce_each<S: Source, A: Accumulator<S::Value>, const N: usize>(
    tile: &Tile,
    accumulate: AccumulateColumn<A::State>,
) {
    let (params, mut result) = (tile.params, tile.get_first_own_output());
    while result < tile.output_count {
        let first = (get_output_offset::<S>(tile, result), 0);
        // SAFETY: the stage has that column, and the result is this thread's own.
        unsafe {
            let state = accumulate(params, A::initialize::<N>(0), first, params.tile.rows);
            let partial = A::finish::<N>(&state, |lane| lane);
            partial.store(
                &params.outputs,
                tile.workspace,
                tile.first_output + u64::from(result),
                params.transform.flip,
            );
        }
        result += thread::block_shape()[0];
    }
}

/// A thread computes `N` neighbouring values at once, and stores them as one. `columns_from` finds the
/// columns from a result on, and `load` reads them that many bytes further down.
///
/// # Safety
///
/// The stage is in shared memory, and `load` stays within its buffer.
#[inline(always)]
unsafe fn reduce_packed<S: Source, A: Accumulator<S::Value>, Columns: Copy, const N: usize>(
    tile: &Tile,
    columns_from: impl Fn(u32) -> Columns,
    load: impl Fn(Columns, u32) -> [S::Stored; N],
) {
    let (params, lanes) = (tile.params, N as u32);
    let (least, greatest) = (<A::Last as Op>::Least::default(), A::Last::default());
    // Runs of results start at aligned addresses; those at the ends shift inward to be whole.
    let first = params.outputs[0].values.resolve::<u8>(tile.workspace).addr()
        / size_of::<S::Value>()
        + tile.first_output as usize;
    let mut end = lanes * (thread::position()[0] + 1) - first as u32 % lanes;
    while end < tile.output_count + lanes {
        let start = cuda_minmax::clamp(end, lanes, tile.output_count) - lanes;
        let columns = columns_from(start);
        let row = |offset| S::to_values(load(columns, offset), params.transform);

        let (pitch, mut offset) = (params.tile.row_pitch, 0);
        let [mut low, mut high] =
            [least.identity(), greatest.identity()].map(|x: S::Value| to_words([x; N]));
        loop {
            let next = row(offset);
            low = to_words(least.apply(from_words(low), next));
            high = to_words(greatest.apply(from_words(high), next));
            offset += pitch;
            if offset == params.tile.rows * pitch {
                break;
            }
        }

        let own = end.saturating_sub(lanes).max(tile.repeated_outputs)..end.min(tile.output_count);
        let write = |output: Output, values: [S::Value; N]| {
            let target = output
                .values
                .resolve::<S::Value>(tile.workspace)
                .wrapping_add((tile.first_output + u64::from(start)) as usize);
            let values = apply_masks(values, !0, params.transform.flip);
            // SAFETY: this thread's own results exist.
            unsafe {
                if own.start + lanes == own.end
                    && target.addr().is_multiple_of(size_of_val(&values))
                {
                    let [a, b, c, d, ..] = to_words(values);
                    return match size_of_val(&values) {
                        4 => global::store(target.cast(), a),
                        8 => global::store(target.cast(), [a, b]),
                        _ => global::store(target.cast(), [a, b, c, d]),
                    };
                }
                unroll::for_each::<N>(|lane| {
                    if own.contains(&(start + lane as u32)) {
                        target.add(lane).write(values[lane]);
                    }
                });
            }
        };
        if A::HAS_TWO_SIDES {
            write(params.outputs[0], from_words(low));
        }
        write(params.outputs[usize::from(A::HAS_TWO_SIDES)], from_words(high));
        end += lanes * thread::block_shape()[0];
    }
}
