//! Quantises 2^22 bf16 activations to FP8, with a scale for each 128.
//!
//! The kernel is `kernels/src/quantise_fp8.rs`; its input and the check are in `src/quantise_fp8.rs`.

fn main() -> anyhow::Result<()> {
    real_kernels::quantise_fp8::job(1 << 22).run(None)
}
