use std::sync::Arc;

use anyhow::Result;
use cuda_minmax_bench::results::Row;
use cuda_minmax_host::cust::CustStream;
use cuda_minmax_host::{Nan, Queue};
use cuda_minmax_probes::Arguments;
use cuda_minmax_testkit::artifacts;
use cust::prelude::*;

use super::calls::{self, Library};

struct Cust<'a> {
    stream: Arc<CustStream>,
    plain: Function<'a>,
}

/// On the first GPU, which runs the build for `arch`.
pub fn time(arch: &str) -> Result<Vec<Row>> {
    let context = cust::quick_init()?;
    let module = Module::from_ptx(artifacts::ptx("timing", arch), &[])?;
    let stream = Arc::new(CustStream::new(&context, None)?);
    calls::time(&Cust { stream, plain: module.get_function("plain")? }, "cust")
}

impl Library for Cust<'_> {
    type Stream = Arc<CustStream>;
    type Floats = DeviceBuffer<f32>;
    type Indices = DeviceBuffer<u64>;

    fn stream(&self) -> Self::Stream {
        self.stream.clone()
    }

    fn zeros(&self, len: usize) -> Result<(Self::Floats, Self::Indices)> {
        Ok((DeviceBuffer::zeroed(len)?, DeviceBuffer::zeroed(len)?))
    }

    fn bare_launch(
        &self,
        read: &Self::Floats,
        written: &mut Self::Floats,
        _: Option<(&mut Self::Floats, [&mut Self::Indices; 2])>,
    ) -> Result<()> {
        let [read, written] = [read, written].map(|buffer| buffer.as_device_ptr().as_raw());
        let buffers = [read, written, 0, 0].map(|address| address as *mut u8);
        let mut arguments = Arguments { buffers, numbers: [0; 4] };
        // SAFETY: that is its one parameter, and it moves nothing. This is what `launch!` calls.
        Ok(unsafe { self.stream.launch(&self.plain, 1, 256, 0, &[(&raw mut arguments).cast()]) }?)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn blocking_max(&self, input: &Self::Floats) -> Result<f32> {
        Ok(Queue::new(self.stream())?.extremes(input, Nan::Propagate)?.max)
    }
}
