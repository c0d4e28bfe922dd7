//! Between a shard's results and the keys that an all-reduce combines.
//!
//! A key holds its index plus one. That leaves the least and the greatest key free to mean "no
//! result" and "a bad index", and the second survives any max.

#[cfg(any(feature = "entries", not(target_arch = "nvptx64")))]
pub mod entries;
pub mod params;

use cuda_minmax::key::{from_arg_key, to_arg_key};
use cuda_minmax::op::{Max, Maximum, Min, Minimum};
use cuda_minmax::{Element, select, thread};
use params::{NO_INDEX, ShardKeysParams};

use crate::common::{PreviousKernelDone, Workspace};

const BAD_KEY: u64 = u64::MAX;

/// There is little data, so one kernel serves all four operators.
macro_rules! with_op {
    ($params:ident, $function:ident($($argument:expr),*)) => {
        match ($params.greatest != 0, $params.propagates_nan != 0) {
            (false, false) => $function(Min, $($argument),*),
            (false, true) => $function(Minimum, $($argument),*),
            (true, false) => $function(Max, $($argument),*),
            (true, true) => $function(Maximum, $($argument),*),
        }
    };
}

#[inline(always)]
fn for_each_result(count: u64, mut convert: impl FnMut(usize)) {
    PreviousKernelDone::wait();
    let mut position = thread::global_index();
    while position < count as usize {
        convert(position);
        position += thread::global_count();
    }
}

/// Reads values and indices, and writes keys.
///
/// # Safety
///
/// The three arrays are disjoint, and each has `params.count` elements.
#[inline(always)]
pub unsafe fn pack<T: Element>(params: ShardKeysParams, _: Workspace) {
    // SAFETY: each array has the element, and only this thread accesses it.
    for_each_result(params.count, |position| unsafe {
        let value = *params.values.cast::<T>().add(position);
        let index = *params.indices.add(position);
        let index_in_key = (params.shard_start + 1).wrapping_add(index as u32);
        let key = with_op!(params, to_arg_key(value, index_in_key));
        *params.keys.add(position) = select(index < params.shard_len.into(), key, BAD_KEY);
    });
}

/// Reads keys, and writes values and indices.
///
/// # Safety
///
/// As for [`pack`].
#[inline(always)]
pub unsafe fn unpack<T: Element>(params: ShardKeysParams, _: Workspace) {
    // SAFETY: each array has the element, and only this thread accesses it.
    for_each_result(params.count, |position| unsafe {
        let key = *params.keys.add(position);
        let (value, index): (T, u32) = with_op!(params, from_arg_key(key));
        *params.values.cast::<T>().add(position) = value;
        *params.indices.add(position) =
            select(key == 0 || key == BAD_KEY, NO_INDEX, u64::from(index).wrapping_sub(1));
    });
}
