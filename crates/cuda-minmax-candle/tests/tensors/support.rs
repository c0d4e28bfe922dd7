//! Comparison and test data.

use candle_core::{DType, Device, Result, Tensor};
use cuda_minmax_candle::Nan;

pub const NAN: Nan = Nan::Propagate;

/// In row-major order.
pub fn list_elements(tensor: &Tensor) -> Result<Vec<f64>> {
    tensor.to_device(&Device::Cpu)?.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

pub fn assert_equal(actual: &Tensor, expected: &Tensor) -> Result<()> {
    assert_eq!((actual.dims(), actual.dtype()), (expected.dims(), expected.dtype()));
    assert_eq!(list_elements(actual)?, list_elements(expected)?);
    Ok(())
}

/// Calls `check` with equal views on the GPU and on the CPU, of each dtype and with many ties.
pub fn for_each_view(check: impl Fn(&Tensor, &Tensor) -> Result<()>) -> Result<()> {
    use DType::*;
    let views: [fn(&Tensor) -> Result<Tensor>; 4] = [
        |tensor| Ok(tensor.clone()),
        |tensor| tensor.permute((2, 0, 1)),
        |tensor| tensor.narrow(2, 3, 50)?.narrow(0, 1, 4),
        |tensor| tensor.narrow(1, 2, 1)?.broadcast_as((6, 5, 70)),
    ];
    let mut random = fastrand::Rng::with_seed(0);
    for device in [Device::new_cuda(0)?, Device::new_cuda_with_stream(0)?] {
        for dtype in [U8, U32, I16, I32, I64, BF16, F16, F32, F64] {
            let values = Vec::from_iter((0..6 * 40 * 70).map(|_| random.u8(..100)));
            let on_cpu = Tensor::from_vec(values, (6, 40, 70), &Device::Cpu)?.to_dtype(dtype)?;
            let on_gpu = on_cpu.to_device(&device)?;
            views.iter().try_for_each(|view| check(&view(&on_gpu)?, &view(&on_cpu)?))?;
        }
    }
    Ok(())
}
