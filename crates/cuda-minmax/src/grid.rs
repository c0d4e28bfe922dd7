//! Reductions over a whole grid in one launch: the last block finishes.
//!
//! ```no_run
//! use cuda_minmax::{block, grid, op};
//!
//! fn finish(best: f32, scratch: &mut block::Scratch, mailbox: grid::Mailbox, out: &mut f32) {
//!     if let Some(best) = grid::reduce(op::Max, best, scratch, mailbox) {
//!         *out = best;
//!     }
//! }
//! ```

use crate::block::Scratch;
use crate::isa::atomic::{Cell, store_if};
use crate::isa::simt;
use crate::reducible::Key;
use crate::{Group, Reducible, select, thread, unroll};

/// Set in a cell that has been posted. It travels with the bits, so neither side needs a fence.
const POSTED: u64 = 1 << 63;

/// This many slots share a cache line for each word, so neighbouring threads' accesses coalesce.
const SIDE_BY_SIDE: usize = 16;

/// The extreme of `x` over the grid, in one thread; `None` in all others. Every thread makes the
/// call. `mailbox` has a slot for each block.
#[inline(always)]
pub fn reduce<O, T: Reducible<O>>(
    op: O,
    x: T,
    scratch: &mut Scratch,
    mailbox: Mailbox,
) -> Option<T> {
    reduce_among(op, x, scratch, mailbox, thread::block_index(), thread::block_count())
}

/// [`reduce`] over a team of `blocks` blocks with a mailbox of its own, in which this block is
/// number `rank`.
///
/// The last in rank waits for the others, so give that rank to the team's highest block index:
/// blocks start in that order.
#[inline(always)]
pub fn reduce_among<O, T: Reducible<O>>(
    _op: O,
    x: T,
    scratch: &mut Scratch,
    mailbox: Mailbox,
    rank: usize,
    blocks: usize,
) -> Option<T> {
    let (me, senders) = (thread::index() as usize, blocks - 1);
    let mut key = x.to_key();
    if rank == senders && senders != 0 {
        let posts = Posts::<1> { first: me, step: thread::block_size() as usize, end: senders };
        let merge = |key: T::Key, post, posted: T::Key| {
            key.best(Key::from_words(|word| {
                select(post < senders, posted.word(word), key.word(word))
            }))
        };
        key = mailbox.fold_keys(posts, |post| post, key, merge);
    }
    let key = scratch.best(key);
    mailbox.post_key((me == 0) & (rank != senders), rank, key);
    (me == 0 && rank == senders).then(|| T::from_key(key))
}

/// Global memory through which blocks hand results to one another.
///
/// Taking a value clears its slot. So the memory is zeroed once, and is ready again after each
/// launch or graph replay.
#[derive(Clone, Copy, Debug)]
pub struct Mailbox {
    cells: *mut u64,
    is_packed: bool,
}

/// The posts that one thread merges: groups of `N` that start at `first`, `first + step`..., up to `end`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Posts<const N: usize> {
    pub first: usize,
    pub step: usize,
    pub end: usize,
}

impl Mailbox {
    /// How many `u64` make `slots` slots for a `T`.
    pub const fn cells<O, T: Reducible<O>>(slots: usize) -> usize {
        slots.next_multiple_of(SIDE_BY_SIDE) * T::WORDS
    }

    /// Uses the caller's memory.
    ///
    /// # Safety
    ///
    /// `cells` is global memory, zero at launch, used by no other running kernel, and has
    /// [`cells`](Self::cells) for every slot that is named. A launch posts to each slot at most
    /// once, and one thread takes what it posts, as the same type. Slots for
    /// [`post_bits`](Self::post_bits) are single cells, and a mailbox has only those or none.
    #[inline(always)]
    pub unsafe fn from_raw(cells: *mut u64) -> Self {
        Self { cells, is_packed: false }
    }

    /// The same memory with one cell for each slot, which halves the traffic for two words.
    ///
    /// # Safety
    ///
    /// Every thread uses the mailbox in this form. What it posts has one word, or two of which the
    /// second is below 2^31, such as a `u32` with such an index.
    #[inline(always)]
    pub unsafe fn packed(self) -> Self {
        Self { is_packed: true, ..self }
    }

    /// Leaves `x` in a slot.
    #[inline(always)]
    pub fn post<O, T: Reducible<O>>(self, _op: O, slot: usize, x: T) {
        self.post_key(true, slot, x.to_key());
    }

    /// Waits for the values in `slots`, clears them, and gives their extreme. A slot may be named
    /// twice. The wait ends only if they are posted by blocks with lower indices, or by this
    /// block before a barrier.
    #[inline(always)]
    pub fn take<O, T: Reducible<O>, const N: usize>(self, _op: O, slots: [usize; N]) -> T {
        T::from_key(self.take_best(true, slots))
    }

    /// [Takes](Self::take) each group of `posts`, and folds its extreme with
    /// `merge(state, first_post_of_the_group, extreme)`. `slot_of` gives a post's slot.
    #[inline(always)]
    pub fn fold<O, T: Reducible<O>, State, const N: usize>(
        self,
        _op: O,
        posts: Posts<N>,
        slot_of: impl Fn(usize) -> usize,
        state: State,
        merge: impl Fn(State, usize, T) -> State,
    ) -> State {
        if posts.first >= posts.end {
            return state;
        }
        self.fold_keys(
            posts,
            slot_of,
            state,
            #[inline(always)]
            |state, post, key| merge(state, post, T::from_key(key)),
        )
    }

