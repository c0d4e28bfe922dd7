//! A block reduction as one writes it without a library: shuffles, shared memory, shuffles.

use cuda_minmax::{block, shared, shuffle, thread};

/// `pick` of the block's values, in every thread.
///
/// # Safety
///
/// Every thread of a 1-D block of whole warps calls it once. The launch gives `32 * N` words of
/// dynamic shared memory.
#[inline(always)]
pub unsafe fn block_reduce<const N: usize>(
    x: [u32; N],
    pick: impl Fn([u32; N], [u32; N]) -> [u32; N],
) -> [u32; N] {
    let over_warp = |mut x: [u32; N]| {
        unrolled!(for distance in [16 8 4 2 1] {
            x = pick(x, x.map(|word| shuffle::xor(word, distance as u32)));
        });
        x
    };
    let (lane, warp) = (thread::position()[0] as usize % 32, thread::position()[0] as usize / 32);
    let (of_warps, last_warp) =
        (shared::dynamic::<[u32; N]>(), thread::block_shape()[0] as usize / 32 - 1);
    let best = over_warp(x);
    if lane == 0 {
        // SAFETY: each warp has a slot of its own.
        unsafe { of_warps.add(warp).write(best) };
    }
    block::barrier();
    // SAFETY: warps up to the last wrote their slots before the barrier.
    over_warp(unsafe { of_warps.add(lane.min(last_warp)).read() })
}
