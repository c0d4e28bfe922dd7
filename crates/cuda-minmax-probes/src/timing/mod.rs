//! Kernels that benchmarks time, named `job__form__type`. `benches/peers` has their C++ twins.

mod atomics;
mod chains;
mod clock;
mod intensity;
mod whole;