    /// `posts.end` is not 0. A thread with no post still makes one pass, which takes nothing and gives
    /// `merge` a meaningless key, so that no divergent branch guards the loop.
    #[inline(always)]
    fn fold_keys<K: Key, State, const N: usize>(
        self,
        Posts { mut first, step, end }: Posts<N>,
        slot_of: impl Fn(usize) -> usize,
        mut state: State,
        merge: impl Fn(State, usize, K) -> State,
    ) -> State {
        loop {
            let slots: [_; N] = unroll::from_fn(|post| slot_of((first + post).min(end - 1)));
            state = merge(state, first, self.take_best(first < end, slots));
            first += step;
            if first >= end {
                return state;
            }
        }
    }

    #[inline(always)]
    fn take_best<K: Key, const N: usize>(self, condition: bool, slots: [usize; N]) -> K {
        const { assert!(N != 0, "name at least one slot") };
        let keys: [K; N] = self.take_keys(condition, slots);
        (1..N).fold(keys[0], |best, n| best.best(keys[n]))
    }

    /// Leaves the low 63 of `bits` in a slot that is one cell. [`post`](Self::post) takes a cell for
    /// each 32.
    #[inline(always)]
    pub fn post_bits(self, slot: usize, bits: u64) {
        self.post_cell(true, slot, bits);
    }

    /// [`take`](Self::take) for such slots. It gives the bits of each.
    #[inline(always)]
    pub fn take_bits<const N: usize>(self, slots: [usize; N]) -> [u64; N] {
        self.take_single_cells(true, slots)
    }

    #[inline(always)]
    fn take_single_cells<const N: usize>(self, condition: bool, slots: [usize; N]) -> [u64; N] {
        self.take_cells(
            condition,
            #[inline(always)]
            |taker| unroll::map(slots, |slot| taker.visit(slot) & !POSTED),
        )
    }

    #[inline(always)]
    fn post_cell(self, condition: bool, cell: usize, bits: u64) {
        // SAFETY: `from_raw` vouches for the cell.
        unsafe { store_if(condition, self.cells.wrapping_add(cell), POSTED | bits) };
    }

    #[inline(always)]
    fn post_key<K: Key>(self, condition: bool, slot: usize, key: K) {
        if self.is_packed {
            let high = if K::WORDS > 1 { key.word(1) } else { 0 };
            return self.post_cell(condition, slot, u64::from(high) << 32 | u64::from(key.word(0)));
        }
        unroll::repeat!(K::WORDS, |word| {
            self.post_cell(condition, cell::<K>(slot, word), key.word(word).into());
        });
    }

    #[inline(always)]
    fn take_keys<K: Key, const N: usize>(self, condition: bool, slots: [usize; N]) -> [K; N] {
        if self.is_packed {
            let unpack = |bits: u64| K::from_words(|word| (bits >> (word % 2 * 32)) as u32);
            return unroll::map(self.take_single_cells(condition, slots), unpack);
        }
        self.take_cells(
            condition,
            #[inline(always)]
            |taker| {
                unroll::map(slots, |slot| {
                    K::from_words(|word| taker.visit(cell::<K>(slot, word)) as u32)
                })
            },
        )
    }

    /// Reads the cells that `read` visits, all at once, until all are posted. Then it clears them.
    /// Unless `condition` holds, it neither waits nor clears, and its result is meaningless.
    #[inline(always)]
    fn take_cells<T>(self, condition: bool, read: impl Fn(&mut Taker) -> T) -> T {
        loop {
            let mut taker = Taker { cells: self.cells, condition, clears: false, posted: POSTED };
            let taken = read(&mut taker);
            if taker.posted != 0 {
                read(&mut Taker { clears: true, ..taker });
                return taken;
            }
            simt::spin();
        }
    }
}

#[inline(always)]
fn cell<K: Key>(slot: usize, word: usize) -> usize {
    (slot / SIDE_BY_SIDE * K::WORDS + word) * SIDE_BY_SIDE + slot % SIDE_BY_SIDE
}

/// One pass over the cells that a thread waits for.
struct Taker {
    cells: *mut u64,
    condition: bool,
    clears: bool,
    /// Zero once a cell was empty.
    posted: u64,
}

impl Taker {
    #[inline(always)]
    fn visit(&mut self, cell: usize) -> u64 {
        let cell = self.cells.wrapping_add(cell);
        // SAFETY: `Mailbox::from_raw` vouches for the cell. It is cleared only after its one post.
        unsafe {
            if self.clears {
                store_if(self.condition, cell, 0);
                return 0;
            }
            let bits = u64::load(cell);
            self.posted &= select(self.condition, bits, POSTED);
            bits
        }
    }
}

/// Marks a failed iteration of a loop that polls memory. It emits no instruction on the GPU.
///
/// The emulator runs blocks one after another, so there it panics where the loop would never end.
/// Poll only for what an earlier block wrote, or this block before a barrier.
#[inline(always)]
pub fn spin() {
    simt::spin();
}

/// For a kernel launched with programmatic stream serialization: waits until the kernel before it
/// has finished. Call it before the first load or store. It does nothing in an ordinary launch, or
/// in a build for less than sm_90.
#[inline(always)]
pub fn wait_for_previous_kernel() {
    simt::wait_for_previous_grid();
}

/// Lets a next kernel of that kind start, once every block has called this or ended.
#[inline(always)]
pub fn let_next_kernel_start() {
    simt::let_next_grid_start();
}
