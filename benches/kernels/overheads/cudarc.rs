use std::sync::Arc;

use anyhow::Result;
use cuda_minmax_bench::gpu::Gpu;
use cuda_minmax_probes::Arguments;
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DevicePtr, DevicePtrMut};

use super::calls::Library;

pub struct Cudarc<'a> {
    pub gpu: &'a Gpu,
    pub plain: &'a CudaFunction,
}

impl Library for Cudarc<'_> {
    type Stream = Arc<CudaStream>;
    type Floats = CudaSlice<f32>;
    type Indices = CudaSlice<u64>;

    fn stream(&self) -> Self::Stream {
        self.gpu.stream.clone()
    }

    fn zeros(&self, len: usize) -> Result<(Self::Floats, Self::Indices)> {
        let stream = &self.gpu.stream;
        Ok((stream.alloc_zeros(len)?, stream.alloc_zeros(len)?))
    }

    fn bare_launch(
        &self,
        read: &Self::Floats,
        written: &mut Self::Floats,
        more: Option<(&mut Self::Floats, [&mut Self::Indices; 2])>,
    ) -> Result<()> {
        let stream = &self.gpu.stream;
        let _more = more.map(|(values, indices)| {
            (indices.map(|side| side.device_ptr_mut(stream)), values.device_ptr_mut(stream))
        });
        let (read, written) = (read.device_ptr(stream), written.device_ptr_mut(stream));
        let buffers = [read.0, written.0, 0, 0].map(|address| address as *mut u8);
        // SAFETY: it moves nothing.
        unsafe { self.gpu.launch(self.plain, 1, 256, Arguments { buffers, numbers: [0; 4] }) }
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.gpu.stream.synchronize()?)
    }

    fn blocking_max(&self, input: &Self::Floats) -> Result<f32> {
        Ok(cuda_minmax_host::max(input)?)
    }
}
