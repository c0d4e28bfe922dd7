//! An expert router: the best 8 of each token's 256 scores, best first. Scores are not NaN.

use cuda_minmax::{bf16, global, op, shuffle, thread, unroll, warp};

use crate::quantise::widen;
use crate::{Branchless, Widened, column};

/// The scores of one token.
pub const EXPERT_COUNT: usize = 256;
/// The experts that a token is sent to.
pub const SELECTED_COUNT: usize = 8;

/// The kernel's selection logic.
pub trait Ops {
    /// The expert whose rank is this lane's index, in the first [`SELECTED_COUNT`] lanes.
    fn select_expert(scores: [bf16; 8], experts: [u16; 8]) -> u16;
}

impl Ops for Branchless {
    #[inline(always)]
    fn select_expert(scores: [bf16; 8], experts: [u16; 8]) -> u16 {
        warp::top_k(op::Maximum, scores, experts, SELECTED_COUNT as u32).1
    }
}

impl Ops for Widened {
    /// One argmax for each rank, whose winner is then replaced with NaN, which never wins.
    #[inline(always)]
    fn select_expert(scores: [bf16; 8], experts: [u16; 8]) -> u16 {
        let (mut scores, mut result) = (unroll::map(scores, widen), 0);
        for rank in 0..SELECTED_COUNT as u32 {
            let mut best = (f32::NEG_INFINITY, u32::MAX);
            let pick = |a: (f32, u32), b: (f32, u32)| {
                if b.0 > a.0 || (b.0 == a.0 && b.1 < a.1) { b } else { a }
            };
            unroll::for_each::<8>(|item| best = pick(best, (scores[item], experts[item].into())));
            for distance in [1, 2, 4, 8, 16] {
                let score = f32::from_bits(shuffle::xor(best.0.to_bits(), distance));
                best = pick(best, (score, shuffle::xor(best.1, distance)));
            }
            scores = unroll::from_fn(|item| {
                if u32::from(experts[item]) == best.1 { f32::NAN } else { scores[item] }
            });
            result = if rank == thread::lane() { best.1 } else { result };
        }
        result as u16
    }
}

/// A warp routes one token.
///
/// # Safety
///
/// Blocks are 1-D, of whole warps. For each of `token_count` tokens, `scores` has [`EXPERT_COUNT`]
/// elements and `selected` has [`SELECTED_COUNT`]. `scores` is aligned to 16.
#[inline(always)]
pub unsafe fn route<O: Ops>(scores: *const bf16, selected: *mut u32, token_count: usize) {
    let (token, lane) = (column() / 32, thread::lane() as usize);
    if token >= token_count {
        return;
    }
    // SAFETY: each lane reads eight of its token's scores.
    let own_scores = unsafe { global::load(scores.add(8 * column()).cast()) };
    let expert = O::select_expert(own_scores, unroll::from_fn(|item| (8 * lane + item) as u16));
    if lane < SELECTED_COUNT {
        // SAFETY: the token has an output for this rank.
        unsafe { selected.add(token * SELECTED_COUNT + lane).write(expert.into()) };
    }
}
