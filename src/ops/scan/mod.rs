//! Running extremes along an axis.

mod plan;

use plan::plan_scan;

use crate::error::Result;
use crate::{Buffer, ElementType, Outputs, Queue, Reduction, Stream};

/// The direction and the tie rule of [`Queue::scan`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Scan {
    is_backward: bool,
    prefers_highest_index: bool,
}

impl Scan {
    /// Position `p` gets the extreme of `0..=p`.
    pub fn forward() -> Self {
        Self::default()
    }

    /// Position `p` gets the extreme of `p..`.
    pub fn backward() -> Self {
        Self { is_backward: true, ..Self::default() }
    }

    /// The highest index wins a tie, as in `torch.cummax`.
    pub fn last_among_equals(self) -> Self {
        Self { prefers_highest_index: true, ..self }
    }
}

impl<S: Stream> Queue<S> {
    /// The inclusive running extremes along the one axis of `reduction`. Each output is dense and
    /// row-major, with the input's shape.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use cuda_minmax_host::{Outputs, Queue, Reduction, Scan};
    ///
    /// let stream = cuda_minmax_host::open(0)?.default_stream();
    /// let prices = stream.clone_htod(&[2.0f32, 7.0, 3.0])?;
    /// let mut peaks = stream.alloc_zeros::<f32>(3)?;
    ///
    /// let mut queue = Queue::new(stream)?;
    /// queue.scan(&prices, Reduction::all(3), Scan::forward(), Outputs::new().max(&mut peaks))?;
    /// # Ok(()) }
    /// ```
    pub fn scan<T: ElementType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        scan: Scan,
        outputs: Outputs<'_, T, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let input = call.read(input, "the input")?;
        let outputs = outputs.write(&mut call)?;
        let plan = plan_scan(call.target, input, &reduction, scan, &outputs)?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }
}
