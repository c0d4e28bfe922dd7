//! One directory for each operation: its methods on [`Queue`](crate::Queue), and its planner.
//!
//! A method adds its buffers to a call, validates them, plans, and launches. A planner is pure.

pub mod clamp;
mod dense;
pub mod outputs;
pub mod reduce;
pub mod reduction;
pub mod scan;
pub mod scatter;
pub mod segmented;
pub mod shard_keys;
mod sides;
pub mod top_k;
pub mod window;
