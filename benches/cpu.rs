//! The portable path over slices, beside the methods of `std` and `half`.

use criterion::{Criterion, Throughput};
use cuda_minmax_cpu_probes::{LEN, PROBES};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for probes in PROBES.chunk_by(|a, b| (a.job, a.ty) == (b.job, b.ty)) {
        let mut group = criterion.benchmark_group(format!("{}/{}", probes[0].job, probes[0].ty));
        group.throughput(Throughput::Elements(LEN as u64));
        for probe in probes {
            let mut run = (probe.prepare)();
            group.bench_function(probe.form, |bencher| bencher.iter(&mut run));
        }
    }
    criterion.final_summary();
}
