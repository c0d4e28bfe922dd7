//! Min, max and their indices.

pub mod blas;
pub mod blocking;
mod grid;
mod occupancy;
mod passes;
mod plan;
mod problem;
mod rows;
mod strided;
mod thread_layout;
mod tiles;
mod tuning_sm90;

use plan::plan_reduction;

use crate::error::Result;
use crate::{Buffer, ElementType, Outputs, Queue, Reduction, Stream};

impl<S: Stream> Queue<S> {
    /// Finds the extremes of `input` along the axes of `reduction`.
    pub fn reduce<T: ElementType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        outputs: Outputs<T, S>,
    ) -> Result<()> {
        self.enqueue_reduction(input, &reduction, false, outputs)
    }

    /// Finds the extremes of the absolute values. Those of signed integers are unsigned.
    pub fn reduce_magnitude<T: ElementType>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: Reduction,
        outputs: Outputs<T::MagnitudeType, S>,
    ) -> Result<()> {
        self.enqueue_reduction(input, &reduction, true, outputs)
    }

    fn enqueue_reduction<T, V>(
        &mut self,
        input: &impl Buffer<T, S>,
        reduction: &Reduction,
        by_magnitude: bool,
        outputs: Outputs<V, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let input = call.read(input, "the input")?.check_real("the input")?;
        let outputs = outputs.write(&mut call)?;
        let plan = plan_reduction(call.target, input, reduction, by_magnitude, outputs)?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }
}
