//! The element types of calls.

use cuda_minmax::{Element, bf16, f16};
use cuda_minmax_kernels::common::{DType, HasDType};

/// An element that can be ranked by magnitude: any [`Scalar`], or a complex number as `[f32; 2]` or
/// `[f64; 2]`, whose magnitude is `|re| + |im|`.
pub trait HasMagnitude: HasDType {}

impl<T: HasDType> HasMagnitude for T {}

/// An 8- to 64-bit integer, `f16`, `bf16`, `f32` or `f64`.
pub trait Scalar: Element<Absolute: HasDType> + HasMagnitude {}

macro_rules! scalars {
    ($($type:ty),*) => {$(impl Scalar for $type {})*};
}

scalars!(i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64);

/// A [`Scalar`] whose type is known at run time.
///
/// A call on buffers of `AnyScalar`, such as those of [`Raw::with_dtype`](crate::Raw::with_dtype),
/// takes its type from the input and checks the other arguments against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnyScalar {
    /// Its type.
    pub dtype: DType,
    /// Its bits, at the low end.
    pub bits: u64,
}

impl<T: Scalar> From<T> for AnyScalar {
    fn from(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self { dtype: T::DTYPE, bits: u64::from_le_bytes(bytes) }
    }
}

/// The element type of a call: a [`Scalar`], or [`AnyScalar`].
pub trait ElementType: Copy + Into<AnyScalar> + 'static {
    /// The type of its absolute values.
    type MagnitudeType;
}

impl<T: Scalar> ElementType for T {
    type MagnitudeType = T::Magnitude;
}

impl ElementType for AnyScalar {
    type MagnitudeType = Self;
}
