//! Vector loads from any element's address.

use core::marker::PhantomData;

use bytemuck::Pod;
use cuda_minmax::warp::Lanes;
use cuda_minmax::{global, unroll};

/// Elements in a 16-byte vector.
pub const fn count_vector_lanes(element_size: usize) -> usize {
    16 / element_size
}

/// The bytes that a kernel may read.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Span {
    /// The first element.
    pub start: *const u8,
    /// Just past the last.
    pub end: *const u8,
}

/// `D` vectors of `N` elements, and the way to load them.
pub struct Vectors<T, const N: usize, const D: usize> {
    addresses: [*const u8; D],
    are_aligned: bool,
    span: Span,
    element: PhantomData<T>,
}

impl<T: Pod, const N: usize, const D: usize> Vectors<T, N, D> {
    /// `addresses` ascend.
    #[inline(always)]
    pub fn new(addresses: [*const u8; D], span: Span) -> Self {
        let all_bits = addresses.iter().fold(0, |bits, address| bits | address.addr());
        // A warp that took two paths would wait for memory twice.
        let are_aligned = Lanes::active().all(all_bits.is_multiple_of(size_of::<[T; N]>()));
        Self { addresses, are_aligned, span, element: PhantomData }
    }

    /// Loads the vectors, and nothing outside the span.
    ///
    /// # Safety
    ///
    /// The span is readable global memory that holds the vectors, each aligned to a `T`.
    #[inline(always)]
    pub unsafe fn load(self) -> [[T; N]; D] {
        let Self { addresses, span, .. } = self;
        let has_margin = addresses[0].addr() & !3 >= span.start.addr()
            && addresses[D - 1].addr() + size_of::<[T; N]>() + 4 <= span.end.addr();
        // SAFETY: each load is aligned and, by the caller's guarantee or `has_margin`, in the span.
        unsafe {
            if self.are_aligned {
                unroll::from_fn(|d| global::load(addresses[d].cast()))
            } else if size_of::<T>() < 4 && has_margin {
                let words: [_; D] = unroll::from_fn(|d| load_words_around::<[T; N]>(addresses[d]));
                unroll::from_fn(|d| funnel_shift(words[d], 8 * (addresses[d].addr() % 4) as u32))
            } else {
                unroll::from_fn(|d| {
                    unroll::from_fn(|lane| global::load(addresses[d].cast::<T>().add(lane)))
                })
            }
        }
    }
}

/// The aligned words that hold a `V` at `address`, and the one after them.
///
/// # Safety
///
/// Those words are readable global memory.
#[inline(always)]
unsafe fn load_words_around<V>(address: *const u8) -> [u32; 9] {
    let first = address.map_addr(|address| address & !3).cast::<u32>();
    // SAFETY: the caller guarantees that the words are readable.
    let load_word = |n: usize| unsafe { global::load(first.add(n)) };
    unroll::from_fn(|n| if n <= size_of::<V>() / 4 { load_word(n) } else { 0 })
}

/// The vector that starts `bits` into `words`.
#[inline(always)]
pub fn funnel_shift<V: Pod>(words: [u32; 9], bits: u32) -> V {
    let pair = |n: usize| u64::from(words[n + 1]) << 32 | u64::from(words[n]);
    from_words(unroll::from_fn(|n| (pair(n) >> bits) as u32))
}

/// A vector of up to 32 bytes, as it lies in registers. Given an array of small elements, LLVM
/// would spend a register on each.
pub type Words = [u32; 8];

/// `vector`, padded with zeros.
#[inline(always)]
pub fn to_words<V: Pod>(vector: V) -> Words {
    let mut words = [0; 8];
    bytemuck::bytes_of_mut(&mut words)[..size_of::<V>()]
        .copy_from_slice(bytemuck::bytes_of(&vector));
    words
}

/// The first bytes of `words`.
#[inline(always)]
pub fn from_words<V: Pod>(words: Words) -> V {
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&words)[..size_of::<V>()])
}

/// `x & keep ^ flip`, with the two 64-bit patterns repeated.
#[inline(always)]
pub fn apply_masks<V: Pod>(x: V, keep: u64, flip: u64) -> V {
    let words = to_words(x);
    let half = |pattern: u64, word: usize| (pattern >> (word % 2 * 32)) as u32;
    from_words(unroll::from_fn(|n| words[n] & half(keep, n) ^ half(flip, n)))
}
