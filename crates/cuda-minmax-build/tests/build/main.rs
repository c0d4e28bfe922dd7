//! The builder on real crates. Assembling needs ptxas, cuobjdump and nvdisasm on PATH.

mod architectures;
mod errors;
mod modules;
mod project;
mod rebuilds;
