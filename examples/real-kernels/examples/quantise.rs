//! Quantises 1,024 rows of 4,096 bf16 activations to int8.
//!
//! The kernel is `kernels/src/quantise.rs`; its input and the check are in `src/quantise.rs`.

use real_kernels::quantise;

fn main() -> anyhow::Result<()> {
    quantise::job(1024, 4096).run(None)
}
