//! A queue on cust's stream and buffers: `cargo run --example cust --features cust`.

use cuda_minmax_host::cust::{CustStream, Halves};
use cuda_minmax_host::{Nan, Outputs, Queue, Reduction, f16};
use cust::prelude::*;

fn main() -> anyhow::Result<()> {
    let stream = CustStream::new(&cust::quick_init()?, None)?;
    let mut queue = Queue::new(&stream)?;

    let mut scores = DeviceBuffer::from_slice(&[0.5f32, 9.0, -4.0, 3.0, -1.0, 2.0])?;
    let mut best = DeviceBuffer::<u64>::zeroed(2)?;
    queue.reduce(&scores, Reduction::rows(2, 3), Outputs::new().argmax(&mut best))?;
    queue.clamp_in_place(&mut scores, 0.0, 1.0)?;
    let (best, scores) = (best.as_host_vec()?, scores.as_host_vec()?);
    println!("argmax of each row: {best:?}, clamped: {scores:?}");
    anyhow::ensure!(best == [1, 0] && scores == [0.5, 1.0, 0.0, 1.0, 0.0, 1.0]);

    // cust holds 16-bit floats as their bits.
    let halves = [1.5, f32::NAN, -2.0].map(f16::from_f32);
    let bits = DeviceBuffer::<u16>::from_slice(bytemuck::cast_slice(&halves))?;
    let found = queue.extremes(&Halves::<f16>::new(&bits), Nan::Ignore)?;
    println!("{found:?}");
    anyhow::ensure!((found.argmin, found.argmax) == (2, 0));
    Ok(())
}
