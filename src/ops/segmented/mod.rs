//! Extremes of ragged segments along an axis.

mod plan;

use plan::{OFFSETS, plan_segments};

use crate::error::Result;
use crate::{Buffer, ElementType, IndexType, Outputs, Queue, Reduction, Stream};

impl<S: Stream> Queue<S> {
    /// Reduces positions `offsets[n]..offsets[n + 1]` of the one axis of `reduction`, for each `n`.
    /// Each output gets a row for each segment, with an element for each position in the other axes.
    ///
    /// An empty segment gets no index, and `fill`: by default -inf or `MIN` for `max`, and inf or
    /// `MAX` for `min`. An offset that decreases or lies outside the axis makes the queue return
    /// [`Error::BadDeviceData`](crate::Error::BadDeviceData) once the kernel has run.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use cuda_minmax_host::{Outputs, Queue, Reduction};
    ///
    /// let stream = cuda_minmax_host::open(0)?.default_stream();
    /// let messages = stream.alloc_zeros::<f32>(1000 * 64)?;
    /// let offsets = stream.clone_htod(&[0u32, 10, 10, 1000])?;
    /// let mut pooled = stream.alloc_zeros::<f32>(3 * 64)?;
    ///
    /// let (mut queue, edges) = (Queue::new(stream)?, Reduction::columns(1000, 64));
    /// queue.reduce_segments(&messages, edges, &offsets, Some(0.0), Outputs::new().max(&mut pooled))?;
    /// # Ok(()) }
    /// ```
    pub fn reduce_segments<T: ElementType, I: IndexType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        offsets: &impl Buffer<I, S>,
        fill: Option<T>,
        outputs: Outputs<'_, T, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let (input, offsets) = (call.read(input, "the input")?, call.read(offsets, OFFSETS)?);
        let (outputs, fill) = (outputs.write(&mut call)?, fill.map(Into::into));
        let plan = plan_segments(call.target, input, &reduction, offsets, fill, &outputs)?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }
}
