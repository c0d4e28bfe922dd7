//! Scores: unsigned integers of which the greatest is best, and zero beats nothing.

use bytemuck::Pod;
use cuda_minmax::op::Max;
use cuda_minmax::warp::{Runs, Warp};
use cuda_minmax::{Group, Indexed, global, unroll};

use super::order::Vector;

/// A key, or a key above the rank of its position.
pub trait Score: Pod + Ord + Into<u128> {
    /// The low bits of `bits`.
    fn from_low_bits(bits: u128) -> Self;
    /// The greatest in `group`.
    fn reduce_in(self, group: impl Group) -> Self;
    /// The inclusive running maximum within each run.
    fn scan_in(self, runs: Runs) -> Self;

    /// The greatest in the warp.
    #[inline(always)]
    fn reduce_in_warp(self) -> Self {
        self.reduce_in(Warp)
    }

    /// `self` if `condition` holds, else zero.
    #[inline(always)]
    fn keep_if(self, condition: bool) -> Self {
        core::hint::select_unpredictable(condition, self, Self::zeroed())
    }
}

macro_rules! scores {
    ($($type:ty: $to_reducible:expr, $from_reducible:expr;)*) => {$(
        impl Score for $type {
            #[inline(always)]
            fn from_low_bits(bits: u128) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn reduce_in(self, mut group: impl Group) -> Self {
                $from_reducible(group.reduce(Max, $to_reducible(self)))
            }

            #[inline(always)]
            fn scan_in(self, runs: Runs) -> Self {
                $from_reducible(runs.scan(Max, $to_reducible(self)))
            }
        }
    )*};
}

scores! {
    u32: u32::from, u32::from;
    u64: u64::from, u64::from;
    u128: split_wide_score, join_wide_score;
}

#[inline(always)]
fn split_wide_score(score: u128) -> Indexed<u64, u64> {
    Indexed::new((score >> 64) as u64, !(score as u64))
}

#[inline(always)]
fn join_wide_score(halves: Indexed<u64, u64>) -> u128 {
    u128::from(halves.value) << 64 | u128::from(!halves.index)
}

/// Calls `body` with each `Piece` of `value`, which has up to 16, and its index.
#[inline(always)]
pub fn for_each_piece<Piece: Pod, S: Pod>(value: S, mut body: impl FnMut(usize, Piece)) {
    let size = size_of::<Piece>();
    unroll::for_each::<16>(
        #[inline(always)]
        |index| {
            if let Some(bytes) = bytemuck::bytes_of(&value).get(index * size..(index + 1) * size) {
                body(index, bytemuck::pod_read_unaligned(bytes));
            }
        },
    );
}

/// The value of up to 16 pieces that `get_piece` gives by index.
#[inline(always)]
pub fn join_pieces<Piece: Pod, S: Pod>(mut get_piece: impl FnMut(usize) -> Piece) -> S {
    let (mut value, size) = (S::zeroed(), size_of::<Piece>());
    unroll::for_each::<16>(
        #[inline(always)]
        |index| {
            let range = index * size..(index + 1) * size;
            if let Some(bytes) = bytemuck::bytes_of_mut(&mut value).get_mut(range) {
                bytes.copy_from_slice(bytemuck::bytes_of(&get_piece(index)));
            }
        },
    );
    value
}

/// Loads a value of one or more vectors.
///
/// # Safety
///
/// `source` is readable global memory, aligned to 16.
#[inline(always)]
pub unsafe fn load_vectors<S: Pod>(source: *const S) -> S {
    // SAFETY: each vector is a part of the value.
    join_pieces(|index| unsafe { global::load(source.cast::<Vector>().add(index)) })
}

/// Stores a value of one or more vectors.
///
/// # Safety
///
/// `target` is writable global memory, aligned to 16.
#[inline(always)]
pub unsafe fn store_vectors<S: Pod>(target: *mut S, value: S) {
    // SAFETY: each vector is a part of the value.
    for_each_piece(value, |index, vector: Vector| unsafe {
        global::store(target.cast::<Vector>().add(index), vector)
    });
}
