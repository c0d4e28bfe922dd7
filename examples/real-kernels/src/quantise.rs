//! Activations to quantise.

use half::bf16;

use crate::Job;
use crate::job::{bytes, normal};

/// `width` is a multiple of 512, up to 16,384. The first row is all zeros.
pub fn job(rows: usize, width: usize) -> Job {
    assert!(width.is_multiple_of(512) && width <= 16384);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut input: Vec<_> = (0..rows * width).map(|_| bf16::from_f32(normal(&mut rng))).collect();
    input[..width].fill(bf16::ZERO);
    let (mut quantised, mut scales) = (Vec::new(), Vec::new());
    for row in input.chunks(width) {
        let scale = row.iter().map(|x| x.to_f32().abs()).fold(0.0, f32::max) * (1.0 / 127.0);
        quantised.extend(row.iter().map(|x| (x.to_f32() * scale.recip()).round_ties_even() as i8));
        scales.push(scale);
    }
    Job {
        name: "quantise",
        ty: "bf16",
        inputs: vec![bytes(&input)],
        expected: vec![bytes(&quantised), bytes(&scales)],
        size: width as u32,
        grid: [rows as u32, 1],
        block: width as u32 / 16,
        packing: 1,
    }
}
