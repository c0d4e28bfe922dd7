//! Extremes of a sliding window.

mod plan;
mod tiling;

use plan::plan_window;

use crate::error::Result;
use crate::{Buffer, ElementType, Outputs, Queue, Reduction, Stream};

/// A window along one axis. At position `p` it covers `size` positions from `p - size / 2 - origin`,
/// as in SciPy. It must contain `p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Window {
    size: usize,
    origin: isize,
}

impl Window {
    /// With origin 0.
    pub fn centered(size: usize) -> Self {
        Self { size, origin: 0 }
    }

    /// The `size` positions that end at `p`.
    pub fn trailing(size: usize) -> Self {
        Self { size, origin: (size.saturating_sub(1) / 2) as isize }
    }

    /// Sets the origin, in `-(size / 2)..=(size - 1) / 2`.
    pub fn origin(self, origin: isize) -> Self {
        Self { origin, ..self }
    }
}

impl<S: Stream> Queue<S> {
    /// The extremes of a window around each element. `windows` has one item for each axis of
    /// `reduction`, in the order given there. Positions outside the array take no part.
    ///
    /// The outputs are `min`, `max` or both: dense and row-major, with the input's shape.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use cuda_minmax_host::{Outputs, Queue, Reduction, Window};
    ///
    /// let stream = cuda_minmax_host::open(0)?.default_stream();
    /// let image = stream.alloc_zeros::<u8>(480 * 640)?;
    /// let mut dilated = stream.alloc_zeros::<u8>(480 * 640)?;
    ///
    /// let (mut queue, plane) = (Queue::new(stream)?, Reduction::view(&[480, 640], &[640, 1], &[0, 1]));
    /// queue.reduce_window(&image, plane, &[Window::centered(5); 2], Outputs::new().max(&mut dilated))?;
    /// # Ok(()) }
    /// ```
    pub fn reduce_window<T: ElementType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        windows: &[Window],
        outputs: Outputs<'_, T, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let input = call.read(input, "the input")?;
        let outputs = outputs.write(&mut call)?;
        let plan = plan_window(call.target, input, &reduction, windows, &outputs)?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }
}
