//! Clamp, min and max of each element.

mod plan;
mod view;

use std::sync::Arc;

use cudarc::driver::{CudaStream, DeviceSlice};
use plan::{NAMES, Operand, plan_clamp};
pub use view::View;

use crate::error::Result;
use crate::runtime::Call;
use crate::{Buffer, BufferMut, ElementType, Nan, Queue, Scalar, Stream};

/// The other operand of an elementwise call. A plain `T` converts into it.
#[derive(Clone, Copy)]
pub enum Bound<'a, T, S = Arc<CudaStream>> {
    /// No bound on this side.
    None,
    /// One value for all elements.
    Value(T),
    /// One value for all elements, from a buffer of one. It is read when the kernel runs, so a
    /// reduction can feed it with no trip to the host.
    OnDevice(&'a dyn Buffer<T, S>),
    /// A value for each element, or a [`View`] that broadcasts to their shape.
    Each(&'a dyn Buffer<T, S>),
}

impl<T: ElementType, S> From<T> for Bound<'_, T, S> {
    fn from(value: T) -> Self {
        Self::Value(value)
    }
}

impl<'a, T: ElementType, S: Stream> Bound<'a, T, S> {
    fn read<'c>(self, call: &mut Call<'c, S>, what: &'static str) -> Result<Operand<'c>>
    where
        'a: 'c,
    {
        Ok(match self {
            Self::None => Operand::Unbounded,
            Self::Value(value) => Operand::Value(value.into()),
            Self::OnDevice(buffer) => Operand::OneOnDevice(call.read(buffer, what)?),
            Self::Each(buffer) => Operand::Array(call.read_view(buffer, what)?),
        })
    }
}

/// With no `input`, the output is clamped in place.
fn enqueue_clamp<T: ElementType, S: Stream>(
    queue: &mut Queue<S>,
    nan: Nan,
    input: Option<&dyn Buffer<T, S>>,
    [lo, hi]: [Bound<T, S>; 2],
    output: &mut dyn BufferMut<T, S>,
) -> Result<()> {
    let mut call = queue.begin_call()?;
    let input = input.map(|input| call.read_view(input, NAMES[0])).transpose()?;
    let bounds = [lo.read(&mut call, NAMES[1])?, hi.read(&mut call, NAMES[2])?];
    let output = call.write_view(output, NAMES[3])?;
    let plan = plan_clamp(call.target, nan, input, bounds, output)?;
    // SAFETY: the plan is over the call's buffers.
    unsafe { call.launch(plan) }
}

/// Clamps each element in place, and waits.
pub fn clamp<T: Scalar>(
    data: &mut (impl BufferMut<T> + DeviceSlice<T>),
    lo: T,
    hi: T,
) -> Result<()> {
    let mut queue = Queue::new(data.stream().clone())?;
    queue.begin_call()?.refuse_capture()?;
    queue.clamp_in_place(data, lo, hi)?;
    queue.synchronize()
}

/// Each row is a method that writes to `output`, and its twin that works in place.
macro_rules! methods {
    ($($name:ident, $in_place:ident($($bound:ident),+): $nan:ident $bounds:expr, $doc:literal;)*) => {
        impl<S: Stream> Queue<S> {$(
            #[doc = concat!("[`cuda_minmax::", stringify!($name), "`] of each element. ", $doc)]
            ///
            /// The input, the output and any [`Bound::Each`] have one length, or are [`View`]s.
            pub fn $name<'a, T: ElementType>(
                &mut self,
                input: &impl Buffer<T, S>,
                $($bound: impl Into<Bound<'a, T, S>>,)+
                output: &mut impl BufferMut<T, S>,
            ) -> Result<()>
            where
                S: 'a,
            {
                $(let $bound = $bound.into();)+
                enqueue_clamp(self, Nan::$nan, Some(input), $bounds, output)
            }

            #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), in place.")]
            pub fn $in_place<'a, T: ElementType>(
                &mut self,
                data: &mut impl BufferMut<T, S>,
                $($bound: impl Into<Bound<'a, T, S>>,)+
            ) -> Result<()>
            where
                S: 'a,
            {
                $(let $bound = $bound.into();)+
                enqueue_clamp(self, Nan::$nan, None, $bounds, data)
            }
        )*}
    };
}

methods! {
    clamp, clamp_in_place(lo, hi): Propagate [lo, hi], "Any NaN gives NaN, and `lo > hi` gives `hi`.";
    clamp_number, clamp_number_in_place(lo, hi): Ignore [lo, hi], "A NaN element gives `lo`.";
    minimum, minimum_in_place(other): Propagate [Bound::None, other], "Any NaN gives NaN.";
    maximum, maximum_in_place(other): Propagate [other, Bound::None], "Any NaN gives NaN.";
    min, min_in_place(other): Ignore [Bound::None, other], "A number beats a NaN.";
    max, max_in_place(other): Ignore [other, Bound::None], "A number beats a NaN.";
}
