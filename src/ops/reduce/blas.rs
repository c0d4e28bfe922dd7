//! The index routines of BLAS level 1, and their one-pass pairs.

use super::plan::plan_reduction;
use crate::error::{Error, Result};
use crate::ops::outputs::{GREATEST, INDEX_NAMES, LEAST, OutputSpans};
use crate::{Buffer, BufferMut, DeviceSpan, HasMagnitude, Queue, Reduction, Scalar, Stream};

/// `n` elements of a buffer: the first at `offset`, and each next one `stride` further.
///
/// The routines that take it write the position among those `n`, counted from **0**, to one element
/// of their output. A NaN wins, and so does the first among equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Vector {
    pub n: usize,
    pub offset: usize,
    pub stride: usize,
}

impl Vector {
    /// The first `n` elements.
    pub fn dense(n: usize) -> Self {
        Self { n, offset: 0, stride: 1 }
    }
}

impl From<Vector> for Reduction {
    fn from(Vector { n, offset, stride }: Vector) -> Self {
        Self::strided(n, stride).offset(offset)
    }
}

/// `output` from element `offset` on, which it must have.
fn skip_to(output: DeviceSpan, offset: usize, what: &'static str) -> Result<DeviceSpan> {
    if offset >= output.len {
        return Err(Error::ShortBuffer {
            what,
            needed: offset.saturating_add(1),
            found: output.len,
        });
    }
    Ok(output.skip(offset))
}

macro_rules! routines {
    ($($(#[$doc:meta])* $name:ident<$element:ident>, $by_magnitude:literal: $($side:ident $out:ident[$at:ident]),+;)*) => {
        impl<S: Stream> Queue<S> {$(
            $(#[$doc])*
            pub fn $name<T: $element>(
                &mut self,
                x: &impl Buffer<T, S>,
                vector: Vector,
                $($out: &mut impl BufferMut<u64, S>, $at: usize,)+
            ) -> Result<()> {
                let mut call = self.begin_call()?;
                let (input, mut outputs) = (call.read(x, "the input")?.check_dtype("the input", T::DTYPE)?, OutputSpans::default());
                $(outputs.indices[$side] = Some(skip_to(call.write($out, INDEX_NAMES[$side])?, $at, INDEX_NAMES[$side])?);)+
                let plan = plan_reduction(call.target, input, &vector.into(), $by_magnitude, outputs)?;
                // SAFETY: the plan is over the call's buffers.
                unsafe { call.launch(plan) }
            }
        )*}
    };
}

routines! {
    /// Writes the position of the greatest magnitude to `out[at]`.
    iamax<HasMagnitude>, true: GREATEST out[at];
    /// Writes the position of the least magnitude to `out[at]`.
    iamin<HasMagnitude>, true: LEAST out[at];
    /// [`iamin`](Self::iamin) and [`iamax`](Self::iamax) in one pass.
    iaminmax<HasMagnitude>, true: LEAST min_out[min_at], GREATEST max_out[max_at];
    /// Writes the position of the greatest value to `out[at]`.
    imax<Scalar>, false: GREATEST out[at];
    /// Writes the position of the least value to `out[at]`.
    imin<Scalar>, false: LEAST out[at];
    /// [`imin`](Self::imin) and [`imax`](Self::imax) in one pass.
    iminmax<Scalar>, false: LEAST min_out[min_at], GREATEST max_out[max_at];
}
