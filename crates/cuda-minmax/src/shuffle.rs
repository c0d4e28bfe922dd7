//! Moving values between a warp's lanes, and bytes within words.
//!
//! A value is any [`Pod`], such as `f64` or `[bf16; 8]`, and costs one shuffle for each 32 bits.
//! Every lane that has not exited must make the call. If the source lane has exited or does not
//! exist, the result is unspecified. Lane numbers and distances are taken modulo 32.
//!
//! ```no_run
//! use cuda_minmax::shuffle;
//!
//! fn warp_sum(x: f32) -> f32 {
//!     [16, 8, 4, 2, 1].into_iter().fold(x, |sum, distance| sum + shuffle::xor(sum, distance))
//! }
//! ```

use bytemuck::Pod;

use crate::bytes::map_words;
use crate::isa::{arithmetic, simt};

/// `value` of the lane whose number is this lane's xor `distance`: `__shfl_xor_sync`.
#[inline(always)]
pub fn xor<T: Pod>(value: T, distance: u32) -> T {
    map_words(value, |word| simt::shuffle_xor(u32::MAX, word, distance % 32))
}

/// `value` of lane `source`: `__shfl_sync`.
#[inline(always)]
pub fn from_lane<T: Pod>(value: T, source: u32) -> T {
    map_words(value, |word| simt::shuffle(u32::MAX, word, source % 32))
}

/// `value` of the lane `distance` below, or the own value if that is below lane 0: `__shfl_up_sync`.
#[inline(always)]
pub fn up<T: Pod>(value: T, distance: u32) -> T {
    map_words(value, |word| simt::shuffle_up(u32::MAX, word, distance % 32, 32))
}

/// `value` of the lane `distance` above, or the own value if that is above lane 31:
/// `__shfl_down_sync`.
#[inline(always)]
pub fn down<T: Pod>(value: T, distance: u32) -> T {
    map_words(value, |word| simt::shuffle_down(u32::MAX, word, distance % 32))
}

/// Applies `step` with the distances 1, 2, 4... below `width`, which is at most 32.
#[inline(always)]
pub(crate) fn ladder<T>(mut value: T, width: u32, step: impl Fn(T, u32) -> T) -> T {
    for log2 in 0..5 {
        if 1 << log2 >= width {
            break;
        }
        value = step(value, 1 << log2);
    }
    value
}

/// Picks four of the eight bytes of `low` and `high`: `__byte_perm`. Nibble `n` of `selector` numbers
/// the one that becomes byte `n`. It moves lanes within and between packed words in one instruction.
///
/// ```
/// // Two bytes, widened to a pair of 16-bit lanes.
/// assert_eq!(cuda_minmax::shuffle::bytes(0x4433_2211, 0, 0x4140), 0x0022_0011);
/// ```
#[inline(always)]
pub fn bytes(low: u32, high: u32, selector: u16) -> u32 {
    arithmetic::permute(low, high, u32::from(selector & 0x7777))
}
