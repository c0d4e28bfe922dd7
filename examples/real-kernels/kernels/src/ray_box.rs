//! The slab test of a ray against axis-aligned boxes.

use cuda_minmax::global;

use crate::{Branchless, Ordinary, column};

/// A ray's origin and the reciprocal of its direction, or a box's least and greatest corner. The
/// fourth number of each is padding.
pub type Vectors = [[f32; 4]; 2];

/// The kernel's min and max logic.
#[allow(missing_docs)]
pub trait Ops {
    fn min(a: f32, b: f32) -> f32;
    fn max(a: f32, b: f32) -> f32;
}

/// Comparisons written out, as C++'s `std::min` has them.
pub struct IfElse;

macro_rules! ops {
    ($($set:ty: $min:expr, $max:expr;)*) => {$(
        impl Ops for $set {
            fn min(a: f32, b: f32) -> f32 {
                $min(a, b)
            }

            fn max(a: f32, b: f32) -> f32 {
                $max(a, b)
            }
        }
    )*};
}

ops! {
    Branchless: cuda_minmax::fmin, cuda_minmax::fmax;
    Ordinary: f32::min, f32::max;
    IfElse: |a, b| if b < a { b } else { a }, |a, b| if a < b { b } else { a };
}

/// Each thread finds how far its ray goes to the nearest of `count` boxes: infinity for a miss.
///
/// # Safety
///
/// Each thread has a ray and a distance, `count` is a multiple of 4, and all is aligned to 16.
#[inline(always)]
pub unsafe fn nearest<O: Ops>(
    rays: *const Vectors,
    boxes: *const Vectors,
    distances: *mut f32,
    count: usize,
) {
    // SAFETY: only the thread's ray and boxes below `count` are loaded.
    let load = |pair: *const Vectors, index| unsafe {
        [0, 1].map(|half| global::load(pair.add(index).cast::<[f32; 4]>().add(half)))
    };
    let [origin, reciprocal] = load(rays, column());
    let mut nearest = f32::INFINITY;
    for group in 0..count / 4 {
        unrolled!(for index in [0 1 2 3] {
            let corners = load(boxes, 4 * group + index);
            let (mut enter, mut leave) = (0.0, nearest);
            for axis in 0..3 {
                let [a, b] = corners.map(|corner| (corner[axis] - origin[axis]) * reciprocal[axis]);
                enter = O::max(enter, O::min(a, b));
                leave = O::min(leave, O::max(a, b));
            }
            if enter <= leave {
                nearest = enter;
            }
        });
    }
    // SAFETY: the thread has a distance.
    unsafe { distances.add(column()).write(nearest) };
}
