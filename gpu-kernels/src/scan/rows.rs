//! Scans along the contiguous axis. A *head* is a step at which the scan of a row starts.
//!
//! ```text
//! each warp copies its chunk of the tile to shared memory, and reduces it from its last head
//! the first warp scans those extremes, and looks back
//! each warp scans its chunk from the extreme that reaches it, 32 vectors at a time, and stores
//! ```

use core::hint::select_unpredictable;

use bytemuck::Zeroable;
use cuda_minmax::warp::{Runs, ballot};
use cuda_minmax::{block, min, select, shared, shuffle, thread};

use super::chunk::Chunk;
use super::look_back::{Leaf, Tree, claim_tile};
use super::params::{RowsParams, TICKET_BYTES};
use crate::common::lanes::{LaneLayout, pack_lane, unpack_lane};
use crate::common::order::Vector;
use crate::common::ranking::Ranking;
use crate::common::score::Score;
use crate::common::side::{Side, Winner};
use crate::common::threads::{get_thread_count, get_thread_index};
use crate::common::{PreviousKernelDone, SharedArray, Workspace};

/// # Safety
///
/// `params` describes valid device memory. The launch has shared memory for `ROWS_HEADER_BYTES` and a
/// tile.
#[inline(always)]
pub unsafe fn scan_rows<R: Ranking>(params: RowsParams, workspace: Workspace) {
    let (side, block_index) = params.sides.select();
    let input = params.input.resolve::<R::Element>(&workspace).cast_const();
    let (length, lane, is_backward) =
        (params.length.value, thread::lane(), params.is_backward != 0);
    PreviousKernelDone::wait().launch_dependents();
    // SAFETY: the caller guarantees the input, the tree and the shared memory.
    let (chunk, mut carry) = unsafe {
        let tile = claim_tile(&side, &workspace, block_index);
        let chunk = Chunk::<R>::load(&params, input, tile);
        let tail_length = params
            .length
            .divide(chunk.first_step + u64::from(params.chunk_length) + params.phase)
            .1;
        let has_head = tail_length <= params.chunk_length.into();
        let tail =
            chunk.reduce_tail(&side, select(has_head, tail_length as u32, params.chunk_length));
        (chunk, scan_warps(&params, &side, &workspace, tile, tail, has_head))
    };

    let steps_since_head =
        params.length.divide(chunk.first_step + u64::from(lane * R::LANES) + params.phase).1;
    let mut steps_to_head = select(steps_since_head == 0, 0, length - steps_since_head);
    let mut step = lane * R::LANES;
    while step < params.chunk_length {
        let heads =
            params.head_pattern << min(steps_to_head, R::LANES.into()) & ((1 << R::LANES) - 1);
        let (next, wraps) = steps_to_head.overflowing_sub(params.vector_stride);
        steps_to_head = next.wrapping_add(select(wraps, length, 0));
        let index = select(is_backward, params.chunk_length - R::LANES - step, step);
        let offset = chunk.get_offset(index);
        // SAFETY: the vector is in the chunk.
        let mut keys = R::encode(&side, unsafe { chunk.load_vector(index) });
        if is_backward {
            keys = reverse_keys::<R>(keys);
        }
        let get_score = |lane: u32| {
            R::score_lane(
                &side,
                keys,
                lane,
                offset | u64::from(lane ^ select(is_backward, R::LANES - 1, 0)),
            )
        };
        let mut scores = match ballot(heads != 0) {
            0 => scan_vectors::<R>(get_score, 0, 0, &mut carry),
            head_lanes => scan_vectors::<R>(get_score, heads, head_lanes, &mut carry),
        };
        if is_backward {
            scores = R::from_fn(|lane| R::get_lane(scores, R::LANES - 1 - lane));
        }

        let count = min(params.element_count.saturating_sub(offset), R::LANES.into()) as u32;
        let layout = LaneLayout { is_vector: chunk.is_whole, step: 1, count };
        let mut next_index =
            if R::HAS_INDEX { params.length.divide(offset & i64::MAX as u64).1 } else { 0 };
        let locate = |lane: u32, position: u64| {
            let row_start = (offset | u64::from(lane)).wrapping_sub(next_index);
            next_index = select(next_index + 1 == length, 0, next_index + 1);
            Winner { exists: true, offset: position, index: position.wrapping_sub(row_start) }
        };
        // SAFETY: the layout has the lanes that exist, and each of their scans has an element.
        unsafe { side.store::<R>(&workspace, input, (offset, layout), (scores, false), locate) };
        step += 32 * R::LANES;
    }
}

