//! Aligns a read with 16,384 subjects of 128 bases.
//!
//! The kernel is `kernels/src/smith_waterman.rs`; its input and the check are in `src/smith_waterman.rs`.

use real_kernels::smith_waterman;

fn main() -> anyhow::Result<()> {
    smith_waterman::job(16_384, 128).run(None)
}
