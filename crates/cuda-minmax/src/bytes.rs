//! Parts of a value as other types. The LLVM 7 of `cuda_builder` does not fold `copy_from_slice`,
//! so these copy through pointers.

use core::ptr;

use bytemuck::Pod;

use crate::unroll;

/// `len` bytes of `source` from `offset`, filled up to a `W` with zeros.
#[inline(always)]
pub fn read_word<T: Pod, W: Pod>(source: &T, offset: usize, len: usize) -> W {
    let mut word = W::zeroed();
    copy_bytes(source, offset, &mut word, 0, len);
    word
}

/// Writes the first `len` bytes of `word` to `target` at `offset`.
#[inline(always)]
pub fn write_word<T: Pod, W: Pod>(target: &mut T, offset: usize, len: usize, word: W) {
    copy_bytes(&word, 0, target, offset, len);
}

/// Applies `function` to each 32 bits of `value`, of which the last may be padded with zeros.
#[inline(always)]
pub fn map_words<T: Pod>(mut value: T, function: impl Fn(u32) -> u32) -> T {
    unroll::repeat!(size_of::<T>().div_ceil(4), |index| {
        let (offset, len) = (4 * index, 4.min(size_of::<T>() - 4 * index));
        let word = function(read_word(&value, offset, len));
        write_word(&mut value, offset, len, word);
    });
    value
}

#[inline(always)]
fn copy_bytes<S: Pod, T: Pod>(
    source: &S,
    source_offset: usize,
    target: &mut T,
    target_offset: usize,
    len: usize,
) {
    assert!(len <= size_of::<S>() && source_offset <= size_of::<S>() - len);
    assert!(len <= size_of::<T>() && target_offset <= size_of::<T>() - len);
    // SAFETY: both ranges are in bounds, a `&mut` overlaps nothing, and any bytes make a `Pod`.
    unsafe {
        let source = ptr::from_ref(source).cast::<u8>().add(source_offset);
        ptr::copy_nonoverlapping(
            source,
            ptr::from_mut(target).cast::<u8>().add(target_offset),
            len,
        );
    }
}
