//! Top-k of a whole buffer, as a call that waits for its answer.

use cuda_minmax::op::Op;
use cudarc::driver::{DeviceRepr, DeviceSlice};

use crate::error::Result;
use crate::{Buffer, Nan, Outputs, Queue, Reduction, Scalar};

/// The `k` best elements by `op` and their indices, best first. It allocates device memory for them.
///
/// ```no_run
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use cuda_minmax_host::{op, top_k};
///
/// let scores = cuda_minmax_host::open(0)?.default_stream().clone_htod(&[6, 4, 6, 9])?;
/// assert_eq!(top_k(op::Maximum, &scores, 3)?, (vec![9, 6, 6], vec![3, 0, 2]));
/// # Ok(()) }
/// ```
pub fn top_k<O: Op, T: Scalar + DeviceRepr>(
    _op: O,
    input: &(impl Buffer<T> + DeviceSlice<T>),
    k: usize,
) -> Result<(Vec<T>, Vec<usize>)> {
    let stream = input.stream();
    let mut queue = Queue::new(stream.clone())?;
    queue.begin_call()?.refuse_capture()?;
    // A `k` that is too large must reach the validation, and not fail here.
    let capacity = k.min(input.len()).max(1);
    // SAFETY: only the `k` elements that the call writes are read.
    let (mut values, mut indices) =
        unsafe { (stream.alloc::<T>(capacity)?, stream.alloc::<u64>(capacity)?) };
    let outputs = match O::GREATEST {
        true => Outputs::new().max(&mut values).argmax(&mut indices),
        false => Outputs::new().min(&mut values).argmin(&mut indices),
    };
    let nan = if O::PROPAGATES_NAN { Nan::Propagate } else { Nan::Ignore };
    queue.top_k(input, Reduction::all(input.len()).nan(nan), k, outputs)?;
    let (values, indices) =
        (stream.clone_dtoh(&values.slice(..k))?, stream.clone_dtoh(&indices.slice(..k))?);
    queue.synchronize()?;
    Ok((values, indices.into_iter().map(|index| index as usize).collect()))
}
