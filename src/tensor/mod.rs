//! Element types, layouts and spans of device memory. Nothing here calls the driver.

mod dtype;
mod layout;
mod span;

pub use dtype::{AnyScalar, ElementType, HasMagnitude, Scalar};
pub use layout::{Layout, coalesce_axes};
pub use span::DeviceSpan;
