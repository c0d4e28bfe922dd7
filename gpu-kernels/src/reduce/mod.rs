//! Min, max and their indices.
//!
//! [`rows`] and [`tiles`] see their input as `outer × len × inner` and reduce the middle axis. Each
//! is generic over a [`source`], which says what is compared, and an [`accumulator`], which says what
//! is kept. [`strided`] reduces any axes of any view, and merges the partial results of those two.

pub mod accumulator;
#[cfg(any(feature = "entries", not(target_arch = "nvptx64")))]
pub mod entries;
mod loader;
mod merge;
pub mod params;
pub mod partial_result;
pub mod rows;
pub mod source;
pub mod strided;
pub mod tiles;
