//! An axis that is split among blocks: which mailbox slot has which partial result, and which
//! final-reduction block merges it.

use cuda_minmax::grid::{Mailbox, Posts};
use cuda_minmax::op::Op;
use cuda_minmax::shared::{self, Address};
use cuda_minmax::{Element, Reducible, select, thread};

use crate::common::{PreviousKernelDone, Workspace};
use crate::reduce::merge::merge_in_block;
use crate::reduce::params::{
    FINAL_MERGE_LOADS, MAX_CHUNK, POST_GROUP, ReduceParams, SplitReduceParams, count_post_cells,
    count_post_parts,
};
use crate::reduce::partial_result::{Extreme, IndexedValue, PartialResult};

const GROUP: u32 = POST_GROUP as u32;
const _: () = assert!(GROUP as u64 * MAX_CHUNK <= 1 << 30, "an index would not fit a packed cell");

/// The first position of a chunk. The last starts earlier, to be whole.
#[inline(always)]
pub fn get_chunk_start(params: &ReduceParams, chunk_index: u32) -> u64 {
    (u64::from(chunk_index) * params.chunk).min(params.len - params.chunk)
}

/// The same within its group. Posted indices count from there, which saves posting 64 bits.
#[inline(always)]
pub fn get_start_in_group(params: &ReduceParams, chunk_index: u32) -> u32 {
    let group_start = u64::from(chunk_index / GROUP * GROUP) * params.chunk;
    get_chunk_start(params, chunk_index).saturating_sub(group_start) as u32
}

/// Neighbouring results share sectors, since writing part of one is slow.
#[inline(always)]
fn get_slot(split: &SplitReduceParams, part: u32, output: u32, chunk_index: u32) -> usize {
    let line = (part * split.splits + chunk_index) * split.output_count.div_ceil(16) + output / 16;
    line as usize * 16 + output as usize % 16
}

/// # Safety
///
/// The plan has a mailbox, whose slots hold only keys like those of `R`.
#[inline(always)]
unsafe fn open_mailbox<R: PartialResult>(workspace: &Workspace) -> Mailbox {
    // SAFETY: the plan sizes the mailbox by `count_post_cells`. A packed key has at most two words,
    // of which the second is a small value or an index below 2^31.
    unsafe {
        let mailbox = Mailbox::from_raw(workspace.mailbox);
        if const { count_post_cells(R::VALUE_SIZE, R::IS_INDEXED) == 1 } {
            mailbox.packed()
        } else {
            mailbox
        }
    }
}

/// A partial result that can pass through the mailbox. If it does so in two parts, those go to
/// different final-reduction blocks.
pub trait SplitResult: PartialResult {
    /// Posts the partial result of a chunk.
    ///
    /// # Safety
    ///
    /// `output` and `chunk_index` are in range, and the pair is posted once in a launch.
    #[inline(always)]
    unsafe fn post(
        split: &SplitReduceParams,
        workspace: &Workspace,
        output: u32,
        chunk_index: u32,
        key: Self::Key<u32>,
    ) {
        // SAFETY: the requirements are the caller's.
        unsafe { post_part::<Self>(workspace, get_slot(split, 0, output, chunk_index), key) }
    }

    /// All that a final-reduction block does: it takes the posts of some results, and stores those.
    ///
    /// # Safety
    ///
    /// The whole block calls it, with its index among those blocks.
    #[inline(always)]
    unsafe fn merge_posts(params: &ReduceParams, workspace: &Workspace, block_index: u32) {
        // SAFETY: the requirements are the caller's.
        unsafe { merge_part::<Self>(params, workspace, 0, block_index) }
    }
}

impl<O: Op, T: Element> SplitResult for Extreme<O, T> {}

impl<O: Op, T: Element, const ZEROS_TIE: bool> SplitResult for IndexedValue<O, T, ZEROS_TIE> {}

impl<A: PartialResult, B: PartialResult> SplitResult for (A, B) {
    #[inline(always)]
    unsafe fn post(
        split: &SplitReduceParams,
        workspace: &Workspace,
        output: u32,
        chunk_index: u32,
        key: Self::Key<u32>,
    ) {
        let slot_of = |part| get_slot(split, part, output, chunk_index);
        // SAFETY: the caller's guarantee covers both parts.
        unsafe {
            if const { count_post_parts(B::VALUE_SIZE, B::IS_INDEXED, true) == 1 } {
                return post_part::<Self>(workspace, slot_of(0), key);
            }
            post_part::<A>(workspace, slot_of(0), key.0);
            post_part::<B>(workspace, slot_of(1), key.1);
        }
    }

    #[inline(always)]
    unsafe fn merge_posts(params: &ReduceParams, workspace: &Workspace, block_index: u32) {
        // SAFETY: the requirements are the caller's.
        unsafe {
            if const { count_post_parts(B::VALUE_SIZE, B::IS_INDEXED, true) == 1 } {
                merge_part::<Self>(params, workspace, 0, block_index)
            } else if block_index.is_multiple_of(2) {
                merge_part::<A>(params, workspace, 0, block_index / 2)
            } else {
                merge_part::<B>(params, workspace, 1, block_index / 2)
            }
        }
    }
}

/// # Safety
///
/// The mailbox has `slot`, and it is posted once in a launch.
#[inline(always)]
unsafe fn post_part<R: PartialResult>(workspace: &Workspace, slot: usize, key: R::Key<u32>) {
    // SAFETY: the requirements are the caller's.
    unsafe { open_mailbox::<R>(workspace) }.post(R::Op::default(), slot, key);
}

/// # Safety
///
/// The whole block calls it, with its index among the blocks of `part`.
#[inline(always)]
unsafe fn merge_part<R: PartialResult>(
    params: &ReduceParams,
    workspace: &Workspace,
    part: u32,
    block_index: u32,
) {
    let (op, split) = (R::Op::default(), &params.split);
    let layout = &split.final_layout;
    let first_output = block_index * layout.columns.value;
    let count = layout.columns.value.min(split.output_count - first_output);
    let (thread_in_output, output) = layout.columns.divide(thread::position()[0]);
    let has_work = (output < count) & (thread_in_output < layout.threads_per_output.value);
    let chunks = Posts::<POST_GROUP> {
        first: (thread_in_output * GROUP) as usize,
        step: (layout.threads_per_output.value * GROUP) as usize,
        end: select(has_work, split.splits, 0) as usize,
    };
    PreviousKernelDone::wait().launch_dependents();

    // SAFETY: one thread names each slot, shared memory has no other use, and the results exist.
    unsafe {
        let best = open_mailbox::<R>(workspace).fold(
            op,
            chunks,
            |chunk_index| get_slot(split, part, first_output + output, chunk_index as u32),
            R::identity().to_key::<u64>(),
            #[inline(always)]
            |best, first_chunk, key: R::Key<u32>| {
                let start = get_chunk_start(params, first_chunk as u32);
                best.combine(op, R::rebase_key(key, start))
            },
        );
        let table = Address::of(shared::dynamic());
        let merged = merge_in_block::<R, _, FINAL_MERGE_LOADS>(best, layout, count, |_| 0, table);
        if let Some((output, key)) = merged {
            let outputs = if part == 0 { params.outputs } else { [params.outputs[1]; 2] };
            let position = (first_output + output).into();
            R::from_key(key).store(&outputs, workspace, position, params.transform.flip);
        }
    }
}
