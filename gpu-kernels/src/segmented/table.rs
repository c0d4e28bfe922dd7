//! The segmented scan of a chunk, in which a thread can look up any segment's extreme.

use core::hint::select_unpredictable;
use core::ops::Range;

use bytemuck::Zeroable;
use cuda_minmax::warp::{self, Runs};
use cuda_minmax::{select, shared, shuffle, thread, unroll};

use super::chunk::Chunk;
use super::params::{TABLE_PITCH, count_warp_shared_bytes};
use crate::common::SharedArray;
use crate::common::ranking::Ranking;
use crate::common::score::Score;
use crate::common::side::Side;

/// A warp's shared memory.
pub struct Table<R: Ranking, const VECTORS: usize> {
    /// For each thread, a bit for each of its elements that starts a segment.
    flags: SharedArray<u32>,
    /// A column for each thread: its running extreme at each element, then what reaches its first.
    scores: SharedArray<R::Score>,
}

impl<R: Ranking, const VECTORS: usize> Table<R, VECTORS> {
    const ELEMENTS: u32 = Chunk::<R, VECTORS>::ELEMENTS;

    #[inline(always)]
    pub fn new(warp_index: u32) -> Self {
        let bytes = count_warp_shared_bytes(Self::ELEMENTS, size_of::<R::Score>() as u32);
        let flags =
            SharedArray::new(shared::Address::of(shared::dynamic()).plus(warp_index * bytes));
        Self { flags, scores: SharedArray::new(flags.get_address(32)) }
    }

    /// Leaves one flag, at `first`, which is among the first thread's elements.
    ///
    /// # Safety
    ///
    /// The whole warp calls it, and has the shared memory.
    #[inline(always)]
    pub unsafe fn clear_flags(&self, first: u32) {
        // SAFETY: the word is this thread's, and `scan` had a barrier after the last flag.
        unsafe { self.flags.store(thread::lane(), select(thread::lane() == 0, 1 << first, 0)) };
        warp::barrier();
    }

    /// Bad offsets may add a flag twice, which gives only a wrong result.
    ///
    /// # Safety
    ///
    /// `position` is in the chunk. It is called between `clear_flags` and `scan`.
    #[inline(always)]
    pub unsafe fn add_flag(&self, position: u32) {
        let word = self.flags.get_address(position / Self::ELEMENTS);
        // SAFETY: only atomics access the flags between those calls.
        unsafe { word.fetch_add(1 << (position % Self::ELEMENTS)) };
    }

    /// # Safety
    ///
    /// The whole warp calls it, after `clear_flags`.
    #[inline(always)]
    pub unsafe fn scan(&self, side: &Side, chunk: &Chunk<R, VECTORS>) {
        let lane = thread::lane();
        warp::barrier();
        // SAFETY: each thread accesses its own word and column, between barriers.
        unsafe {
            let (flags, mut extreme) = (self.flags.load(lane), R::Score::zeroed());
            chunk.for_each_score(
                side,
                #[inline(always)]
                |index, score| {
                    extreme =
                        select_unpredictable(flags >> index & 1 != 0, score, extreme.max(score));
                    self.scores.store(index * TABLE_PITCH + lane, extreme);
                },
            );
            let prefix = shuffle::up(extreme.scan_in(Runs::from_heads(flags != 0)), 1);
            self.scores.store(Self::ELEMENTS * TABLE_PITCH + lane, prefix);
        }
        warp::barrier();
    }

    /// The extreme at `positions`, which start at a flag and have no other.
    ///
    /// # Safety
    ///
    /// `positions` end within the chunk. It is called between `scan` and the next `clear_flags`.
    #[inline(always)]
    pub unsafe fn look_up(&self, positions: Range<u32>) -> R::Score {
        let last = positions.end.saturating_sub(1);
        let (column, row) = (last / Self::ELEMENTS, last % Self::ELEMENTS);
        // SAFETY: both are in the table.
        let [score, prefix] = unroll::map([row, Self::ELEMENTS], |row| unsafe {
            self.scores.load(row * TABLE_PITCH + column)
        });
        score.max(prefix.keep_if(positions.start < last - row)).keep_if(!positions.is_empty())
    }
}
