//! Images of noise, for the median filter.

use std::cmp::Ordering;

use bytemuck::Pod;
use half::f16;
use real_kernels_device::median::ROWS;

use crate::Job;
use crate::job::{bytes, normal};

const BLOCK: usize = 128;

/// `width` is a multiple of 2,048, and `height` of 8.
pub fn job_u8(width: usize, height: usize) -> Job {
    job("u8", width, height, |rng| rng.u8(..), u8::cmp)
}

/// `width` is a multiple of 1,024, and `height` of 8.
pub fn job_f16(width: usize, height: usize) -> Job {
    // Adding zero removes -0, which `half` does not order against +0.
    job("f16", width, height, |rng| f16::from_f32(normal(rng)) + f16::ZERO, f16::total_cmp)
}

fn job<P: Pod>(
    ty: &'static str,
    width: usize,
    height: usize,
    random: impl Fn(&mut fastrand::Rng) -> P,
    order: impl Fn(&P, &P) -> Ordering + Copy,
) -> Job {
    let strip = 16 / size_of::<P>();
    assert!(width.is_multiple_of(strip * BLOCK) && height.is_multiple_of(ROWS));
    let (pitch, mut rng) = (width + strip, fastrand::Rng::with_seed(1));
    let image: Vec<P> = (0..pitch * (height + 2)).map(|_| random(&mut rng)).collect();
    let median = |pixel: usize| {
        let corner = pixel / width * pitch + pixel % width;
        let mut window: [P; 9] = std::array::from_fn(|n| image[corner + n / 3 * pitch + n % 3]);
        window.sort_unstable_by(order);
        window[4]
    };
    let filtered: Vec<P> = (0..width * height).map(median).collect();
    Job {
        name: "median",
        ty,
        inputs: vec![bytes(&image)],
        expected: vec![bytes(&filtered)],
        size: width as u32,
        grid: [(width / strip / BLOCK) as u32, (height / ROWS) as u32],
        block: BLOCK as u32,
        packing: 1,
    }
}
