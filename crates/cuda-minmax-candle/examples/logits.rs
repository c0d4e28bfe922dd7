//! Clamps a batch of logits and picks each row's token, and checks that against candle on the CPU.

use candle_core::{D, Device, Result, Tensor};
use cuda_minmax_candle::{MinMaxExt, Nan};

fn main() -> Result<()> {
    let on_cpu = Tensor::randn(0f32, 1.0, (8, 50_000), &Device::Cpu)?;
    let logits = on_cpu.to_device(&Device::new_cuda(0)?)?;

    let clamped = logits.cuda_clamp(-4f32, 4f32, Nan::Propagate)?;
    let tokens = clamped.cuda_argmax(D::Minus1, Nan::Propagate)?.to_vec1::<u32>()?;

    assert_eq!(tokens, on_cpu.clamp(-4f32, 4f32)?.argmax(D::Minus1)?.to_vec1::<u32>()?);
    println!("tokens {tokens:?} match candle's on the CPU");
    Ok(())
}
