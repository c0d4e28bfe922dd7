//! Sends each of 4,096 tokens to the best 8 of 256 experts.
//!
//! The kernel is `kernels/src/router.rs`; its input and the check are in `src/router.rs`.

fn main() -> anyhow::Result<()> {
    real_kernels::router::job(4096).run(None)
}
