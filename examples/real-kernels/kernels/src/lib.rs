//! Real kernels. Each is written once, over a small trait that holds its min and max logic,
//! so its forms share their loads, stores and loops and differ in nothing else.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, core_float_math))]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

/// A loop that is written out, which keeps the arrays that it indexes in registers.
macro_rules! unrolled {
    (for $index:ident in [$($value:literal)*] $body:block) => {
        $({
            let $index: usize = $value;
            $body
        })*
    };
}

mod by_hand;
pub mod greedy;
pub mod median;
pub mod median5x5;
pub mod quantise;
pub mod quantise_fp8;
pub mod ray_box;
pub mod router;
pub mod smith_waterman;

use cuda_minmax::{f16, thread};

/// The operations of `cuda-minmax`.
pub struct Branchless;
/// The methods of `core` and `half`, on the data's own type.
pub struct Ordinary;
/// The methods of `core`, on the data converted to 32 bits once.
pub struct Widened;

/// The thread's index along x.
#[inline(always)]
fn column() -> usize {
    (thread::block_position()[0] * thread::block_shape()[0] + thread::position()[0]) as usize
}

/// One thread of a kernel, on the CPU: it takes the buffers and the size.
pub type Thread = unsafe fn(&[*mut u8], u32);

/// Buffers are direct parameters, because a pointer inside a struct is not known to be global.
macro_rules! entry_points {
    ($($name:literal($($buffer:ident),+) = $body:expr;)*) => {
        /// Each entry point's name, and its source for an emulator to run.
        pub const KERNELS: &[(&str, Thread)] = &[$({
            #[cfg(target_arch = "nvptx64")]
            #[unsafe(export_name = $name)]
            unsafe extern "ptx-kernel" fn entry($($buffer: *mut u8,)+ size: u32) {
                // SAFETY: whoever launches a kernel keeps its body's promises.
                unsafe { $body($($buffer.cast(),)+ size as usize) }
            }
            ($name, |buffers, size| {
                let &[$($buffer),+] = buffers else { panic!("the wrong number of buffers") };
                // SAFETY: as for a launch.
                unsafe { $body($($buffer.cast(),)+ size as usize) }
            })
        }),*];
    };
}

entry_points! {
    "ray_box__cuda_minmax__f32"(rays, boxes, out) = ray_box::nearest::<Branchless>;
    "ray_box__ordinary__f32"(rays, boxes, out) = ray_box::nearest::<Ordinary>;
    "ray_box__if_else__f32"(rays, boxes, out) = ray_box::nearest::<ray_box::IfElse>;
    "median__cuda_minmax__u8"(image, out) = median::filter::<Branchless, u8, 16>;
    "median__ordinary__u8"(image, out) = median::filter::<Ordinary, u8, 16>;
    "median__widened__u8"(image, out) = median::filter::<Widened, u8, 16>;
    "median__cuda_minmax__f16"(image, out) = median::filter::<Branchless, f16, 8>;
    "median__ordinary__f16"(image, out) = median::filter::<Ordinary, f16, 8>;
    "median__widened__f16"(image, out) = median::filter::<Widened, f16, 8>;
    "median5x5__cuda_minmax__f16"(image, out) = median5x5::filter::<Branchless>;
    "median5x5__widened__f16"(image, out) = median5x5::filter::<Widened>;
    "router__cuda_minmax__bf16"(scores, selected) = router::route::<Branchless>;
    "router__widened__bf16"(scores, selected) = router::route::<Widened>;
    "quantise__cuda_minmax__bf16"(rows, out, scales) = quantise::rows::<Branchless>;
    "quantise__widened__bf16"(rows, out, scales) = quantise::rows::<Widened>;
    "quantise_fp8__cuda_minmax__bf16"(input, out, scales) = quantise_fp8::quantise::<Branchless>;
    "quantise_fp8__widened__bf16"(input, out, scales) = quantise_fp8::quantise::<Widened>;
    "greedy__cuda_minmax__bf16"(logits, tokens) = greedy::decode::<Branchless>;
    "greedy__ordinary__bf16"(logits, tokens) = greedy::decode::<Ordinary>;
    "greedy__widened__bf16"(logits, tokens) = greedy::decode::<Widened>;
    "smith_waterman__cuda_minmax__i16"(query, subjects, out) = smith_waterman::score::<Branchless>;
    "smith_waterman__ordinary__i16"(query, subjects, out) = smith_waterman::score::<Ordinary>;
    "smith_waterman__widened__i16"(query, subjects, out) = smith_waterman::score::<Widened>;
}
