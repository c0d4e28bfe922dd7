//! Rays through a field of boxes.

use real_kernels_device::ray_box::Vectors;

use crate::Job;
use crate::job::{bytes, normal};

const BLOCK: u32 = 256;

/// `rays` is a multiple of 256, and `boxes` a positive multiple of 4.
pub fn job(rays: u32, boxes: u32) -> Job {
    assert!(rays.is_multiple_of(BLOCK) && boxes.is_multiple_of(4));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut point = || [(); 4].map(|()| normal(&mut rng));
    // No direction is parallel to an axis: there `if` and `min` treat the NaN differently.
    let reciprocal = |x: f32| 1.0 / (x + 0.01f32.copysign(x));
    let all_rays: Vec<Vectors> = (0..rays).map(|_| [point(), point().map(reciprocal)]).collect();
    let corners = |low: [f32; 4]| [low, low.map(|x| x + 0.25)];
    let all_boxes: Vec<Vectors> = (0..boxes).map(|_| corners(point())).collect();
    let nearest = |ray| {
        all_boxes.iter().filter_map(|corners| hit(ray, corners)).fold(f32::INFINITY, f32::min)
    };
    let distances: Vec<f32> = all_rays.iter().map(nearest).collect();
    Job {
        name: "ray_box",
        ty: "f32",
        inputs: vec![bytes(&all_rays), bytes(&all_boxes)],
        expected: vec![bytes(&distances)],
        size: boxes,
        grid: [rays / BLOCK, 1],
        block: BLOCK,
        packing: 1,
    }
}

/// The direction's sign says which face of each slab the ray meets first.
fn hit([origin, reciprocal]: &Vectors, corners: &Vectors) -> Option<f32> {
    let to_faces = |far: bool| {
        [0, 1, 2].map(|axis| {
            let corner = corners[usize::from(far != (reciprocal[axis] < 0.0))];
            (corner[axis] - origin[axis]) * reciprocal[axis]
        })
    };
    let enter = to_faces(false).into_iter().fold(0.0, |most, t| if t > most { t } else { most });
    to_faces(true).iter().all(|&leave| enter <= leave).then_some(enter)
}
