//! Greedy decoding with the vocabulary split over all GPUs, a thread and an NCCL rank for each:
//! `cargo run --example sharded_argmax --features nccl`.

use std::thread;

use anyhow::{Result, anyhow, ensure};
use cuda_minmax_host::cudarc::driver::CudaContext;
use cuda_minmax_host::cudarc::nccl::result::NcclError;
use cuda_minmax_host::cudarc::nccl::{self, Comm, Id, ReduceOp};
use cuda_minmax_host::{Outputs, Queue, Reduction, bf16, op, open};

const BATCH: usize = 8;
const VOCABULARY: usize = 128_256;

/// Stands for a model's output. At 8 bits of precision, each row's maximum occurs many times.
fn logit(row: usize, token: usize) -> bf16 {
    bf16::from_f32(fastrand::Rng::with_seed((row * VOCABULARY + token) as u64).f32())
}

fn nccl_error(error: NcclError) -> anyhow::Error {
    anyhow!("NCCL failed: {:?}", error.0)
}

/// Each row's best token in the whole vocabulary, from one rank's share of it.
fn decode(rank: usize, ranks: usize, id: Id) -> Result<Vec<u64>> {
    let stream = open(rank)?.default_stream();
    let comm = Comm::from_rank(stream.clone(), rank, ranks, id).map_err(nccl_error)?;
    let mut queue = Queue::new(stream.clone())?;

    let shard = VOCABULARY * rank / ranks..VOCABULARY * (rank + 1) / ranks;
    let logits = (0..BATCH).flat_map(|row| shard.clone().map(move |token| logit(row, token)));
    let logits = stream.clone_htod(&Vec::from_iter(logits))?;
    let mut best = stream.alloc_zeros::<bf16>(BATCH)?;
    let (mut tokens, mut keys) = (stream.alloc_zeros(BATCH)?, stream.alloc_zeros(BATCH)?);

    let outputs = Outputs::new().max(&mut best).argmax(&mut tokens);
    queue.reduce(&logits, Reduction::rows(BATCH, shard.len()), outputs)?;
    queue.pack_keys(op::Maximum, &best, &tokens, shard, &mut keys)?;
    comm.all_reduce_in_place(&mut keys, &ReduceOp::Max).map_err(nccl_error)?;
    queue.unpack_keys(op::Maximum, &keys, &mut best, &mut tokens)?;
    Ok(stream.clone_dtoh(&tokens)?)
}

fn main() -> Result<()> {
    let gpu = open(0)?.name()?;
    // SAFETY: it only tries to load the library.
    let has_nccl = unsafe { nccl::sys::is_culib_present() };
    ensure!(has_nccl, "no NCCL: put a folder that holds `libnccl.so` on LD_LIBRARY_PATH");
    let (ranks, id) = (CudaContext::device_count()? as usize, Id::new().map_err(nccl_error)?);
    let threads: Vec<_> =
        (0..ranks).map(|rank| thread::spawn(move || decode(rank, ranks, id))).collect();

    let first_best = |row| {
        let better = |best, token| if logit(row, token) > logit(row, best) { token } else { best };
        (0..VOCABULARY).fold(0, better) as u64
    };
    let expected = Vec::from_iter((0..BATCH).map(first_best));
    for (rank, thread) in threads.into_iter().enumerate() {
        let tokens = thread.join().map_err(|_| anyhow!("rank {rank} panicked"))??;
        println!("rank {rank} of {ranks} ({gpu}): {tokens:?}");
        ensure!(tokens == expected, "the CPU finds {expected:?}");
    }
    Ok(())
}
