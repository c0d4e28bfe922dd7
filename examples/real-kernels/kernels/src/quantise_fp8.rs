//! FP8 (e4m3) quantisation of activations, with a scale for each block of 128 values.

use cuda_minmax::warp::Tile;
use cuda_minmax::{Element, F8E4M3, Group, bf16, global, op, shuffle, thread, unroll};

use crate::{Branchless, Widened};

/// The values that share a scale.
pub const BLOCK_LEN: usize = 128;
/// The values of one thread: a 16-byte load.
pub const VALUES_PER_THREAD: usize = 8;
/// The largest finite e4m3 value.
pub const E4M3_MAX: f32 = 448.0;
/// The least magnitude that a scale is made for, so that a block of zeros has a finite reciprocal.
pub const MIN_MAGNITUDE: f32 = 1e-10;

const LANES_PER_BLOCK: u32 = (BLOCK_LEN / VALUES_PER_THREAD) as u32;

/// The kernel's min and max logic.
pub trait Ops {
    /// The largest magnitude among the values of this thread's block.
    ///
    /// # Safety
    ///
    /// All 32 lanes of the warp make the call.
    unsafe fn find_largest(values: [bf16; VALUES_PER_THREAD]) -> f32;

    /// Rounds to nearest even and saturates.
    fn convert(values: [f32; VALUES_PER_THREAD]) -> [F8E4M3; VALUES_PER_THREAD];
}

impl Ops for Branchless {
    #[inline(always)]
    unsafe fn find_largest(values: [bf16; VALUES_PER_THREAD]) -> f32 {
        let own = cuda_minmax::horizontal_max(cuda_minmax::magnitude(values));
        // SAFETY: the caller's warp is full.
        unsafe { Tile::in_full_warp::<LANES_PER_BLOCK>() }.reduce(op::Max, own.to_wide())
    }

    #[inline(always)]
    fn convert(values: [f32; VALUES_PER_THREAD]) -> [F8E4M3; VALUES_PER_THREAD] {
        cuda_minmax::narrow(values)
    }
}

impl Ops for Widened {
    #[inline(always)]
    unsafe fn find_largest(values: [bf16; VALUES_PER_THREAD]) -> f32 {
        let own = values.iter().fold(0.0, |largest, x| x.to_wide().abs().max(largest));
        let distances = (0..LANES_PER_BLOCK.ilog2()).map(|step| 1 << step);
        distances.fold(own, |largest, distance| largest.max(shuffle::xor(largest, distance)))
    }

    #[inline(always)]
    fn convert(values: [f32; VALUES_PER_THREAD]) -> [F8E4M3; VALUES_PER_THREAD] {
        values.map(F8E4M3::from_f32)
    }
}

/// Sixteen lanes quantise a block, of which each holds eight values.
///
/// # Safety
///
/// The launch is 1-D, of whole warps. `input` and `output` have `len` elements, a multiple of 256,
/// and are aligned to 16. `scales` has one for each block.
#[inline(always)]
pub unsafe fn quantise<O: Ops>(
    input: *const bf16,
    output: *mut F8E4M3,
    scales: *mut f32,
    len: usize,
) {
    let first = thread::global_index_1d() * VALUES_PER_THREAD;
    if first >= len {
        return;
    }
    // SAFETY: the thread keeps to its own values, and a warp exits only as a whole.
    unsafe {
        let values = global::load(input.add(first).cast());
        let scale = O::find_largest(values).max(MIN_MAGNITUDE) * (1.0 / E4M3_MAX);
        let factor = 1.0 / scale;
        let scaled = unroll::map(values, |x| x.to_wide() * factor);
        global::store(output.add(first).cast(), O::convert(scaled));
        if first.is_multiple_of(BLOCK_LEN) {
            scales.add(first / BLOCK_LEN).write(scale);
        }
    }
}
