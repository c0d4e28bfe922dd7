//! The kernels behind `cuda-minmax-host`, built on the device crate's public API. That library is
//! the interface: nothing here is stable.
//!
//! Each operation has a module with its kernels, their parameters (`params`) and their entry points
//! (`entries`).

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]

pub mod clamp;
pub mod common;
pub mod reduce;
pub mod scan;
pub mod scatter;
pub mod segmented;
pub mod shard_keys;
pub mod staging;
pub mod top_k;
pub mod window;

macro_rules! operations {
    ($($operation:ident),*) => {
        /// Every shipped kernel.
        #[cfg(not(target_arch = "nvptx64"))]
        pub fn iter_kernels() -> impl Iterator<Item = &'static common::Kernel> {
            [$(&$operation::entries::KERNELS[..]),*].into_iter().flatten()
        }

        /// The same kernels with their bodies. Only a program that has the emulator can link these.
        #[cfg(not(target_arch = "nvptx64"))]
        pub const ENTRIES: &[common::EntryGroups] = &[$($operation::entries::ENTRIES),*];
    };
}

operations!(clamp, reduce, scan, scatter, segmented, shard_keys, staging, top_k, window);
