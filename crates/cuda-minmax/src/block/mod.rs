//! Reductions and scans over a block of 1 to 1,024 threads, of any shape.
//!
//! Every thread of the block must make the call, and every thread gets the answer.
//!
//! ```no_run
//! use cuda_minmax::{block, op, thread};
//!
//! fn best_thread(score: f32, scratch: &mut block::Scratch) -> u32 {
//!     block::arg_reduce(op::Max, score, thread::index(), scratch).1
//! }
//! ```

mod scan;

pub use scan::scan;

use crate::isa::shared::{Address, STATIC_BYTES};
use crate::isa::simt;
use crate::op::{Max, Op};
use crate::reducible::{Key, Role};
pub use crate::top_k::block_top_k as top_k;
use crate::warp::Warp;
use crate::{Element, Group, Index, Reducible, select, thread, unroll};

/// The most that one call reduces: two 64-bit values, each with a 64-bit index.
const MAX_WORDS: usize = 8;
type Words = [u32; MAX_WORDS];
/// Calls take turns at this many sets of [`MAX_WORDS`] cells. Three would do: one in use, one
/// still being read and one being reset.
const SETS: usize = 4;
const CELLS: u32 = (SETS * MAX_WORDS) as u32;

/// The words after the cells, which take the atomics that are aimed past them, and a scan's buffers.
const SPARE_WORDS: usize = CELLS as usize + 32;

/// The shared memory that a [`Scratch`] needs.
pub const SCRATCH_BYTES: usize = STATIC_BYTES;
const _: () = assert!(SCRATCH_BYTES == (CELLS as usize + SPARE_WORDS) * size_of::<u32>());

/// Waits for every thread of the block, and makes their writes visible: `__syncthreads()`.
#[inline(always)]
pub fn barrier() {
    simt::barrier();
}

/// The extreme of `x` over the block.
#[inline(always)]
pub fn reduce<O, T: Reducible<O>>(op: O, x: T, scratch: &mut Scratch) -> T {
    scratch.reduce(op, x)
}

/// The lowest `index` in the block whose `x` is the extreme, and that `x`.
#[inline(always)]
pub fn arg_reduce<O: Op, T: Element, I: Index>(
    op: O,
    x: T,
    index: I,
    scratch: &mut Scratch,
) -> (T, I) {
    scratch.arg_reduce(op, x, index)
}

/// A thread's handle on its block's shared memory, and the block as a [`Group`].
///
/// No barrier is needed between calls, be they reductions or [`scan`]s. A reduction has one for each
/// 32 bits of value and index, which the parts of a pair or an array share, and one more unless the
/// last call was a reduction with the same operator and type.
#[derive(Debug)]
pub struct Scratch {
    words: Address,
    /// How far past a cell this thread's atomics go. ptxas would branch around a predicated atomic,
    /// so all lanes issue it, and all but the first miss the cells, each in a bank of its own.
    aim: u32,
    /// Whether this is the thread that resets cells, where all warps take part. It is computed in
    /// two ways, because ptxas would branch around consecutive stores under one predicate.
    resets: [bool; 2],
    /// The first cell of the next call's set.
    set: u32,
    /// The [`layout`] that it has been reset for.
    ready: u32,
    /// The offset of a scan's next buffer in the spare words.
    scan_buffer: u32,
}

impl Scratch {
    /// Uses the caller's shared memory, which needs no initial value.
    ///
    /// # Safety
    ///
    /// `storage` points to [`SCRATCH_BYTES`] of shared memory, aligned to 4 and the same for the
    /// whole block. Nothing else uses it, nor does a second handle in this thread, until a
    /// [`barrier`] after this handle's last call.
    #[inline(always)]
    pub unsafe fn from_raw(storage: *mut u8) -> Self {
        let [x, y, z] = thread::position();
        Self {
            words: Address::of(storage),
            aim: select(thread::lane() == 0, 0, CELLS + thread::lane()),
            resets: [thread::index() == 0, (x | y | z) == 0],
            set: 0,
            ready: 0,
            scan_buffer: 0,
        }
    }

    #[inline(always)]
    fn cell(&self, set: u32, word: usize) -> Address {
        self.words.plus(4 * (set + word as u32))
    }

    #[inline(always)]
    fn next_set(&self) -> u32 {
        (self.set + MAX_WORDS as u32) % CELLS
    }

