//! The portable path on the CPU. A call is one loop over a slice.

use std::time::Instant;

pub use cuda_minmax_cpu_probes::LEN;
use cuda_minmax_cpu_probes::{PROBES, Probe};

use crate::results::{Case, Row, Spread};

const CALLS: u32 = 2000;

/// Nine timed runs of each probe.
pub fn measure() -> Vec<Row> {
    let row = |&Probe { job, ty, form, prepare }| {
        let mut run = prepare();
        let mut microseconds = |_| {
            let start = Instant::now();
            (0..CALLS).for_each(|_| run());
            start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS)
        };
        microseconds(0);
        let spread = Spread::of((0..9).map(microseconds).collect());
        Row::new(Case { job, ty, setting: &LEN.to_string(), form }, spread)
    };
    PROBES.iter().map(row).collect()
}
