//! Finds the nearest of 256 boxes along each of 65,536 rays.
//!
//! The kernel is `kernels/src/ray_box.rs`; its input and the check are in `src/ray_box.rs`.

use real_kernels::ray_box;

fn main() -> anyhow::Result<()> {
    ray_box::job(65_536, 256).run(None)
}