    /// Readies `set` for a key like this. Unless `all_warps` call it, there is no one thread to do
    /// that, so each uses atomics.
    #[inline(always)]
    fn reset<K: Key>(&self, set: u32, all_warps: bool) {
        unroll::repeat!(K::WORDS, |word| {
            let role @ Role { signed, greatest, .. } = K::role(word);
            // SAFETY: the target is in the storage. A barrier lies between this and the cell's last
            // use, three or more calls ago, and another comes before its next.
            unsafe {
                if all_warps {
                    self.cell(set, word).store_if(self.resets[word % 2], role.worst());
                } else {
                    self.cell(set + self.aim, word).extreme(role.worst(), signed, !greatest);
                }
            }
        });
    }

    /// Merges this warp's best `word` into its cell.
    #[inline(always)]
    fn merge<K: Key>(&self, word: usize, of_warp: u32) {
        let Role { signed, greatest, .. } = K::role(word);
        // SAFETY: the target is in the storage, and only atomics touch it until the next barrier.
        unsafe { self.cell(self.set + self.aim, word).extreme(of_warp, signed, greatest) };
    }

    /// Finds the block's and this warp's best words at `place`, given those before them.
    #[inline(always)]
    fn round<K: Key>(&self, key: K, place: usize, best: &mut Words, of_warp: &mut Words) {
        // A warp that has lost has nothing to add. All its lanes know that, so they stay together.
        // ptxas cannot tell, and would emit a ladder of shuffles twice.
        let all_warps = place == 0 || !simt::has_redux();
        let mut leads = all_warps;
        at_place::<K>(place, |word| leads |= place != 0 && ties::<K>(word, |n| of_warp[n], best));
        if leads {
            at_place::<K>(
                place,
                #[inline(always)]
                |word| of_warp[word] = best_in_warp(key, word, best),
            );
            if place == 0 && self.ready != layout::<K>() {
                self.reset::<K>(self.set, all_warps);
                barrier();
            }
            at_place::<K>(place, |word| self.merge::<K>(word, of_warp[word]));
            // The last round has the fewest warps, and at least the winner's.
            if place + 1 == K::PLACES {
                self.reset::<K>(self.next_set(), all_warps);
            }
        }
        barrier();
        at_place::<K>(place, |word| {
            // SAFETY: every warp merged into the cell before the barrier.
            best[word] = unsafe { self.cell(self.set, word).load() }
        });
    }
}

// Each word of the key has a cell, into which every warp merges its best with an atomic. There is
// a round for each place, most significant first; only warps that still lead join the later ones.
impl Group for Scratch {
    #[inline(always)]
    fn best<K: Key>(&mut self, key: K) -> K {
        const { assert!(K::WORDS <= MAX_WORDS, "reduce at most eight words in one call") };
        let [mut best, mut of_warp] = [[0; MAX_WORDS]; 2];
        unroll::repeat!(K::PLACES, |place| self.round(key, place, &mut best, &mut of_warp));
        (self.set, self.ready) = (self.next_set(), layout::<K>());
        K::from_words(|word| best[word])
    }
}

/// Says which cells a call uses, and from what values they start. It is never 0.
#[inline(always)]
fn layout<K: Key>() -> u32 {
    let mut layout = 0;
    unroll::repeat!(K::WORDS, |word| {
        let Role { signed, greatest, .. } = K::role(word);
        layout |= (4 | u32::from(signed) << 1 | u32::from(greatest)) << (3 * word);
    });
    layout
}

/// Whether `words` equal the block's `best` in all that come before `word` in its integer.
#[inline(always)]
fn ties<K: Key>(word: usize, words: impl Fn(usize) -> u32, best: &Words) -> bool {
    let ties_in =
        |back: usize| back > K::role(word).place || words(word - back) == best[word - back];
    ties_in(1) & ties_in(2) & ties_in(3)
}

/// The best `word` of the lanes that tie with the block's `best` in the words before it.
#[inline(always)]
fn best_in_warp<K: Key>(key: K, word: usize, best: &Words) -> u32 {
    let role = K::role(word);
    let offer = select(ties::<K>(word, |n| key.word(n), best), key.word(word), role.worst());
    if simt::has_redux() {
        simt::redux(u32::MAX, offer, role.signed, role.greatest)
    } else {
        // XOR with the worst word makes the greatest the best.
        Warp.reduce(Max, offer ^ role.worst()) ^ role.worst()
    }
}

#[inline(always)]
fn at_place<K: Key>(place: usize, mut body: impl FnMut(usize)) {
    unroll::repeat!(K::WORDS, |word| {
        if K::role(word).place == place {
            body(word);
        }
    });
}
