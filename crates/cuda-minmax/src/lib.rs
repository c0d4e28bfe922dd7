//! Branchless min, max and clamp for CUDA kernels, with the same exact results on the CPU.
//!
//! ```
//! use cuda_minmax::{clamp, max, maximum};
//!
//! assert_eq!(clamp([-3, 7, 200], 0, 100), [0, 7, 100]);
//! assert_eq!(max(f32::NAN, 4.0), 4.0);
//! assert!(maximum(f32::NAN, 4.0).is_nan());
//! ```
//!
//! The functions at the root take any [`Operand`]: 8- to 64-bit integers, [`f16`](struct@f16),
//! [`bf16`], `f32` and `f64`, the packed words such as [`F16x2`], and arrays. None branches,
//! panics or calls. Only a NaN's sign and payload are unspecified.
//!
//! [`warp`], [`block`] and [`grid`] reduce across threads and [`atomic`] into memory, each with an
//! operator from [`op`]:
//!
//! ```no_run
//! use cuda_minmax::{op, thread, warp};
//!
//! fn best_lane(score: f32) -> u32 {
//!     let (_best_score, lane) = warp::arg_reduce(op::Max, score, thread::lane());
//!     lane
//! }
//! ```
//!
//! Functions that speak of threads link only in GPU code, or with `cuda-minmax-emulator`.
//!
//! # Features
//!
//! Both are off by default, because `cuda_std` has its own.
//!
//! - `panic-handler`: a `#[panic_handler]` for the GPU that stops the kernel.
//! - `shared-memory`: the `shared` module.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

mod isa;

mod bits;
mod broadcast;
mod bytes;
mod element;
mod entry_point;
mod functions;
mod fused;
mod horizontal;
pub mod key;
mod narrow;
pub mod op;
mod operand;
mod packed;
mod select;
mod sort;
pub mod unroll;
mod word;

pub mod atomic;
pub mod block;
pub mod global;
pub mod grid;
mod group;
mod reducible;
#[cfg(feature = "shared-memory")]
pub mod shared;
pub mod shuffle;
pub mod thread;
mod top_k;
pub mod warp;

pub use broadcast::Broadcast;
pub use element::Element;
pub use float8::{F8E4M3, F8E5M2};
pub use functions::*;
pub use fused::*;
pub use group::Group;
pub use half::{bf16, f16};
pub use horizontal::{Lanewise, horizontal, horizontal_max, horizontal_min};
#[doc(hidden)]
pub use isa::emulation;
pub use narrow::{Narrow, narrow};
pub use operand::{Float, Integer, Operand};
pub use packed::{Bf16x2, F16x2, I8x4, I16x2, U8x4, U16x2};
pub use reducible::{Index, Indexed, Reducible, combine};
pub use select::{Select, select};
pub use sort::{Sortable, median, sort, sort_with_indices};
