//! The inclusive scan over a block.

use super::{CELLS, SPARE_WORDS, Scratch, barrier};
use crate::reducible::Key;
use crate::warp::{Warp, scan_tiles};
use crate::{Group, Reducible, select, thread};

/// A buffer has a word for each warp. Two alternate in the spare words, so one can be written while
/// slower warps still read the other.
const BUFFER_WORDS: u32 = 32;
const _: () = assert!(2 * BUFFER_WORDS as usize <= SPARE_WORDS);

/// The running extreme: the thread with linear index `n` gets that of threads 0 to `n`.
///
/// It takes a barrier for each 32 bits of `x`, or two if the block's last warp is short and has
/// fewer lanes than there are warps before it.
///
/// ```no_run
/// use cuda_minmax::{Indexed, block, op, thread};
///
/// fn find_best_thread_so_far(score: f32, scratch: &mut block::Scratch) -> u32 {
///     block::scan(op::Max, Indexed::new(score, thread::index()), scratch).index
/// }
/// ```
//
// scan within each warp
// lane 31 publishes its key; lane n reads that of the warp n + 1 before its own
// merge the warp's best of those into every lane
#[inline(always)]
pub fn scan<O, T: Reducible<O>>(_op: O, x: T, scratch: &mut Scratch) -> T {
    let (warp_index, block_size) = (thread::index() / 32, thread::block_size());
    let source_warp = warp_index.saturating_sub(thread::lane() + 1);
    // A short warp may have too few lanes to read all earlier warps. In a second pass, its lane 0
    // reads the final result of the warp before it. To merge a key again changes nothing.
    let mut needs_second_pass = (1..block_size / 32).contains(&(block_size % 32));
    let mut key = scan_tiles(x.to_key(), 32);
    loop {
        let prefix = Warp.best(key.map_words(
            #[inline(always)]
            |word| scratch.exchange_word(word, warp_index, source_warp),
        ));
        key = key.best(Key::from_words(|word| {
            select(warp_index == 0, key.word(word), prefix.word(word))
        }));
        if !core::mem::take(&mut needs_second_pass) {
            return T::from_key(key);
        }
    }
}

impl Scratch {
    /// The `word` of lane 31 of `source_warp`; meaningless if that warp is short.
    #[inline(always)]
    fn exchange_word(&mut self, word: u32, warp_index: u32, source_warp: u32) -> u32 {
        let buffer = CELLS + self.scan_buffer;
        self.scan_buffer ^= BUFFER_WORDS;
        // A reduction's atomics reach the spare words, so the next one must start with its barrier.
        self.ready = 0;
        // SAFETY: both words are in the storage. A barrier lies between the store and the buffer's
        // last use, by a reduction's atomics or two exchanges ago, and another before the load.
        unsafe {
            self.cell(buffer, warp_index as usize).store_if(thread::lane() == 31, word);
            barrier();
            self.cell(buffer, source_warp as usize).load()
        }
    }
}
