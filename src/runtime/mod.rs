//! Runs plans on streams. It knows no operation.

mod call;
mod capture;
mod context;
mod event;
mod executor;
mod gpu_executor;
mod memory_pool;
pub mod modules;
mod plan;
mod queue;
mod traits;
mod workspace;

pub use call::Call;
pub use context::{Context, ContextGuard, lock, query};
pub use event::{Event, LEGACY_STREAM, is_per_thread_stream};
pub use executor::{CallState, Executor, HostPage};
pub use gpu_executor::GpuExecutor;
pub use plan::{Launch, Plan, Target, Tuning, make_grid};
pub use queue::Queue;
pub use traits::{AccessRequest, Buffer, BufferAccess, BufferMut, Stream};
