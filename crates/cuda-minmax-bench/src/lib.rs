//! The benchmarks. Each suite hands its cases to a visitor, so that the `cuda-minmax-bench` command
//! and criterion measure the same things.

pub mod atomics;
pub mod chains;
pub mod code;
pub mod counters;
pub mod cpu;
pub mod divergence;
pub mod gpu;
pub mod intensity;
pub mod machine;
pub mod real;
pub mod report;
pub mod results;
