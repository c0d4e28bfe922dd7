//! Min and max reductions, scans, windows, top-k and clamp over device buffers, on kernels written in
//! Rust.
//!
//! The functions at the root block until they have the answer:
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let stream = cuda_minmax_host::open(0)?.default_stream();
//! let logits = stream.clone_htod(&[0.5f32, 2.0, -1.0])?;
//! assert_eq!(cuda_minmax_host::argmax(&logits)?, 1);
//! # Ok(()) }
//! ```
//!
//! A [`Queue`] enqueues on your stream and into your buffers, and works under graph capture:
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use cuda_minmax_host::{Outputs, Queue, Reduction};
//!
//! let stream = cuda_minmax_host::open(0)?.default_stream();
//! let logits = stream.alloc_zeros::<f32>(32 * 50_000)?;
//! let mut tokens = stream.alloc_zeros::<u64>(32)?;
//!
//! let mut queue = Queue::new(stream)?;
//! queue.reduce(&logits, Reduction::rows(32, 50_000), Outputs::new().argmax(&mut tokens))?;
//! # Ok(()) }
//! ```
//!
//! The manual's `contract.md` defines every result, and its `host.md` the rules for streams, graphs
//! and memory.

mod error;
mod interop;
mod ops;
mod runtime;
mod tensor;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;

pub use cuda_minmax::{bf16, f16, op};
pub use cuda_minmax_kernels::common::{BadData, DType, HasDType, Nan};
pub use cuda_minmax_kernels::shard_keys::params::NO_INDEX;
pub use cudarc;
pub use error::Error;
pub use interop::cudarc::open;
#[cfg(feature = "cust")]
pub use interop::cust;
pub use interop::raw::{Raw, RawStream};
pub use ops::clamp::{Bound, View, clamp};
pub use ops::outputs::{IndexType, Outputs};
pub use ops::reduce::blas::Vector;
pub use ops::reduce::blocking::{Extremes, argmax, argmin, extremes, max, min, minmax};
pub use ops::reduction::Reduction;
pub use ops::scan::Scan;
pub use ops::scatter::OldValues;
pub use ops::shard_keys::KeyScalar;
pub use ops::top_k::blocking::top_k;
pub use ops::window::Window;
pub use runtime::{AccessRequest, Buffer, BufferAccess, BufferMut, Queue, Stream, Tuning};
pub use tensor::{AnyScalar, DeviceSpan, ElementType, HasMagnitude, Scalar};

/// Compiles the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../docs/contract.md")]
#[doc = include_str!("../docs/device.md")]
#[doc = include_str!("../docs/host.md")]
struct Manual;
