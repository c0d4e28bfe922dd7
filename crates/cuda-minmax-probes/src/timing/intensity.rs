//! Streams through memory with a chosen amount of work: each thread of a 1-D launch loads 16 bytes,
//! clamps them a number of times, and stores them.
//!
//! Buffers: the input and the output. Numbers: the clamps, the two bounds, and a multiplier that
//! scrambles the bits before each clamp, so that none can be left out.

use crate::kernel;
use bytemuck::Pod;
use cuda_minmax::*;

use super::chains::bits_as;
use crate::{Arguments, Kernel};

#[inline(always)]
unsafe fn stream<T: Pod>(arguments: Arguments, clamp: impl Fn(T, T, T) -> T) {
    let [input, out, ..] = arguments.buffers.map(<*mut u8>::cast::<[u32; 4]>);
    let [clamps, lo, hi, multiplier] = arguments.numbers;
    let me =
        (thread::block_position()[0] * thread::block_shape()[0] + thread::position()[0]) as usize;
    // SAFETY: the launch provides the buffers.
    let [mut a, mut b, mut c, mut d] = unsafe { global::load(input.add(me)) };
    let (lo, hi) = (bits_as(lo), bits_as(hi));
    for _ in 0..clamps {
        macro_rules! step {
            ($($word:ident)*) => {
                $($word = bits_as(clamp(bits_as($word.wrapping_mul(multiplier).wrapping_add(me as u32)), lo, hi));)*
            };
        }
        step!(a b c d);
    }
    // SAFETY: as above.
    unsafe { global::store(out.add(me), [a, b, c, d]) };
}

macro_rules! stream {
    (($form:literal, $clamp:expr) $name:literal $type:ty) => {
        // SAFETY: the launch provides the buffers.
        kernel!(["stream__", $form, "__", $name], Arguments, |arguments| unsafe {
            stream::<$type>(arguments, $clamp)
        })
    };
}

#[allow(dead_code)]
const KERNELS: &[&[Kernel]] = &[
    for_types!(stream ("cuda_minmax", clamp): "f32" f32, "bf16x2" Bf16x2),
    for_types!(stream ("method", f32::clamp): "f32" f32),
    for_types!(stream ("method", |x, lo, hi| [x[0].clamp(lo[0], hi[0]), x[1].clamp(lo[1], hi[1])]):
        "bf16x2" [bf16; 2]),
];
