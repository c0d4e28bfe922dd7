//! The libraries of `benches/peers/selection`, in this process and on our inputs.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use anyhow::{Result, ensure};
use cudarc::driver::result::mem_get_info;
use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::inputs::{Call, PreparedCase};
use super::outputs::OutputBuffers;
use super::samples::Sample;
use crate::ours::Bench;
use crate::peers::load_library;

/// Each peer's name, its library, and the operations that the library has.
pub const PEERS: [(&str, &str, &[&CStr]); 7] = [
    ("cub", "cub", &[c"segmax", c"segargmax", c"scan"]),
    ("cub-hinted", "cub", &[c"segmax", c"segargmax", c"scan"]),
    ("atomics", "atomics", &[c"scatter"]),
    ("npp", "npp", &[c"window"]),
    ("cub", "cub_top_k", &[c"topk"]),
    ("flashinfer", "flashinfer", &[c"topk"]),
    ("tensorrt-llm", "tensorrt-llm", &[c"topk"]),
];

/// `Problem` of `modes.cuh`.
#[repr(C)]
struct RawProblem {
    peer: *const c_char,
    operation: *const c_char,
    type_name: *const c_char,
    stream: CUstream,
    sizes: [usize; 7],
}

/// An operation on a dense matrix. A parameter that the operation lacks is 0.
#[derive(Default)]
pub struct Problem {
    pub operation: &'static CStr,
    pub shape: [usize; 2],
    pub k: usize,
    pub group_count: usize,
    pub max_segment_length: usize,
    pub window: [usize; 2],
}

impl Problem {
    pub fn new(operation: &'static CStr, shape: [usize; 2]) -> Self {
        Self { operation, shape, ..Self::default() }
    }
}

pub struct NativePeer {
    pub name: &'static str,
    operations: &'static [&'static CStr],
    library: Library,
}

/// Those of `names` that load. The others are reported.
pub fn load_native_peers(names: &[String]) -> Vec<NativePeer> {
    let load = |(name, library, operations)| {
        let library = load_library(&format!("selection_{library}"), "build-selection-peers");
        let library = library.inspect_err(|error| eprintln!("Not run: {name}: {error:#}")).ok()?;
        Some(NativePeer { name, operations, library })
    };
    PEERS
        .into_iter()
        .filter(|peer| names.iter().any(|name| name == peer.0))
        .filter_map(load)
        .collect()
}

impl NativePeer {
    /// The microseconds of the fastest mode that matches `samples`, if there is one.
    pub fn time_fastest_mode(
        &self,
        bench: &Bench,
        buffers: &OutputBuffers,
        prepared: &PreparedCase,
        samples: &[Sample],
    ) -> Result<Option<f64>> {
        type Create = unsafe extern "C" fn(*const RawProblem) -> *mut c_void;
        type Count = unsafe extern "C" fn(*mut c_void) -> usize;
        type Enqueue = unsafe extern "C" fn(*mut c_void, usize, u64, u64, u64, u64) -> c_int;
        type Destroy = unsafe extern "C" fn(*mut c_void);

        let case = prepared.case;
        let problem = case.operation.create_native_problem(case.outputs, prepared.groups);
        let Some(problem) =
            problem.filter(|it| self.operations.contains(&it.operation) && !case.outputs.has_min)
        else {
            return Ok(None);
        };
        let Problem { shape: [row_count, row_length], window: [height, width], k, .. } = problem;
        let (name, type_name) = (CString::new(self.name)?, CString::new(case.dtype.name())?);
        let raw_problem = RawProblem {
            peer: name.as_ptr(),
            operation: problem.operation.as_ptr(),
            type_name: type_name.as_ptr(),
            stream: bench.gpu.stream.cu_stream(),
            sizes: [
                row_count,
                row_length,
                k,
                problem.group_count,
                problem.max_segment_length,
                height,
                width,
            ],
        };
        let [values, indices] = buffers.get_max_addresses();
        // SAFETY: the signatures are those of `modes.cuh`, the buffers hold the case, and `modes` is
        // not used after it is destroyed.
        unsafe {
            let create = self.library.get::<Create>("modes_create")?;
            let count = self.library.get::<Count>("modes_count")?;
            let enqueue = self.library.get::<Enqueue>("modes_enqueue")?;
            let destroy = self.library.get::<Destroy>("modes_destroy")?;

            let modes = create(&raw_problem);
            ensure!(!modes.is_null(), "modes_create failed");
            let time_mode = |mode| {
                let enqueue = |Call { input, groups }| {
                    let status = enqueue(modes, mode, input, groups, values, indices);
                    ensure!(status == 0, "modes_enqueue returned {status}");
                    Ok(())
                };
                let time = bench
                    .timer
                    .time_within_budget(&prepared.calls, enqueue, || buffers.clear(case))?;
                buffers.check_peer(case, samples).map(|()| time.median)
            };
            let times = (0..count(modes)).filter_map(|mode| {
                let report = |error: &anyhow::Error| {
                    eprintln!("Not counted: mode {mode} of {} on {case}: {error:#}", self.name)
                };
                time_mode(mode).inspect_err(report).ok()
            });
            let fastest = times.min_by(f64::total_cmp);
            let (free_bytes, _) = mem_get_info()?;
            destroy(modes);
            bench.timer.wait_after_free(mem_get_info()?.0.saturating_sub(free_bytes))?;
            Ok(fastest)
        }
    }
}
