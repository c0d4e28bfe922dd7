//! Extremes of groups that an unsorted index assigns.

mod plan;

use plan::{INDEX, plan_scatter};

use crate::error::Result;
use crate::{Buffer, ElementType, IndexType, Outputs, Queue, Reduction, Stream};

/// Whether [`Queue::scatter_reduce`] compares what its value outputs already hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OldValues {
    /// An old value takes part. If it beats every element of its group, there is no index.
    Include,
    /// An old value stays only if its group is empty.
    Exclude,
}

impl<S: Stream> Queue<S> {
    /// Reduces position `p` of the one axis of `reduction` into group `index[p]`. Each output has a
    /// row for each of `group_count` groups, with an element for each position in the other axes.
    /// `index` may instead have such a row for each `p`, and so a group for each element.
    ///
    /// An empty group keeps its value and gets no index. An element of `index` outside
    /// `0..group_count` is skipped, and makes the queue return
    /// [`Error::BadDeviceData`](crate::Error::BadDeviceData) once the kernel has run.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use cuda_minmax_host::{OldValues, Outputs, Queue, Reduction};
    ///
    /// let stream = cuda_minmax_host::open(0)?.default_stream();
    /// let prices = stream.clone_htod(&[5, 6, 7])?;
    /// let products = stream.clone_htod(&[0u32, 1, 0])?;
    /// let mut highest = stream.alloc_zeros::<i32>(2)?;
    ///
    /// let (mut queue, outputs) = (Queue::new(stream)?, Outputs::new().max(&mut highest));
    /// queue.scatter_reduce(&prices, Reduction::all(3), &products, 2, OldValues::Exclude, outputs)?;
    /// # Ok(()) }
    /// ```
    pub fn scatter_reduce<T: ElementType, I: IndexType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        index: &impl Buffer<I, S>,
        group_count: usize,
        old_values: OldValues,
        outputs: Outputs<'_, T, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let (input, index) = (call.read(input, "the input")?, call.read(index, INDEX)?);
        let outputs = outputs.write(&mut call)?;
        let plan =
            plan_scatter(call.target, input, &reduction, index, group_count, old_values, &outputs)?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }
}
