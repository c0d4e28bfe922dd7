//! Picks the next token of 64 sequences from their logits.
//!
//! The kernel is `kernels/src/greedy.rs`; its input and the check are in `src/greedy.rs`.

use real_kernels::greedy;

fn main() -> anyhow::Result<()> {
    greedy::job(64, greedy::VOCABULARY).run(None)
}
