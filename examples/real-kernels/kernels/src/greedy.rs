//! Greedy decoding: the first of the greatest logits of each sequence. Logits are not NaN.

use cuda_minmax::{bf16, block, global, op, shared, thread};

use crate::quantise::widen;
use crate::{Branchless, Ordinary, Widened, by_hand};

/// The kernel's min and max logic.
pub trait Ops {
    /// The greatest of eight.
    fn greatest(logits: [bf16; 8]) -> f32;

    /// The block's greatest `logit`, with the lowest `index` that has it.
    ///
    /// # Safety
    ///
    /// Every thread of the block calls it once, in a launch as [`decode`] describes.
    #[inline(always)]
    unsafe fn best_of_block(logit: f32, index: u32) -> (f32, u32) {
        let pick = |a: [u32; 2], b: [u32; 2]| {
            let (held, offered) = (f32::from_bits(a[0]), f32::from_bits(b[0]));
            if offered > held || (offered == held && b[1] < a[1]) { b } else { a }
        };
        // SAFETY: the caller's promise is the same.
        let [logit, index] = unsafe { by_hand::block_reduce([logit.to_bits(), index], pick) };
        (f32::from_bits(logit), index)
    }
}

impl Ops for Branchless {
    #[inline(always)]
    fn greatest(logits: [bf16; 8]) -> f32 {
        widen(cuda_minmax::horizontal_max(logits))
    }

    #[inline(always)]
    unsafe fn best_of_block(logit: f32, index: u32) -> (f32, u32) {
        // SAFETY: it is the kernel's one handle.
        block::arg_reduce(op::Max, logit, index, &mut unsafe { shared::scratch() })
    }
}

impl Ops for Ordinary {
    #[inline(always)]
    fn greatest([a, b, c, d, e, f, g, h]: [bf16; 8]) -> f32 {
        a.max(b).max(c).max(d).max(e).max(f).max(g).max(h).to_f32()
    }
}

impl Ops for Widened {
    #[inline(always)]
    fn greatest(logits: [bf16; 8]) -> f32 {
        let [a, b, c, d, e, f, g, h] = logits.map(widen);
        a.max(b).max(c).max(d).max(e).max(f).max(g).max(h)
    }
}

/// A block finds the best run of eight logits of a sequence, and then the token within it.
///
/// # Safety
///
/// Blocks are 1-D, of whole warps, with 256 bytes of dynamic shared memory. Each has a token and a
/// row of `vocabulary` logits, which is a positive multiple of 8. `logits` is aligned to 16.
#[inline(always)]
pub unsafe fn decode<O: Ops>(logits: *const bf16, tokens: *mut u32, vocabulary: usize) {
    let (sequence, me) = (thread::block_position()[0] as usize, thread::position()[0]);
    let (threads, last) = (thread::block_shape()[0], vocabulary as u32 / 8 - 1);
    let row = logits.wrapping_add(sequence * vocabulary).cast::<[bf16; 8]>();
    // SAFETY: no run past the last is asked for.
    let load = |run: u32| unsafe { global::load(row.add(run as usize)) };
    let (mut best, mut best_run, mut first) = (f32::NEG_INFINITY, 0, me);
    while first <= last {
        // Four loads are in flight. Past the end they repeat the last run, which changes nothing.
        let runs = [0, 1, 2, 3].map(|step| (first + step * threads).min(last));
        let loaded = runs.map(load);
        unrolled!(for step in [0 1 2 3] {
            let logit = O::greatest(loaded[step]);
            if logit > best {
                (best, best_run) = (logit, runs[step]);
            }
        });
        first += 4 * threads;
    }
    // SAFETY: all threads come here.
    let (best, run) = unsafe { O::best_of_block(best, best_run) };
    if me == 0 {
        let (logits, mut place) = (load(run), 7);
        unrolled!(for earlier in [6 5 4 3 2 1 0] {
            if widen(logits[earlier]) == best {
                place = earlier as u32;
            }
        });
        // SAFETY: the block has a token.
        unsafe { tokens.add(sequence).write(8 * run + place) };
    }
}
