//! One operation, over and over in registers, each input made from the last result.
//!
//! The first buffer has a `[multiplier, addend]` of `u64` for each thread of a 1-D launch; the next
//! input's bits are `result * multiplier + addend`. That one `IMAD` is the loop's own work, and it
//! lets the host choose between random inputs and a fixed one for each lane. The second buffer has
//! the two bounds, 8 bytes apart, and the third gets each thread's last bits as a `u64`. The first
//! number counts rounds of [`UNROLL`] operations.

use crate::kernel;
use bytemuck::Pod;
use cuda_minmax::*;

use crate::{Arguments, Kernel};

const UNROLL: usize = 16;

#[inline(always)]
pub fn bits_as<To: Pod, From: Pod>(from: From) -> To {
    let (mut to, len) = (To::zeroed(), size_of::<To>().min(size_of::<From>()));
    bytemuck::bytes_of_mut(&mut to)[..len].copy_from_slice(&bytemuck::bytes_of(&from)[..len]);
    to
}

/// `step` takes the input and the bounds. It gives the result, and a number to add to its bits.
#[inline(always)]
unsafe fn chain<T: Pod>(arguments: Arguments, mut step: impl FnMut(T, T, T) -> (T, u32)) {
    let [seeds, bounds, out, _] = arguments.buffers.map(<*mut u8>::cast::<u64>);
    let me =
        (thread::block_position()[0] * thread::block_shape()[0] + thread::position()[0]) as usize;
    // SAFETY: the launch provides the buffers.
    let [multiplier, addend, lo, hi] = unsafe {
        [seeds.add(2 * me), seeds.add(2 * me + 1), bounds, bounds.add(1)].map(|word| word.read())
    };
    let mut x: T = bits_as(addend);
    for _ in 0..arguments.numbers[0] {
        macro_rules! steps {
            ($($_:literal)*) => {
                const { assert!([$($_),*].len() == UNROLL) };
                $(let (result, extra) = step(x, bits_as(lo), bits_as(hi));
                let _ = $_;
                x = if size_of::<T>() == 8 {
                    bits_as(bits_as::<u64, _>(result).wrapping_mul(multiplier).wrapping_add(addend ^ u64::from(extra)))
                } else {
                    bits_as(bits_as::<u32, _>(result).wrapping_mul(multiplier as u32).wrapping_add(addend as u32 ^ extra))
                };)*
            };
        }
        steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }
    // SAFETY: as above.
    unsafe { out.add(me).write(bits_as(x)) };
}

macro_rules! clamp {
    (($form:literal, |$x:ident, $lo:ident, $hi:ident| $body:expr) $name:literal $type:ty) => {
        // SAFETY: the launch provides the buffers.
        kernel!(["clamp__", $form, "__", $name], Arguments, |arguments| unsafe {
            chain::<$type>(
                arguments,
                #[inline(always)]
                |$x, $lo, $hi| ($body, 0),
            )
        })
    };
}

macro_rules! collective {
    (($job:literal, |$x:ident, $scratch:ident| $body:expr) $name:literal $type:ty) => {
        // SAFETY: the launch provides the buffers, and this is the kernel's one scratch handle.
        kernel!([$job, "__cuda_minmax__", $name], Arguments, |arguments| unsafe {
            let $scratch = &mut shared::scratch();
            chain::<$type>(
                arguments,
                #[inline(always)]
                |$x, _, _| $body,
            )
        })
    };
}

macro_rules! by_hand {
    (($form:literal, |$a:ident, $b:ident| $body:expr) $name:literal $type:ty) => {
        // SAFETY: the launch provides the buffers.
        kernel!(["warp_max__", $form, "__", $name], Arguments, |arguments| unsafe {
            chain::<$type>(
                arguments,
                #[inline(always)]
                |x, _, _| {
                    (
                        ladder(
                            x,
                            #[inline(always)]
                            |$a, $b| $body,
                        ),
                        0,
                    )
                },
            )
        })
    };
}

macro_rules! for_clamped {
    ($each:ident $arguments:tt $($more:tt)*) => {
        for_types!($each $arguments: "f16" f16, "bf16" bf16, "f32" f32, "f64" f64, "i32" i32, $($more)*)
    };
}

/// `if better(x, held) { x } else { held }`, as a branch that stays. ptxas turns any short arm into
/// selects or predicates, but not a loop. This one runs at most once.
#[inline(always)]
fn forced<T: Pod>(mut held: T, x: T, better: impl Fn(T, T) -> bool) -> T {
    let zero: u32;
    // SAFETY: it only reads a special register, which no compiler knows to be 0 in these launches.
    unsafe {
        core::arch::asm!("mov.u32 {}, %dynamic_smem_size;", out(reg32) zero, options(pure, nomem, nostack));
    }
    while better(x, held) {
        let mut bits = bits_as::<u64, _>(x);
        // SAFETY: it is arithmetic alone. Being impure, it stays in the loop.
        unsafe {
            core::arch::asm!("xor.b64 {0}, {0}, {1};", inout(reg64) bits, in(reg64) u64::from(zero), options(nomem, nostack));
        }
        held = bits_as(bits);
    }
    held
}

/// A warp reduction as one writes it by hand.
#[inline(always)]
fn ladder<T: Pod>(x: T, pick: impl Fn(T, T) -> T) -> T {
    let other = |x: T, distance| -> T {
        let [low, high]: [u32; 2] = bits_as(x);
        let high = if size_of::<T>() == 8 { shuffle::xor(high, distance) } else { 0 };
        bits_as([shuffle::xor(low, distance), high])
    };
    let x = pick(x, other(x, 16));
    let x = pick(x, other(x, 8));
    let x = pick(x, other(x, 4));
    let x = pick(x, other(x, 2));
    pick(x, other(x, 1))
}

#[allow(dead_code)]
const KERNELS: &[&[Kernel]] = &[
    for_clamped!(clamp("forced_branch", |x, lo, hi| {
        forced(forced(x, lo, |a, b| a > b), hi, |a, b| a < b)
    })),
    for_clamped!(by_hand("method", |a, b| a.max(b))),
    for_clamped!(by_hand("forced_branch", |a, b| forced(a, b, |a, b| a > b))),
    for_clamped!(clamp ("cuda_minmax", |x, lo, hi| clamp(x, lo, hi)) "f16x2" F16x2, "bf16x2" Bf16x2),
    for_clamped!(clamp("method", |x, lo, hi| x.clamp(lo, hi))),
    for_clamped!(clamp("if_else", |x, lo, hi| if x < lo {
        lo
    } else if x > hi {
        hi
    } else {
        x
    })),
    for_types!(clamp ("method", |x, lo, hi| [0, 1].map(|n| x[n].clamp(lo[n], hi[n]))):
        "f16x2" [f16; 2], "bf16x2" [bf16; 2]),
    for_types!(clamp ("maximum_minimum", |x, lo, hi| x.maximum(lo).minimum(hi)): "f32" f32, "f64" f64),
    for_elements!(collective("warp_max", |x, _scratch| (warp::reduce(op::Max, x), 0))),
    for_elements!(collective("warp_argmax", |x, _scratch| warp::arg_reduce(
        op::Max,
        x,
        thread::position()[0]
    ))),
    for_elements!(collective("block_max", |x, scratch| (block::reduce(op::Max, x, scratch), 0))),
    for_elements!(collective("block_argmax", |x, scratch| {
        block::arg_reduce(op::Max, x, thread::position()[0], scratch)
    })),
];
