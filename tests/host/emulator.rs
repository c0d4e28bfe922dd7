//! Executes plans on the CPU.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::LazyLock;

use cuda_minmax_host::Error;
use cuda_minmax_host::testing::{Executor, HostPage, Launch, Plan};
use cuda_minmax_kernels::common::{Entry, Workspace};

use crate::backend::H100;

/// Uninitialised workspace, and the guard after it.
const JUNK: u128 = 0x7f7f_7f7f_8080_8080_ffff_ffff_7e7e_7e7e;
const GUARD_WORDS: usize = 16;

pub struct Emulator {
    mailbox: Vec<u64>,
    host_page: HostPage,
    launch_count: u32,
}

impl Emulator {
    pub fn new() -> Self {
        let mailbox = vec![0; Workspace::MAILBOX_CELLS as usize];
        Self { mailbox, host_page: HostPage::default(), launch_count: 0 }
    }

    /// # Safety
    ///
    /// The launch is over host memory that outlives this call.
    unsafe fn run(&mut self, launch: &Launch, workspace: Workspace) {
        static ENTRIES: LazyLock<BTreeMap<&str, &Entry>> = LazyLock::new(|| {
            let lists = cuda_minmax_kernels::ENTRIES.iter().copied().flatten().copied().flatten();
            lists.copied().flatten().map(|entry| (entry.kernel.name, entry)).collect()
        });
        let Launch { kernel, grid, block, shared_bytes, .. } = *launch;
        assert!(block.iter().product::<u32>() <= kernel.attributes.max_threads && block[2] <= 64);
        assert!(grid[1].max(grid[2]) <= 65535 && shared_bytes <= H100.shared_bytes);
        self.launch_count += 1;
        let has_redux = !self.launch_count.is_multiple_of(4);
        let emulated = cuda_minmax_emulator::Launch {
            grid,
            block,
            shared_bytes: shared_bytes as usize,
            has_redux,
        };
        let run_thread = ENTRIES[kernel.name].run_thread;
        // SAFETY: the requirements are the caller's.
        emulated.run(&|| unsafe { run_thread(launch.get_params_pointer(), workspace) });
    }
}

impl Executor for Emulator {
    unsafe fn execute(&mut self, plan: &Plan) -> Result<(), Error> {
        let storage_words = (plan.workspace_bytes as usize).div_ceil(16);
        let mut storage = vec![JUNK; storage_words + GUARD_WORDS];
        // What the plan does not ask for is null, as it may be in a graph.
        let workspace = Workspace {
            mailbox: if plan.uses_mailbox { self.mailbox.as_mut_ptr() } else { null_mut() },
            storage: storage.as_mut_ptr().cast(),
            error_record: if plan.reports_errors {
                &raw mut self.host_page.error_record
            } else {
                null_mut()
            },
        };
        // SAFETY: the tests' buffers are host memory, and the workspace lives until this returns.
        plan.launches.iter().for_each(|launch| unsafe { self.run(launch, workspace) });

        assert_eq!(
            storage[storage_words..],
            [JUNK; GUARD_WORDS],
            "a kernel wrote past the workspace"
        );
        if plan.uses_mailbox
            && let Some(index) = self.mailbox.iter().position(|&cell| cell != 0)
        {
            let kernels = Vec::from_iter(plan.launches.iter().map(|launch| launch.kernel.name));
            panic!("{kernels:?} left mailbox[{index}] = {:#x}, expected 0", self.mailbox[index]);
        }
        Ok(())
    }

    fn get_host_page(&mut self) -> *mut HostPage {
        &raw mut self.host_page
    }
}
