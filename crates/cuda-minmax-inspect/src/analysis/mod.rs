//! What a function's instructions do, in either language.

mod branches;
mod counts;
pub mod flow;
pub mod opcodes;
pub mod registers;
mod uniformity;

pub use branches::{classify_branches, mark_loop_bodies};
pub use counts::{count, is_local_access};
pub use flow::Flow;
pub use uniformity::find_uniform_reads;
