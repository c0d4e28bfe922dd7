//! What this project's tests and benchmarks need beyond the public API. It is not stable.

use std::any::Any;
use std::cell::Cell;
use std::ptr::null_mut;

use crate::error::Result;
pub use crate::ops::top_k::plan::Strategy as TopKStrategy;
use crate::runtime::GpuExecutor;
pub use crate::runtime::{Executor, HostPage, Launch, Plan, Target, modules};
use crate::{Queue, RawStream, Stream};

thread_local! {
    pub(crate) static LAST_PLAN: Cell<Plan> = Cell::default();
}

/// The latest plan that this thread launched, or an empty one if that has been taken.
pub fn take_last_plan() -> Plan {
    LAST_PLAN.take()
}

/// A queue whose plans go to `executor`, and that never calls the driver.
pub fn create_queue(executor: impl Executor, target: Target) -> Queue<RawStream> {
    // SAFETY: only a GPU executor uses the handles.
    let stream = unsafe { RawStream::new(null_mut(), null_mut()) };
    Queue { executor: Box::new(executor), target, stream }
}

/// An executor that launches nothing.
#[derive(Default)]
pub struct PlanOnly(HostPage);

impl Executor for PlanOnly {
    unsafe fn execute(&mut self, _: &Plan) -> Result<()> {
        Ok(())
    }

    fn get_host_page(&mut self) -> *mut HostPage {
        &raw mut self.0
    }
}

pub fn get_target<S: Stream>(queue: &mut Queue<S>) -> &mut Target {
    &mut queue.target
}

/// Makes a GPU queue launch the newest build up to `compute_capability`, and returns its number.
pub fn select_build<S: Stream>(queue: &mut Queue<S>, compute_capability: u32) -> Result<u32> {
    let executor: &mut dyn Any = &mut *queue.executor;
    let executor = executor.downcast_mut::<GpuExecutor>().expect("a queue on a GPU");
    let build = executor.select_build(compute_capability)?;
    queue.target.has_dependent_launch = executor.get_target().has_dependent_launch;
    Ok(build)
}