#[inline(always)]
fn reverse_keys<R: Ranking>(keys: Vector) -> Vector {
    let mut reversed = Vector::default();
    R::for_each_lane(|lane| {
        pack_lane::<R::Element>(
            &mut reversed,
            lane,
            unpack_lane::<R::Element>(keys, R::LANES - 1 - lane),
        );
    });
    reversed
}

/// What reaches each thread of the warp from `carry` and the threads before it, each of which has an
/// `extreme` from its last head. `carry` becomes what leaves the last thread.
#[inline(always)]
fn scan_threads<S: Score>(extreme: S, head_lanes: u32, carry: &mut S) -> S {
    let lane = thread::lane();
    let inclusive = extreme.scan_in(Runs::from_heads(head_lanes >> lane & 1 != 0));
    let inclusive = inclusive.max(carry.keep_if(head_lanes << (31 - lane) == 0));
    let prefix = select_unpredictable(lane == 0, *carry, shuffle::up(inclusive, 1));
    *carry = shuffle::from_lane(inclusive, 31);
    prefix
}

/// The running extreme at each step of the warp's vectors. `heads` has a bit for each step of this one.
#[inline(always)]
fn scan_vectors<R: Ranking>(
    get_score: impl Fn(u32) -> R::Score,
    heads: u32,
    head_lanes: u32,
    carry: &mut R::Score,
) -> R::Scores {
    let advance = |extreme: &mut R::Score, lane: u32| {
        let score = get_score(lane);
        *extreme = select_unpredictable(heads >> lane & 1 != 0, score, score.max(*extreme));
        *extreme
    };
    let mut extreme = R::Score::zeroed();
    R::for_each_lane(
        #[inline(always)]
        |lane| _ = advance(&mut extreme, lane),
    );
    extreme = scan_threads(extreme, head_lanes, carry);
    R::from_fn(
        #[inline(always)]
        |lane| advance(&mut extreme, lane),
    )
}

/// The extreme that reaches this warp's first step, given each warp's `tail`: what it passes on of its
/// own elements.
///
/// # Safety
///
/// The whole block calls it once, under the kernel's requirements.
#[inline(always)]
unsafe fn scan_warps<S: Score>(
    params: &RowsParams,
    side: &Side,
    workspace: &Workspace,
    tile: u32,
    tail: S,
    has_head: bool,
) -> S {
    let extremes = SharedArray::<S>::new(shared::Address::of(shared::dynamic()).plus(TICKET_BYTES));
    let head_flags = SharedArray::<u32>::new(extremes.get_address(32));
    let (warp, lane) = (get_thread_index() / 32, thread::lane());
    // SAFETY: each array has an element for each warp, and barriers separate the accesses.
    unsafe {
        if lane == 0 {
            extremes.store(warp, tail);
            head_flags.store(warp, has_head.into());
        }
        block::barrier();
        if warp == 0 {
            let is_warp = lane < get_thread_count() / 32;
            let (tail, has_head) = if is_warp {
                (extremes.load(lane), head_flags.load(lane) != 0)
            } else {
                (S::zeroed(), false)
            };
            let (head_lanes, mut extreme) = (ballot(has_head), S::zeroed());
            let mut prefix = scan_threads(tail, head_lanes, &mut extreme);
            if !side.temporary.is_null() {
                let start = u64::from(tile) * params.tile_length.value;
                let row_start = start.saturating_sub(params.length.divide(start + params.phase).1);
                let first_tile = params.tile_length.divide(row_start).0 as u32;
                let leaf = Leaf { tile, first_tile, extreme, has_row_start: head_lanes != 0 };
                let tree = Tree::new(side, workspace, 0, params.tile_count);
                let earlier = tree.exchange(leaf, S::max, S::reduce_in_warp);
                prefix = prefix.max(earlier.keep_if(head_lanes & ((1 << lane) - 1) == 0));
            }
            if is_warp {
                extremes.store(lane, prefix);
            }
        }
        block::barrier();
        extremes.load(warp)
    }
}
