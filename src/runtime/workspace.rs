//! The memory that a queue lends to its plans. A block has one user at a time, a queue or a graph.

use std::ptr::null_mut;
use std::sync::Arc;

use cuda_minmax_kernels::common::Workspace;
use cudarc::driver::sys::CUstream;

use super::capture::Capture;
use super::memory_pool::Block;
use super::{Context, Event, HostPage, Plan};
use crate::error::Result;

const MAILBOX_BYTES: u64 = Workspace::MAILBOX_CELLS * size_of::<u64>() as u64;

pub struct QueueMemory {
    context: &'static Context,
    mailbox: Block,
    storage: Option<Block>,
    /// Shared with the graphs whose kernels report errors to this queue.
    host_page: Arc<Block>,
    /// Recorded after each plan that uses the blocks. Unlike the stream, it can be waited for during
    /// a capture.
    last_use: Option<Event>,
    graph: Option<GraphMemory>,
}

/// What the latest capture's graph already owns.
struct GraphMemory {
    capture_id: u64,
    workspace: Workspace,
    storage_bytes: u64,
}

impl QueueMemory {
    /// # Safety
    ///
    /// `context` is current, and outlives this value.
    pub unsafe fn new(context: &'static Context) -> Result<Self> {
        // SAFETY: the context is current. A pool's page is unused, and has room for a `HostPage`.
        unsafe {
            let mailbox = context.mailboxes.take(MAILBOX_BYTES)?;
            let host_page = Arc::new(context.host_pages.take(size_of::<HostPage>() as u64)?);
            host_page.as_pointer::<HostPage>().write_volatile(HostPage::default());
            Ok(Self { context, mailbox, storage: None, host_page, last_use: None, graph: None })
        }
    }

    pub fn get_host_page(&self) -> *mut HostPage {
        self.host_page.as_pointer()
    }

    /// The workspace for the launches of `plan`.
    ///
    /// # Safety
    ///
    /// The context is current, and `capture` is the stream's.
    pub unsafe fn prepare_workspace(
        &mut self,
        plan: &Plan,
        capture: Option<Capture>,
    ) -> Result<Workspace> {
        if let Some(capture) = capture {
            // SAFETY: the requirements are the caller's.
            return unsafe { self.prepare_graph_workspace(plan, capture) };
        }
        if plan.workspace_bytes > self.storage.as_ref().map_or(0, Block::size) {
            self.wait_until_unused()?;
            self.storage = None;
            // SAFETY: the context is current.
            unsafe {
                self.context.storage.free_smaller_than(plan.workspace_bytes)?;
                self.storage = Some(self.context.storage.take(plan.workspace_bytes)?);
            }
        }
        Ok(Workspace {
            mailbox: self.mailbox.as_pointer(),
            storage: self.storage.as_ref().map_or(null_mut(), Block::as_pointer),
            error_record: self.get_host_page().cast(),
        })
    }

    /// A graph may outlive the queue and run on any stream, so it gets blocks of its own.
    ///
    /// # Safety
    ///
    /// As for [`prepare_workspace`](Self::prepare_workspace).
    unsafe fn prepare_graph_workspace(
        &mut self,
        plan: &Plan,
        capture: Capture,
    ) -> Result<Workspace> {
        self.graph.take_if(|graph| graph.capture_id != capture.id);
        let GraphMemory { workspace, storage_bytes, .. } = self.graph.get_or_insert(GraphMemory {
            capture_id: capture.id,
            workspace: Workspace::default(),
            storage_bytes: 0,
        });
        let give_to_graph = |block: Arc<Block>| {
            let pointer = block.as_pointer::<u8>();
            // SAFETY: the capture is active.
            unsafe { capture.retain_in_graph(block) }.map(|()| pointer)
        };
        if plan.uses_mailbox && workspace.mailbox.is_null() {
            // SAFETY: the context is current.
            let block = unsafe { self.context.mailboxes.take(MAILBOX_BYTES) }?;
            workspace.mailbox = give_to_graph(Arc::new(block))?.cast();
        }
        if plan.workspace_bytes > *storage_bytes {
            // The graph keeps its earlier blocks, so their sizes must grow geometrically.
            // SAFETY: the context is current.
            let block =
                unsafe { self.context.storage.take(plan.workspace_bytes.max(2 * *storage_bytes)) }?;
            let size = block.size();
            (workspace.storage, *storage_bytes) = (give_to_graph(Arc::new(block))?, size);
        }
        if plan.reports_errors && workspace.error_record.is_null() {
            workspace.error_record = give_to_graph(self.host_page.clone())?.cast();
        }
        Ok(*workspace)
    }

    /// Call it after the launches of `plan`, outside a capture.
    ///
    /// # Safety
    ///
    /// `stream` is valid in the context, which is current.
    pub unsafe fn record_use(&mut self, plan: &Plan, stream: CUstream) -> Result<()> {
        if plan.uses_mailbox || plan.workspace_bytes != 0 || plan.reports_errors {
            // SAFETY: the requirements are the caller's.
            unsafe {
                let event = self.last_use.take().map_or_else(|| Event::new(), Ok)?;
                self.last_use.insert(event).record(stream)?;
            }
        }
        Ok(())
    }

    /// The owner calls it, or waits for the stream, before it drops this value.
    pub fn wait_until_unused(&self) -> Result<()> {
        self.last_use.as_ref().map_or(Ok(()), Event::synchronize)
    }
}
