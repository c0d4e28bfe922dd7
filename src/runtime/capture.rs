//! Stream capture.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{
    self, CUgraph, CUresult, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus,
};

use super::memory_pool::Block;
use super::query;
use crate::error::{Error, Result};

/// Runs driver calls that a capture in progress would forbid, though they do not touch it.
pub fn run_in_relaxed_capture_mode<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: it swaps a setting of this thread with `mode`.
    let mut swap_mode = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) }.result();
    swap_mode()?;
    let result = calls();
    swap_mode()?;
    result
}

/// `cuStreamGetCaptureInfo` of CUDA 12.0. Its last two arguments may be null.
type GetCaptureInfo = unsafe extern "C" fn(
    CUstream,
    *mut CUstreamCaptureStatus,
    *mut u64,
    *mut CUgraph,
    *mut c_void,
    *mut c_void,
) -> CUresult;

/// cudarc binds the version of that function for the CUDA release that the program chooses. The driver
/// has this one in any case.
fn load_get_capture_info() -> Result<GetCaptureInfo> {
    static FUNCTION: OnceLock<Result<Option<GetCaptureInfo>>> = OnceLock::new();
    // SAFETY: on success the driver has stored a function of that type, or null.
    let load = || unsafe {
        query(|function: *mut Option<GetCaptureInfo>| {
            sys::cuGetProcAddress_v2(
                c"cuStreamGetCaptureInfo".as_ptr(),
                function.cast(),
                12_000,
                0,
                null_mut(),
            )
        })
    };
    FUNCTION.get_or_init(load).clone()?.ok_or(Error::Driver(CUresult::CUDA_ERROR_NOT_FOUND))
}

/// A capture in progress.
#[derive(Clone, Copy)]
pub struct Capture {
    pub id: u64,
    graph: CUgraph,
}

impl Capture {
    /// # Safety
    ///
    /// `stream` is valid in the current context.
    pub unsafe fn query(stream: CUstream) -> Result<Option<Self>> {
        let (get_info, mut id, mut graph) = (load_get_capture_info()?, 0, null_mut());
        // SAFETY: the stream is valid, and on success the status is stored.
        match unsafe {
            query(|status| get_info(stream, status, &mut id, &mut graph, null_mut(), null_mut()))
        }? {
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE => Ok(None),
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE => Ok(Some(Self { id, graph })),
            _ => Err(Error::Driver(CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)),
        }
    }

    /// Gives `block` to the graph. The driver drops it once the graph and all made from it are
    /// destroyed and their launches have finished.
    ///
    /// # Safety
    ///
    /// The capture is still active.
    pub unsafe fn retain_in_graph(&self, block: Arc<Block>) -> Result<()> {
        unsafe extern "C" fn release(block: *mut c_void) {
            // SAFETY: it is the reference below, and the driver calls this once. A destructor may
            // make no CUDA call, and dropping a block makes none.
            drop(unsafe { Arc::from_raw(block.cast::<Block>()) });
        }
        let block = Arc::into_raw(block).cast_mut().cast();
        let no_sync = sys::CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32;
        let move_reference = sys::CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE as u32;
        // SAFETY: the graph lives while it is captured. The reference has one owner at each step.
        unsafe {
            let object =
                query(|object| sys::cuUserObjectCreate(object, block, Some(release), 1, no_sync))
                    .inspect_err(|_| release(block))?;
            let retained =
                sys::cuGraphRetainUserObject(self.graph, object, 1, move_reference).result();
            Ok(retained.inspect_err(|_| _ = sys::cuUserObjectRelease(object, 1))?)
        }
    }
}
