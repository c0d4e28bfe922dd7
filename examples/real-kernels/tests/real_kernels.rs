//! Every form of every kernel against the CPU: its source in the emulator, and each build on a GPU.

use real_kernels::*;

fn jobs() -> [Job; 12] {
    [
        ray_box::job(512, 64),
        median::job_u8(4096, 16),
        median::job_f16(2048, 16),
        median5x5::job(512, 5),
        router::job(37),
        quantise::job(3, 4096),
        quantise::job(3, 1536),
        quantise_fp8::job(17 * 256),
        greedy::job(4, greedy::VOCABULARY),
        greedy::job(4, 8),
        greedy::job(8, 8 * 1025),
        smith_waterman::job(512, 48),
    ]
}

#[test]
fn in_the_emulator() -> anyhow::Result<()> {
    for job in jobs() {
        assert!(job.forms().count() >= 2, "{:?}", job.label());
        job.forms().try_for_each(|form| job.emulate(form))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn on_the_gpu() -> anyhow::Result<()> {
    // Holding the context spares each job the start of its own.
    let _context = cudarc::driver::CudaContext::new(0)?;
    // The driver takes ten seconds to compile each build.
    let run_build = |arch| move || jobs().iter().try_for_each(|job| job.run(Some(arch)));
    let threads = [75, 80, 90].map(|arch| std::thread::spawn(run_build(arch)));
    threads.into_iter().try_for_each(|thread| thread.join().unwrap())
}
