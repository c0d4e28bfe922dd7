//! The bounds of a clamp.

use candle_core::Tensor;
use cuda_minmax_host::{AnyScalar, bf16, f16};

/// A bound of [`cuda_clamp`](crate::MinMaxExt::cuda_clamp). A number or a `&Tensor` converts into it,
/// and must have the input's dtype.
#[derive(Clone, Copy, Debug)]
pub enum Limit<'a> {
    /// No bound on this side.
    None,
    /// One value for all elements.
    Value(AnyScalar),
    /// A tensor on the input's device that broadcasts to the input's shape.
    Tensor(&'a Tensor),
}

impl<'a> From<&'a Tensor> for Limit<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Limit<'_> {
            fn from(value: $type) -> Self {
                Self::Value(value.into())
            }
        }
    )*};
}

numbers!(u8, u32, i16, i32, i64, bf16, f16, f32, f64);
