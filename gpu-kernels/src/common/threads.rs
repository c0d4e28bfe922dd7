//! The threads of a 1-D block of whole warps.

use cuda_minmax::op::Max;
use cuda_minmax::{Operand, Reducible, max, shuffle, thread, unroll, warp};

/// This thread's index in a 1-D block.
#[inline(always)]
pub fn get_thread_index() -> u32 {
    thread::position()[0]
}

/// The size of a 1-D block.
#[inline(always)]
pub fn get_thread_count() -> u32 {
    thread::block_shape()[0]
}

/// Calls `body` with this thread's share of `0..count`: a block-stride loop.
#[inline(always)]
pub fn for_each_in_block(count: u32, mut body: impl FnMut(u32)) {
    let mut index = get_thread_index();
    while index < count {
        body(index);
        index += get_thread_count();
    }
}

/// This thread's `N` items of `0..count` in block `block_index`, and whether each is its own. One past
/// the end repeats the last.
#[inline(always)]
pub fn list_block_items<const N: usize>(block_index: u32, count: u64) -> [(u64, bool); N] {
    let block_start = u64::from(block_index) * u64::from(get_thread_count() * N as u32);
    unroll::from_fn(|item| {
        let index = block_start + u64::from(item as u32 * get_thread_count() + get_thread_index());
        (index.min(count - 1), index < count)
    })
}

/// The greatest `keys` of each aligned tile of `1 << log2_width` lanes, or of the warp if that is more.
#[inline(always)]
pub fn reduce_max_in_tile<K: Operand + Reducible<Max>>(mut keys: K, log2_width: u32) -> K {
    if log2_width >= 5 {
        return warp::reduce(Max, keys);
    }
    unroll::for_each::<4>(
        #[inline(always)]
        |step| {
            if (step as u32) < log2_width {
                keys = max(keys, shuffle::xor(keys, 1 << step));
            }
        },
    );
    keys
}
