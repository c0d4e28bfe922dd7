//! Tiles of bytes, read a word at a time. Taken one by one, bytes cost too many instructions to keep
//! up with memory.
//!
//! The threads' words cover `lane_step` rows, as cells that count columns first. Each lane of a batch
//! lies that many rows further down. At the end the cells are merged by column.

use cuda_minmax::op::{Max, Op};
use cuda_minmax::shared::Address;
use cuda_minmax::{Element, U16x2, add_min, block, magnitude, select, shuffle, thread, unroll};

use super::batches::{fold_batches, load_adjacent};
use super::pipeline::fold_stages;
use super::split::{SplitResult, get_start_in_group};
use super::{Copier, Tile, long};
use crate::common::PreviousKernelDone;
use crate::common::vector::to_words;
use crate::reduce::accumulator::Accumulator;
use crate::reduce::params::{MAX_CHUNK_IN_WORDS, ReduceParams, ThreadLayout, WORD_BATCH};
use crate::reduce::partial_result::PartialResult;

const BATCH: u32 = WORD_BATCH as u32;
/// The bits of a key below its value. They hold `BATCH * start + lane`, for a batch's start and a
/// lane of it; inverted for the greatest, so that the first wins there too.
const POSITION_MASK: u32 = (1 << 24) - 1;
const _: () = assert!(MAX_CHUNK_IN_WORDS * BATCH as u64 <= POSITION_MASK as u64 + 1);

/// The keys of the least and of the greatest, at each of a thread's four cells.
type Keys = [[u32; 4]; 2];

/// Reduces the tile.
///
/// # Safety
///
/// The whole block calls it, once it has started the first stage's copy.
#[inline(always)]
pub unsafe fn reduce<T: Element, A: Accumulator<T, Output: SplitResult>>(
    tile: &Tile,
    copier: &Copier,
    previous: PreviousKernelDone,
) {
    let (params, thread_index, threads) =
        (tile.params, thread::position()[0], thread::block_shape()[0]);
    let (tile_params, ThreadLayout { columns, threads_per_output, .. }) =
        (&params.tile, params.tile.thread_layout);
    // Spare threads repeat the last.
    let last_cell = tile_params.word_columns.value * tile_params.lane_step - 1;
    let (row, column) = tile_params.word_columns.divide((4 * thread_index).min(last_cell & !3));
    let first = row * tile_params.row_pitch + column;

    // SAFETY: a stage has arrived when it is read. The spare buffer is free, and holds every thread's
    // keys and then the merge table.
    unsafe {
        let ([least, greatest], spare_buffer) = fold_stages(
            tile,
            copier,
            previous,
            [[u32::MAX; 4], [0; 4]],
            #[inline(always)]
            |keys, stage| {
                accumulate_words(params, keys, (first + stage.offset, stage.start), stage.rows)
            },
        );
        let key_tables =
            [spare_buffer.plus(u32::from(A::HAS_TWO_SIDES) * 16 * threads), spare_buffer];
        if A::HAS_TWO_SIDES {
            key_tables[0].plus(16 * thread_index).store(least);
        }
        key_tables[1].plus(16 * thread_index).store(greatest);
        block::barrier();

        if threads_per_output.value == 1 {
            let mut column = tile.get_first_own_output();
            while column < columns.value {
                long::emit::<A::Output>(
                    tile,
                    column,
                    merge_column::<T, A>(tile, key_tables, 0, column),
                );
                column += threads;
            }
        } else {
            let (thread_in_output, column) =
                columns.divide(thread_index.min(columns.value * threads_per_output.value - 1));
            let key = merge_column::<T, A>(tile, key_tables, thread_in_output, column);
            long::merge_and_emit::<A::Output>(tile, key, key_tables[0].plus(16 * threads));
        }
    }
}

