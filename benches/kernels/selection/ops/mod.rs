//! The cases of each operation.

mod random;
mod scan;
mod scatter;
mod segments;
mod top_k;
mod views;
mod window;

use cuda_minmax_host::DType;
use fastrand::Rng;

use super::case::{Case, OutputSet};

const STANDARD_DTYPES: [DType; 2] = [DType::F32, DType::Bf16];

type ListCases = fn(&mut Rng) -> Vec<Case>;

/// By their names in `selection.csv`.
const OPS: [(&str, ListCases); 14] = [
    ("viewmax", |_| views::list_standard_cases()),
    ("segmax", |_| segments::list_max_cases()),
    ("segargmax", |_| segments::list_argmax_cases()),
    ("scattermax", |_| scatter::list_standard_cases()),
    ("rowcummax", |_| scan::list_standard_cases(1, OutputSet::MAX)),
    ("rowcumargmax", |_| scan::list_standard_cases(1, OutputSet::with_indices(DType::I64))),
    ("colcumargmax", |_| scan::list_standard_cases(0, OutputSet::with_indices(DType::I64))),
    ("windowmax", |_| window::list_standard_cases()),
    ("topk", |_| top_k::list_standard_cases()),
    ("segmax_random", |rng| random::list_cases(rng, true, segments::sample_operation)),
    ("scattermax_random", |rng| random::list_cases(rng, true, scatter::sample_operation)),
    ("scan_random", |rng| random::list_cases(rng, true, scan::sample_operation)),
    ("windowmax_random", |rng| random::list_cases(rng, false, window::sample_operation)),
    ("topk_random", top_k::list_random_cases),
];

pub fn list_names() -> [&'static str; OPS.len()] {
    OPS.map(|(name, _)| name)
}

/// `op` is one of `list_names`.
pub fn list_cases(op: &str, seed: u64) -> Vec<Case> {
    let (_, list) = OPS.iter().find(|&&(name, _)| name == op).expect("a listed operation");
    list(&mut Rng::with_seed(seed))
}
