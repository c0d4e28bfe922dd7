//! Activations to quantise to FP8.

use half::bf16;
use real_kernels_device::quantise_fp8::{BLOCK_LEN, E4M3_MAX, MIN_MAGNITUDE, VALUES_PER_THREAD};

use crate::Job;
use crate::job::{bytes, normal};

const THREADS_PER_BLOCK: usize = 256;

/// The bits of the e4m3 value nearest to `x`, by counting steps of that value's precision.
fn encode_e4m3(x: f32) -> u8 {
    let magnitude = x.abs().min(E4M3_MAX);
    let exponent = (-6..=8).rfind(|&power| 2f32.powi(power) <= magnitude).unwrap_or(-6);
    let steps = (magnitude / 2f32.powi(exponent - 3)).round_ties_even() as i32;
    (8 * (exponent + 6) + steps) as u8 + if x.is_sign_negative() { 128 } else { 0 }
}

/// `len` is a multiple of 256. The first block is all zeros, and the second has one outlier, which
/// leaves its other values subnormal.
pub fn job(len: usize) -> Job {
    assert!(len != 0 && len.is_multiple_of(256), "len {len} is not a positive multiple of 256");
    let mut rng = fastrand::Rng::with_seed(1);
    let mut input: Vec<_> = (0..len).map(|_| bf16::from_f32(normal(&mut rng))).collect();
    input[..BLOCK_LEN].fill(bf16::ZERO);
    input[2 * BLOCK_LEN - 1] = bf16::from_f32(-3e4);
    let (mut quantised, mut scales) = (Vec::new(), Vec::new());
    for block in input.chunks(BLOCK_LEN) {
        let largest = block.iter().map(|x| x.to_f32().abs()).fold(MIN_MAGNITUDE, f32::max);
        let scale = largest * (1.0 / E4M3_MAX);
        quantised.extend(block.iter().map(|x| encode_e4m3(x.to_f32() * scale.recip())));
        scales.push(scale);
    }
    Job {
        name: "quantise_fp8",
        ty: "bf16",
        inputs: vec![bytes(&input)],
        expected: vec![quantised, bytes(&scales)],
        size: len as u32,
        grid: [len.div_ceil(VALUES_PER_THREAD * THREADS_PER_BLOCK) as u32, 1],
        block: THREADS_PER_BLOCK as u32,
        packing: 1,
    }
}
