//! Launches the kernels of `kernels/`, and checks them against the CPU.
//!
//! Each module makes a [`Job`]: random input, a launch shape, and the answer from a naive program
//! that shares no logic with the kernel.

mod job;

pub mod greedy;
pub mod median;
pub mod median5x5;
pub mod quantise;
pub mod quantise_fp8;
pub mod ray_box;
pub mod router;
pub mod smith_waterman;

pub use job::{Job, OnGpu, ptx};
