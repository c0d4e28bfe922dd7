//! Logits to decode.

use half::bf16;

use crate::Job;
use crate::job::{bytes, normal};

/// The vocabulary of a large language model.
pub const VOCABULARY: usize = 128_256;

/// `vocabulary` is a positive multiple of 8. With so few digits, the best logits often tie.
pub fn job(sequences: usize, vocabulary: usize) -> Job {
    assert!(vocabulary > 0 && vocabulary.is_multiple_of(8));
    let mut rng = fastrand::Rng::with_seed(1);
    let logits: Vec<_> =
        (0..sequences * vocabulary).map(|_| bf16::from_f32(4.0 * normal(&mut rng))).collect();
    let first_best = |row: &[bf16]| {
        (0..row.len()).fold(0, |best, token| if row[token] > row[best] { token } else { best })
            as u32
    };
    let tokens: Vec<u32> = logits.chunks(vocabulary).map(first_best).collect();
    Job {
        name: "greedy",
        ty: "bf16",
        inputs: vec![bytes(&logits)],
        expected: vec![bytes(&tokens)],
        size: vocabulary as u32,
        grid: [sequences as u32, 1],
        block: 1024,
        packing: 1,
    }
}
