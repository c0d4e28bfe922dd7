//! An image of noise, for the 5×5 median filter.

use half::f16;
use real_kernels_device::median5x5::MARGIN;

use crate::Job;
use crate::job::{bytes, normal};

const BLOCK_SIZE: usize = 128;

/// `width` is a multiple of 256.
pub fn job(width: usize, height: usize) -> Job {
    assert!(width.is_multiple_of(2 * BLOCK_SIZE));
    let (pitch, mut rng) = (width + MARGIN, fastrand::Rng::with_seed(1));
    // Adding zero removes -0, which `f32::min` need not order against +0.
    let image: Vec<_> = (0..pitch * (height + MARGIN))
        .map(|_| f16::from_f32(normal(&mut rng)) + f16::ZERO)
        .collect();
    let find_median = |pixel: usize| {
        let corner = pixel / width * pitch + pixel % width;
        let mut window: [f16; 25] =
            std::array::from_fn(|item| image[corner + item / 5 * pitch + item % 5]);
        *window.select_nth_unstable_by(12, f16::total_cmp).1
    };
    let filtered: Vec<_> = (0..width * height).map(find_median).collect();
    Job {
        name: "median5x5",
        ty: "f16",
        inputs: vec![bytes(&image)],
        expected: vec![bytes(&filtered)],
        size: width as u32,
        grid: [(width / 2 / BLOCK_SIZE) as u32, height as u32],
        block: BLOCK_SIZE as u32,
        packing: 1,
    }
}
