//! The buffers that receive extremes and their indices.

use std::sync::Arc;

use cuda_minmax_kernels::common::{DeviceAddress, IndexOutput};
use cudarc::driver::CudaStream;

use crate::error::{Error, Result};
use crate::runtime::Call;
use crate::{AnyScalar, BufferMut, DType, DeviceSpan, Stream};

/// The results to compute, and where each goes.
///
/// Each buffer needs an element for each of the call's results, which for `reduce` is
/// [`Reduction::results`](crate::Reduction::results). Any further ones are left alone.
#[must_use]
pub struct Outputs<'a, T, S = Arc<CudaStream>> {
    values: [Option<&'a mut dyn BufferMut<T, S>>; 2],
    indices: [Option<IndexBuffer<'a, S>>; 2],
}

/// The two sides, as indices into arrays that have one item for each.
pub const LEAST: usize = 0;
pub const GREATEST: usize = 1;

pub const VALUE_NAMES: [&str; 2] = ["the min output", "the max output"];
pub const INDEX_NAMES: [&str; 2] = ["the argmin output", "the argmax output"];

impl<T, S> Default for Outputs<'_, T, S> {
    fn default() -> Self {
        Self { values: [None, None], indices: [None, None] }
    }
}

impl<'a, T, S> Outputs<'a, T, S> {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The least values.
    pub fn min(mut self, values: &'a mut impl BufferMut<T, S>) -> Self {
        self.values[LEAST] = Some(values);
        self
    }

    /// The greatest values.
    pub fn max(mut self, values: &'a mut impl BufferMut<T, S>) -> Self {
        self.values[GREATEST] = Some(values);
        self
    }

    /// The first index of each least value.
    pub fn argmin<I: IndexType>(mut self, indices: &'a mut impl BufferMut<I, S>) -> Self {
        self.indices[LEAST] = Some(I::erase(indices));
        self
    }

    /// The first index of each greatest value.
    pub fn argmax<I: IndexType>(mut self, indices: &'a mut impl BufferMut<I, S>) -> Self {
        self.indices[GREATEST] = Some(I::erase(indices));
        self
    }
}

impl<'a, T, S: Stream> Outputs<'a, T, S> {
    /// Adds the buffers to `call`.
    pub(crate) fn write<'c>(self, call: &mut Call<'c, S>) -> Result<OutputSpans>
    where
        'a: 'c,
    {
        let mut spans = OutputSpans::default();
        for (side, buffer) in self.values.into_iter().enumerate() {
            spans.values[side] =
                buffer.map(|buffer| call.write(buffer, VALUE_NAMES[side])).transpose()?;
        }
        for (side, buffer) in self.indices.into_iter().enumerate() {
            spans.indices[side] =
                buffer.map(|buffer| buffer.write(call, INDEX_NAMES[side])).transpose()?;
        }
        Ok(spans)
    }
}

/// The element type of a buffer of indices: `u32`, `i32`, `u64`, `i64`, or an [`AnyScalar`] that is one
/// of those.
pub trait IndexType: Sized + 'static {
    #[doc(hidden)]
    fn erase<'a, S>(buffer: &'a mut dyn BufferMut<Self, S>) -> IndexBuffer<'a, S>;
}

macro_rules! index_types {
    ($($variant:ident: $type:ty),*) => {
        pub enum IndexBuffer<'a, S> {
            $($variant(&'a mut dyn BufferMut<$type, S>),)*
        }

        impl<'a, S: Stream> IndexBuffer<'a, S> {
            pub(crate) fn write<'c>(self, call: &mut Call<'c, S>, what: &'static str) -> Result<DeviceSpan>
            where
                'a: 'c,
            {
                match self {
                    $(Self::$variant(buffer) => call.write(buffer, what),)*
                }
            }
        }

        $(impl IndexType for $type {
            fn erase<'a, S>(buffer: &'a mut dyn BufferMut<Self, S>) -> IndexBuffer<'a, S> {
                IndexBuffer::$variant(buffer)
            }
        })*
    };
}

index_types!(U32: u32, I32: i32, U64: u64, I64: i64, Any: AnyScalar);

/// [`Outputs`] as plain values.
#[derive(Clone, Copy, Default)]
pub struct OutputSpans {
    pub values: [Option<DeviceSpan>; 2],
    pub indices: [Option<DeviceSpan>; 2],
}

impl OutputSpans {
    /// Checks that one side's arrays have `count` elements: values of `dtype`, and indices that can
    /// count `position_count` positions. An array that is not there is null.
    pub fn validate_side(
        &self,
        side: usize,
        dtype: DType,
        count: u64,
        position_count: u64,
    ) -> Result<(DeviceAddress, IndexOutput)> {
        let mut addresses = <(DeviceAddress, IndexOutput)>::default();
        if let Some(span) = self.values[side] {
            let what = VALUE_NAMES[side];
            let span =
                span.check_dtype(what, dtype)?.check_length_and_alignment(what, count as usize)?;
            addresses.0 = DeviceAddress::global(span.address);
        }
        if let Some(span) = self.indices[side] {
            let (what, dtype) = (INDEX_NAMES[side], span.dtype);
            // All ones means "no index".
            let max_positions = match dtype {
                DType::I32 => 1 << 31,
                DType::U32 => u32::MAX.into(),
                DType::I64 | DType::U64 => u64::MAX,
                found => return Err(Error::UnsupportedDType { what, found }),
            };
            if position_count > max_positions {
                return Err(Error::IndexOverflow { what, dtype, len: position_count });
            }
            let address = DeviceAddress::global(
                span.check_length_and_alignment(what, count as usize)?.address,
            );
            addresses.1 = IndexOutput { address, is_wide: (dtype.size() == 8).into() };
        }
        Ok(addresses)
    }

    pub fn check_not_empty(&self) -> Result<()> {
        self.iter_sides().next().map(drop).ok_or(Error::NoOutput)
    }

    /// The sides that have an output.
    pub fn iter_sides(&self) -> impl Iterator<Item = usize> {
        [LEAST, GREATEST]
            .into_iter()
            .filter(|&side| self.values[side].is_some() || self.indices[side].is_some())
    }
}
