//! Replaces each word of a tile with the extreme of the `size` words from it on, along x or y.
//!
//! A thread computes one chunk of a line in registers. Of a window that is at least a chunk long, the
//! cost does not depend on its size (van Herk; Gil and Werman):
//!
//! ```text
//!  | own chunk |  whole chunks  | rest |  leading chunk |
//!       [ suffix |       middle        | prefix ]          the window of one word
//! ```
//!
//! A word whose window leaves its line gets an unspecified value.

use bytemuck::{Zeroable, cast};
use cuda_minmax::{U16x2, block, max, min, unroll};

use super::params::CHUNK_LENGTH;
use crate::common::SharedArray;
use crate::common::order::Width;
use crate::common::threads::{get_thread_count, get_thread_index};

type Chunk<T> = [<T as Width>::Key; CHUNK_LENGTH];

#[inline(always)]
fn merge<T: Width>(a: T::Key, b: T::Key) -> T::Key {
    if size_of::<T>() < 4 { cast(max::<U16x2>(cast(a), cast(b))) } else { max(a, b) }
}

/// A thread's view of a line, from the start of its chunk's first window.
struct Line<T: Width> {
    first: SharedArray<T::Key>,
    stride: u32,
    /// Whether that window ends within the tile.
    is_inside: bool,
}

impl<T: Width> Line<T> {
    /// # Safety
    ///
    /// That word is in the tile or its padding, and no thread is writing it.
    #[inline(always)]
    unsafe fn load(&self, index: u32) -> T::Key {
        // SAFETY: the caller guarantees the word.
        unsafe { self.first.load(index * self.stride) }
    }
}

/// This thread's chunk starts at word `first`, and its line has that `stride`. Each window starts `shift`
/// words after its result.
///
/// # Safety
///
/// The whole block calls it, after a barrier. `words` has `word_count` words and the padding, and
/// `chunk_extremes` a word for each thread. The chunks cover the tile once.
#[inline(always)]
pub unsafe fn filter_lines<T: Width>(
    [words, chunk_extremes]: [SharedArray<T::Key>; 2],
    word_count: u32,
    (first, stride): (u32, u32),
    shift: u32,
    size: u32,
) {
    let is_inside = first + shift + (size - 1) * stride < word_count;
    let line =
        Line::<T> { first: SharedArray::new(words.get_address(first + shift)), stride, is_inside };
    // SAFETY: the caller guarantees the words, and barriers separate all loads from the stores.
    unsafe {
        let results = match size {
            ..=3 => filter_short::<T, { CHUNK_LENGTH + 2 }>(&line, size),
            4..=7 => filter_short::<T, { CHUNK_LENGTH + 6 }>(&line, size),
            8..=14 => filter_short::<T, { CHUNK_LENGTH + 13 }>(&line, size),
            _ => filter_long(&line, chunk_extremes, size),
        };
        block::barrier();
        unroll::for_each::<CHUNK_LENGTH>(|index| {
            words.store(first + index as u32 * stride, results[index])
        });
        block::barrier();
    }
}

/// Widens a window of one word by doubling, in registers.
///
/// # Safety
///
/// As for [`filter_lines`], and `N` words cover a chunk's windows.
#[inline(always)]
unsafe fn filter_short<T: Width, const N: usize>(line: &Line<T>, size: u32) -> Chunk<T> {
    // Each distance is at most the width so far, so the window has no gap.
    const DISTANCES: [usize; 6] = [1, 2, 4, 4, 2, 1];
    if !line.is_inside {
        return [Zeroable::zeroed(); CHUNK_LENGTH];
    }
    let mut remaining = size - 1;
    let mut words: [T::Key; N] = unroll::from_fn(|index| {
        let is_needed = index < CHUNK_LENGTH || (index - CHUNK_LENGTH) < remaining as usize;
        // SAFETY: it lies less than a chunk past the end of the first window.
        if is_needed { unsafe { line.load(index as u32) } } else { Zeroable::zeroed() }
    });
    unroll::for_each::<6>(
        #[inline(always)]
        |step| {
            let distance = DISTANCES[step];
            if 2 * distance <= N - CHUNK_LENGTH + 1 && distance as u32 <= remaining {
                words = unroll::from_fn(|index| {
                    merge::<T>(words[index], words[(index + distance).min(N - 1)])
                });
                remaining -= distance as u32;
            }
        },
    );
    unroll::from_fn(|index| words[index])
}

/// # Safety
///
/// As for [`filter_lines`], and `size` is at least [`CHUNK_LENGTH`].
#[inline(always)]
unsafe fn filter_long<T: Width>(
    line: &Line<T>,
    extremes: SharedArray<T::Key>,
    size: u32,
) -> Chunk<T> {
    const LENGTH: u32 = CHUNK_LENGTH as u32;
    let (own, whole_chunks) = (get_thread_index(), size / LENGTH - 1);
    // SAFETY: each word lies in this thread's chunk, or less than a chunk past a window that is inside.
    // Barriers separate the accesses to `extremes`.
    unsafe {
        let mut results: Chunk<T> = unroll::from_fn(|index| line.load(index as u32));
        unroll::for_each::<{ CHUNK_LENGTH - 1 }>(|step| {
            let index = CHUNK_LENGTH - 2 - step;
            results[index] = merge::<T>(results[index], results[index + 1]);
        });

        let mut running = T::Key::zeroed();
        if whole_chunks != 0 {
            let load_extreme =
                |chunk: u32| extremes.load(min(own + chunk * line.stride, get_thread_count() - 1));
            // Each entry covers `span` chunks.
            let (mut span, mut extreme) = (1, results[0]);
            loop {
                extremes.store(own, extreme);
                block::barrier();
                if whole_chunks < 8 * span {
                    break;
                }
                unroll::for_each::<3>(|tap| {
                    extreme = merge::<T>(extreme, load_extreme((tap as u32 + 1) * span))
                });
                block::barrier();
                span *= 4;
            }
            let mut chunk = 0;
            while chunk < whole_chunks {
                running = merge::<T>(running, load_extreme(1 + min(chunk, whole_chunks - span)));
                chunk += span;
            }
        }
        if line.is_inside {
            for index in (whole_chunks + 1) * LENGTH..size - 1 {
                running = merge::<T>(running, line.load(index));
            }
            unroll::for_each::<CHUNK_LENGTH>(|index| {
                running = merge::<T>(running, line.load(size - 1 + index as u32));
                results[index] = merge::<T>(results[index], running);
            });
        }
        results
    }
}