/// Accumulates a thread's share of a stage of `rows` positions, from `position` on. Its first word is at
/// offset `first` in dynamic shared memory.
///
/// # Safety
///
/// The stage is in shared memory, and that word is in it.
#[inline(always)]
unsafe fn accumulate_words(
    params: &ReduceParams,
    keys: Keys,
    (first, position): (u32, u32),
    rows: u32,
) -> Keys {
    let (tile_params, splat) = (&params.tile, |half: u32| U16x2::splat(half as u16));
    // The flip joins the tags, which saves an instruction for each word.
    let flip = params.transform.flip as u32 & 0xff00;
    fold_batches(BATCH * tile_params.lane_step, rows, keys, |[least, greatest], start| {
        let offset = first + start * tile_params.row_pitch;
        let mut words: [u32; WORD_BATCH] = unroll::from_fn(|lane| {
            // Four lanes on, the alignment is the same.
            let [near, far] = [lane % 4, lane / 4 * 4]
                .map(|lane| if lane == 0 { 0 } else { tile_params.batch_offsets[lane] });
            // SAFETY: the row is in the stage, and the words around it in its buffer.
            unsafe { load_adjacent(offset + near, far) }
        });
        if params.transform.takes_magnitude != 0 {
            words = bytemuck::cast(magnitude::<[i8; 4 * WORD_BATCH]>(bytemuck::cast(words)));
        }

        // A half has a byte above a tag for its lane. The even bytes, then the odd ones.
        let [even, odd] = [8, 0].map(|shift| {
            let (mut least, mut greatest) = (splat(0xffff), splat(0));
            unroll::for_each::<WORD_BATCH>(|lane| {
                let (bytes, lane) = (words[lane] << shift & 0xff00_ff00, lane as u32);
                let halves = U16x2::from_bits(bytes ^ splat(flip | (BATCH - 1 - lane)).to_bits());
                greatest = Max.apply(greatest, halves);
                least = add_min(halves, splat(2 * lane), least);
            });
            [least, greatest].map(U16x2::to_bits)
        });
        let key = |side: usize, cell: usize| {
            let halves = if cell.is_multiple_of(2) { even[side] } else { odd[side] };
            shuffle::bytes(halves, 0, if cell < 2 { 0x1440 } else { 0x3442 })
        };
        // The tags count down from `BATCH - 1` for the greatest, and up from there for the least.
        let last = BATCH * (position + start) + BATCH - 1;
        let before = last.wrapping_sub(2 * (BATCH - 1));
        [
            unroll::from_fn(|cell| add_min(key(0, cell), before, least[cell])),
            unroll::from_fn(|cell| {
                Max.apply(key(1, cell) + (POSITION_MASK - last), greatest[cell])
            }),
        ]
    })
}

/// The best of one thread's share of a column's cells. `key_tables` are the keys of the least and of the
/// greatest; the latter twice, if the result has one side.
///
/// # Safety
///
/// Every thread stored its keys there before a barrier.
#[inline(always)]
unsafe fn merge_column<T: Element, A: Accumulator<T>>(
    tile: &Tile,
    key_tables: [Address; 2],
    thread_in_output: u32,
    column: u32,
) -> <A::Output as PartialResult>::Key<u32> {
    let tile_params = &tile.params.tile;
    let (rows, step) = (tile_params.lane_step, tile_params.thread_layout.threads_per_output.value);
    let at = |row: u32| -> [(u32, u32); 2] {
        let offset = 4 * (row * tile_params.word_columns.value + column);
        // SAFETY: a thread stored that cell's keys before the barrier.
        unroll::from_fn(|side| (unsafe { key_tables[side].plus(offset).load() }, row))
    };
    let (mut best, mut row) = (at(thread_in_output), thread_in_output);
    while row + step < rows {
        unroll::for_each::<3>(|_| {
            row += step;
            let [least, greatest] = at(row.min(rows - 1));
            let wins = [least.0 < best[0].0, greatest.0 > best[1].0];
            best = unroll::from_fn(|side| {
                let (new, old) = ([least, greatest][side], best[side]);
                (select(wins[side], new.0, old.0), select(wins[side], new.1, old.1))
            });
        });
    }
    best[1].0 ^= POSITION_MASK;
    let origin = get_start_in_group(tile.params, tile.chunk_index);
    let extremes = best.map(|(key, row)| {
        let (start, lane) = ((key & POSITION_MASK) / BATCH, key % BATCH);
        (to_words(key >> 24), (origin + start + lane * rows + row).into())
    });
    A::Output::from_extremes(extremes).to_key()
}
