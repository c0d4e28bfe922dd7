//! Calls on a whole buffer that wait for their answer.

use cudarc::driver::DeviceSlice;

use super::plan::plan_reduction;
use crate::error::Result;
use crate::ops::outputs::{GREATEST, LEAST, OutputSpans};
use crate::{Buffer, DType, DeviceSpan, Nan, Queue, Reduction, Scalar, Stream};

/// Both ends of a buffer, each with its first index.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Extremes<T> {
    pub min: T,
    pub argmin: usize,
    pub max: T,
    pub argmax: usize,
}

impl<S: Stream> Queue<S> {
    /// Waits for the least and greatest of all of `input`, and their indices.
    pub fn extremes<T: Scalar>(
        &mut self,
        input: &impl Buffer<T, S>,
        nan: Nan,
    ) -> Result<Extremes<T>> {
        self.fetch_extremes(input, nan, &[LEAST, GREATEST], true)
    }

    /// Only the fields that were asked for mean anything.
    fn fetch_extremes<T: Scalar>(
        &mut self,
        input: &impl Buffer<T, S>,
        nan: Nan,
        sides: &[usize],
        is_indexed: bool,
    ) -> Result<Extremes<T>> {
        let mut call = self.begin_call()?;
        call.refuse_capture()?;
        let input = call.read(input, "the input")?.check_dtype("the input", T::DTYPE)?;
        // SAFETY: the page lives as long as the queue.
        let results = unsafe { &raw mut (*call.get_host_page()).results };
        let word_at = |word: usize, dtype| {
            Some(DeviceSpan {
                address: (results.expose_provenance() + 8 * word) as u64,
                len: 1,
                dtype,
            })
        };
        let mut outputs = OutputSpans::default();
        for &side in sides {
            outputs.values[side] = word_at(side, T::DTYPE);
            outputs.indices[side] = word_at(2 + side, DType::U64).filter(|_| is_indexed);
        }
        let plan = plan_reduction(
            call.target,
            input,
            &Reduction::all(input.len).nan(nan),
            false,
            outputs,
        )?;
        // SAFETY: the plan is over the call's input and the host page, which is read once it has run.
        let words = unsafe {
            call.launch(plan)?;
            call.synchronize()?;
            results.read_volatile()
        };
        let value = |word: u64| bytemuck::pod_read_unaligned(&word.to_le_bytes()[..size_of::<T>()]);
        Ok(Extremes {
            min: value(words[0]),
            max: value(words[1]),
            argmin: words[2] as usize,
            argmax: words[3] as usize,
        })
    }
}

fn fetch_extremes<T: Scalar>(
    input: &(impl Buffer<T> + DeviceSlice<T>),
    sides: &[usize],
    is_indexed: bool,
) -> Result<Extremes<T>> {
    Queue::new(input.stream().clone())?.fetch_extremes(input, Nan::Propagate, sides, is_indexed)
}

/// The least element, or NaN if there is one.
pub fn min<T: Scalar>(input: &(impl Buffer<T> + DeviceSlice<T>)) -> Result<T> {
    Ok(fetch_extremes(input, &[LEAST], false)?.min)
}

/// The greatest element, or NaN if there is one.
pub fn max<T: Scalar>(input: &(impl Buffer<T> + DeviceSlice<T>)) -> Result<T> {
    Ok(fetch_extremes(input, &[GREATEST], false)?.max)
}

/// [`min`] and [`max`] in one pass.
pub fn minmax<T: Scalar>(input: &(impl Buffer<T> + DeviceSlice<T>)) -> Result<(T, T)> {
    fetch_extremes(input, &[LEAST, GREATEST], false).map(|extremes| (extremes.min, extremes.max))
}

/// The first index of the least element, or of a NaN.
pub fn argmin<T: Scalar>(input: &(impl Buffer<T> + DeviceSlice<T>)) -> Result<usize> {
    Ok(fetch_extremes(input, &[LEAST], true)?.argmin)
}

/// The first index of the greatest element, or of a NaN.
pub fn argmax<T: Scalar>(input: &(impl Buffer<T> + DeviceSlice<T>)) -> Result<usize> {
    Ok(fetch_extremes(input, &[GREATEST], true)?.argmax)
}

/// Both ends and their indices in one pass, with NaN propagated or ignored.
pub fn extremes<T: Scalar>(
    input: &(impl Buffer<T> + DeviceSlice<T>),
    nan: Nan,
) -> Result<Extremes<T>> {
    Queue::new(input.stream().clone())?.extremes(input, nan)
}
