//! Kernels that test and time the device crate. Each feature is one PTX module; on the CPU all are
//! there, for the emulator.
//!
//! # Safety
//!
//! Every kernel takes [`Arguments`], and its comment says what the buffers must hold.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, asm_experimental_arch))]
#![cfg_attr(target_arch = "nvptx64", feature(float_minimum_maximum))]
#![allow(clippy::missing_safety_doc)]

mod entry;
#[macro_use]
mod types;

#[cfg(any(feature = "collectives", not(target_arch = "nvptx64")))]
pub mod block_scans;
#[cfg(any(feature = "collectives", not(target_arch = "nvptx64")))]
pub mod collectives;
#[cfg(any(feature = "functions", not(target_arch = "nvptx64")))]
pub mod functions;
#[cfg(all(feature = "gated", target_arch = "nvptx64"))]
mod gated;
#[cfg(any(feature = "collectives", not(target_arch = "nvptx64")))]
pub mod lanes;
#[cfg(any(feature = "collectives", not(target_arch = "nvptx64")))]
pub mod memory;
#[cfg(any(feature = "selection", not(target_arch = "nvptx64")))]
pub mod selection;
#[cfg(all(feature = "timing", target_arch = "nvptx64"))]
mod timing;

pub use entry::Kernel;

/// The one parameter of every kernel here.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Arguments {
    /// Addresses, aligned to 16 bytes.
    pub buffers: [*mut u8; 4],
    /// Counts and switches.
    pub numbers: [u32; 4],
}
