//! Reductions, clamp and top-k against candle's own on the CPU.

mod groups;
mod support;

use candle_core::{Device, Result, Tensor, Var};
use cuda_minmax_candle::{Limit, MinMaxExt, Nan};
use support::{NAN, assert_equal, for_each_view};

#[test]
#[ignore = "needs a GPU"]
fn reductions_match() -> Result<()> {
    for_each_view(|on_gpu, on_cpu| {
        for dim in 0..3 {
            assert_equal(&on_gpu.cuda_amax(dim, NAN)?, &on_cpu.max(dim)?)?;
            assert_equal(&on_gpu.cuda_amin(dim, NAN)?, &on_cpu.min(dim)?)?;
            assert_equal(&on_gpu.cuda_argmax(dim, NAN)?, &on_cpu.argmax(dim)?)?;
            assert_equal(&on_gpu.cuda_argmin(dim, NAN)?, &on_cpu.argmin(dim)?)?;
        }
        let (min, max) = on_gpu.cuda_aminmax((0, 2), NAN)?;
        assert_equal(&min, &on_cpu.min(2)?.min(0)?)?;
        assert_equal(&max, &on_cpu.max(2)?.max(0)?)
    })
}

#[test]
#[ignore = "needs a GPU"]
fn clamp_matches() -> Result<()> {
    for_each_view(|on_gpu, on_cpu| {
        let actual = on_gpu.cuda_clamp(&on_gpu.get(0)?, &on_gpu.get(1)?, NAN)?;
        let expected = on_cpu.broadcast_maximum(&on_cpu.get(0)?)?;
        assert_equal(&actual, &expected.broadcast_minimum(&on_cpu.get(1)?)?)
    })
}

#[test]
#[ignore = "needs a GPU"]
fn topk_is_the_start_of_a_sort() -> Result<()> {
    for_each_view(|on_gpu, on_cpu| {
        let (values, indices) = on_gpu.cuda_topk(4, NAN)?;
        let (sorted, order) = on_cpu.force_contiguous()?.sort_last_dim(false)?;
        assert_equal(&values, &sorted.narrow(2, 0, 4)?)?;
        assert_equal(&indices, &order.narrow(2, 0, 4)?)
    })
}

#[test]
#[ignore = "needs a GPU"]
fn nan_can_be_ignored_and_a_batch_can_be_empty() -> Result<()> {
    let values = Tensor::new(&[0.0, f32::NAN, 2.0], &Device::new_cuda(0)?)?;
    assert_eq!(values.cuda_argmax(0, NAN)?.to_scalar::<u32>()?, 1);
    assert_eq!(values.cuda_argmax(0, Nan::Ignore)?.to_scalar::<u32>()?, 2);
    let clamped = values.cuda_clamp(1f32, Limit::None, Nan::Ignore)?;
    assert_eq!(clamped.to_vec1::<f32>()?, [1.0, 1.0, 2.0]);
    assert_eq!(values.unsqueeze(0)?.narrow(0, 1, 0)?.cuda_amax(1, NAN)?.dims(), [0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn eight_threads_share_a_device() -> Result<()> {
    let on_cpu = Tensor::arange(0u32, 1 << 22, &Device::Cpu)?;
    let values = on_cpu.to_device(&Device::new_cuda(0)?)?;
    values.device().synchronize()?;
    let check = |length: usize| {
        let prefix = values.narrow(0, 0, length).unwrap();
        let results = Vec::from_iter((0..100).map(|_| prefix.cuda_argmax(0, NAN).unwrap()));
        assert!(results.iter().all(|it| it.to_scalar::<u32>().unwrap() as usize == length - 1));
    };
    std::thread::scope(|scope| (1..=8).for_each(|n| _ = scope.spawn(move || check(n << 19))));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_error_names_its_cause() -> Result<()> {
    let on_cpu = Tensor::new(&[1f32, 2.0], &Device::Cpu)?;
    let values = on_cpu.to_device(&Device::new_cuda(0)?)?;
    for (result, cause) in [
        (on_cpu.cuda_amax(0, NAN), "cuda device"),
        (values.cuda_amax(1, NAN), "out of range"),
        (values.narrow(0, 0, 0)?.cuda_amax(0, NAN), "empty"),
        (values.cuda_clamp(0f64, Limit::None, NAN), "min has dtype f64, expected f32"),
        (values.cuda_clamp(&on_cpu, Limit::None, NAN), "device mismatch"),
        (Var::from_tensor(&values)?.cuda_amax(0, NAN), "tracks gradients"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} lacks {cause:?}");
    }
    Ok(())
}
