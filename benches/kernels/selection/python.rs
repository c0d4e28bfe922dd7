//! PyTorch and CuPy, in one process for all cases.

use super::case::Case;
use crate::python::run_peers;

pub const PEERS: [&str; 3] = ["torch", "torch.compile", "cupy"];

fn format_line(case: &Case) -> Option<String> {
    let operation = &case.operation;
    let (function, arguments) =
        operation.format_python_call(case.outputs).filter(|_| case.has_python_peers)?;
    let set_count = operation.get_rotation().count_sets(operation.count_input_bytes(case.dtype));
    Some(format!("{function},{},{set_count},{},{arguments}", case.dtype, case.format_shape()))
}

/// For each time that was measured: the index in `cases`, the peer, and the microseconds.
pub fn time_python_peers(cases: &[&Case], peers: &[String]) -> Vec<(usize, String, f64)> {
    let peers = Vec::from_iter(peers.iter().filter(|peer| PEERS.contains(&peer.as_str())));
    let (indices, lines): (Vec<_>, Vec<_>) =
        (0..cases.len()).filter_map(|index| Some((index, format_line(cases[index])?))).unzip();
    if peers.is_empty() || lines.is_empty() {
        return Vec::new();
    }
    eprintln!("Timing the Python peers on {} cases", lines.len());
    let times = run_peers::<(usize, String, f64)>("selection_peers.py", &peers, lines)
        .inspect_err(|error| eprintln!("Not run: the Python peers: {error:#}"));
    let times = times.unwrap_or_default().into_iter();
    times.map(|(line_number, peer, time)| (indices[line_number], peer, time)).collect()
}
