//! Filters an image of bytes and one of halves with a 3×3 median.
//!
//! The kernel is `kernels/src/median.rs`; its input and the check are in `src/median.rs`.

use real_kernels::median;

fn main() -> anyhow::Result<()> {
    median::job_u8(2048, 1024).run(None)?;
    median::job_f16(2048, 1024).run(None)
}
