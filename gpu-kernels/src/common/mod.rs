//! What all operations share.

mod dependent_launch;
mod divide;
mod dtype;
mod entry;
mod index_input;
mod indexer;
pub(crate) mod lanes;
pub(crate) mod merge_rows;
pub mod order;
mod output;
pub mod ranking;
pub(crate) mod score;
mod shared_array;
pub mod side;
pub(crate) mod threads;
pub mod vector;
mod workspace;

pub use dependent_launch::PreviousKernelDone;
pub use divide::{Divisor, SmallDivisor};
pub use dtype::{DType, HasDType, Nan};
pub use entry::{Entry, EntryGroups, Kernel, KernelAttributes, count_entries, list_kernels};
pub use index_input::IndexInput;
pub use indexer::{MAX_RANK, StridedAxis, StridedIndexer};
pub use lanes::Columns;
pub use output::IndexOutput;
pub(crate) use shared_array::SharedArray;
pub use vector::Span;
pub use workspace::{BadData, DeviceAddress, ErrorRecord, Workspace};

/// The largest block that a caller's tuning may ask for, and the default launch bound.
pub const MAX_THREADS: u32 = 512;
