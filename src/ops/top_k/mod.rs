//! The k largest or smallest elements along an axis, in order.

pub mod blocking;
pub mod plan;
mod radix;
mod short_rows;
mod tree;
mod tuning_sm90;

use plan::{ROW_LENGTHS, plan_top_k};

use crate::error::Result;
use crate::{Buffer, ElementType, IndexType, Outputs, Queue, Reduction, Stream};

impl<S: Stream> Queue<S> {
    /// For each result of `reduction`, the first `k` of a stable sort along its axis: the largest
    /// into the `max` and `argmax` outputs, and the smallest into `min` and `argmin`.
    ///
    /// Each output needs `k` elements for each result, which are consecutive and best first.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use cuda_minmax_host::{Outputs, Queue, Reduction};
    ///
    /// let stream = cuda_minmax_host::open(0)?.default_stream();
    /// let logits = stream.alloc_zeros::<f32>(32 * 50_000)?;
    /// let mut tokens = stream.alloc_zeros::<u32>(32 * 40)?;
    ///
    /// let mut queue = Queue::new(stream)?;
    /// queue.top_k(&logits, Reduction::rows(32, 50_000), 40, Outputs::new().argmax(&mut tokens))?;
    /// # Ok(()) }
    /// ```
    pub fn top_k<T: ElementType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        k: usize,
        outputs: Outputs<'_, T, S>,
    ) -> Result<()> {
        self.enqueue_top_k(input, reduction, None::<&dyn Buffer<u32, S>>, k, outputs)
    }

    /// [`top_k`](Self::top_k) of the first `row_lengths[n]` positions of the axis, for each result `n`.
    /// Ranks past that length get the identity and no index.
    ///
    /// A length that is negative or exceeds the axis counts as 0, and makes the queue return
    /// [`Error::BadDeviceData`](crate::Error::BadDeviceData) once the kernel has run.
    pub fn top_k_with_lengths<T: ElementType, L: IndexType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        row_lengths: &impl Buffer<L, S>,
        k: usize,
        outputs: Outputs<'_, T, S>,
    ) -> Result<()> {
        self.enqueue_top_k(input, reduction, Some(row_lengths), k, outputs)
    }

    fn enqueue_top_k<T, L>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        row_lengths: Option<&dyn Buffer<L, S>>,
        k: usize,
        outputs: Outputs<'_, T, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let input = call.read(input, "the input")?;
        let row_lengths = row_lengths.map(|buffer| call.read(buffer, ROW_LENGTHS)).transpose()?;
        let outputs = outputs.write(&mut call)?;
        let plan = plan_top_k(call.target, input, &reduction, row_lengths, k, &outputs)?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }
}
