//! Scores for the expert router.

use half::bf16;
use real_kernels_device::router::{EXPERT_COUNT, SELECTED_COUNT};

use crate::Job;
use crate::job::{bytes, normal};

const TOKENS_PER_BLOCK: usize = 8;

/// With so few digits, the best scores often tie.
pub fn job(token_count: usize) -> Job {
    let mut rng = fastrand::Rng::with_seed(1);
    let scores: Vec<_> =
        (0..token_count * EXPERT_COUNT).map(|_| bf16::from_f32(normal(&mut rng))).collect();
    let select_experts = |scores: &[bf16]| {
        let mut experts: Vec<_> = (0..EXPERT_COUNT as u32).collect();
        experts.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        experts.into_iter().take(SELECTED_COUNT)
    };
    let selected: Vec<u32> = scores.chunks(EXPERT_COUNT).flat_map(select_experts).collect();
    Job {
        name: "router",
        ty: "bf16",
        inputs: vec![bytes(&scores)],
        expected: vec![bytes(&selected)],
        size: token_count as u32,
        grid: [token_count.div_ceil(TOKENS_PER_BLOCK) as u32, 1],
        block: 32 * TOKENS_PER_BLOCK as u32,
        packing: 1,
    }
}
