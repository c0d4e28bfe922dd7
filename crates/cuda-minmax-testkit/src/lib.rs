//! What tests and benchmarks share: a naive oracle, test data, and ways to run a kernel.

pub mod artifacts;
pub mod fp8;
pub mod oracle;
pub mod runner;
pub mod sass;
pub mod stable_sort;
pub mod value;
