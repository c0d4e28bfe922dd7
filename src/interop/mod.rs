//! Other libraries' streams and buffers, and the ordering that each needs.

pub mod cudarc;
#[cfg(feature = "cust")]
pub mod cust;
pub mod raw;
