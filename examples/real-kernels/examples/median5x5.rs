//! Filters an f16 image with a 5×5 median.
//!
//! The kernel is `kernels/src/median5x5.rs`; its input and the check are in `src/median5x5.rs`.

fn main() -> anyhow::Result<()> {
    real_kernels::median5x5::job(2048, 1024).run(None)
}
