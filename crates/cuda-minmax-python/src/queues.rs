//! One queue for each GPU and stream, shared by all threads.
//!
//! Dropping a queue waits for its stream, so the stream must still exist. A queue whose stream has a
//! Python owner keeps that alive, and is dropped once enough newer ones exist. No other is dropped.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuda_minmax_host::cudarc::driver::sys::{self, CUcontext, CUstream};
use cuda_minmax_host::cudarc::driver::{CudaContext, result};
use cuda_minmax_host::{Error, Queue, Stream};
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, StreamArg};
use pyo3::prelude::*;

use crate::Object;

const MAX_OWNED_STREAMS: usize = 32;
/// Handles up to `CU_STREAM_PER_THREAD` name default streams, which are never destroyed.
const MAX_DEFAULT_HANDLE: usize = 2;

/// A live stream's handle, and the object that destroys the stream when it is collected.
#[derive(FromPyObject)]
pub struct StreamArgument<'py>(pub usize, pub Option<Object<'py>>);

// SAFETY: the Python package passes only streams that are alive during the call.
unsafe impl DlpackStream for StreamArgument<'_> {
    fn as_python_arg(&self, _: Python, device: DLDevice) -> PyResult<StreamArg> {
        Ok(match device.device_type {
            DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => stream::cuda(self.0 as _),
            _ => stream::none(),
        })
    }
}

pub struct FrameworkStream {
    handle: usize,
    /// The driver's id of the stream that last had this handle.
    id: Cell<Option<u64>>,
    context: Arc<CudaContext>,
    _owner: Option<Py<PyAny>>,
}

// SAFETY: a queue is used only during a call on a live stream with this handle, and is dropped only
// if `_owner` keeps the stream alive.
unsafe impl Stream for FrameworkStream {
    fn handles(&self) -> Result<(CUstream, CUcontext), Error> {
        Ok((self.handle as CUstream, self.context.cu_ctx()))
    }
}

impl FrameworkStream {
    /// A new stream may get a destroyed one's handle while its kernels still use the queue's scratch.
    /// Call it with the context current, outside a capture.
    pub fn wait_if_handle_was_reused(&self) -> Result<(), Error> {
        if self.handle <= MAX_DEFAULT_HANDLE {
            return Ok(());
        }
        let mut id = 0;
        // SAFETY: the stream is alive during a call.
        unsafe { sys::cuStreamGetId(self.handle as CUstream, &mut id) }.result()?;
        if self.id.get().is_some_and(|previous| previous != id) {
            result::ctx::synchronize()?;
        }
        self.id.set(Some(id));
        Ok(())
    }
}

type SharedQueue = Arc<Mutex<Queue<FrameworkStream>>>;

struct Entry {
    /// The GPU's ordinal and the stream's handle.
    key: (usize, usize),
    is_owned: bool,
    queue: SharedQueue,
}

/// Oldest first.
static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `call` without the GIL: a launch can wait for a stream whose host callback needs it.
pub fn with_queue(
    py: Python,
    device: usize,
    StreamArgument(handle, owner): &StreamArgument,
    call: impl FnOnce(&mut Queue<FrameworkStream>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let (handle, owner) = (*handle, owner.clone().map(Bound::unbind));
    py.detach(|| call(&mut lock(&*get_or_create_queue(device, handle, owner)?)))
}

fn get_or_create_queue(
    device: usize,
    handle: usize,
    owner: Option<Py<PyAny>>,
) -> Result<SharedQueue, Error> {
    let (key, is_owned) = ((device, handle), owner.is_some());
    let mut entries = lock(&ENTRIES);
    if let Some(entry) = entries.iter().find(|entry| entry.key == key) {
        return Ok(entry.queue.clone());
    }
    let context = open_context(device)?;
    let stream = FrameworkStream { handle, id: Cell::new(None), context, _owner: owner };
    let queue = Arc::new(Mutex::new(Queue::new(stream)?));
    entries.push(Entry { key, is_owned, queue: queue.clone() });
    let is_full = entries.iter().filter(|entry| entry.is_owned).count() > MAX_OWNED_STREAMS;
    let oldest = entries.iter().position(|entry| is_full && entry.is_owned);
    let evicted = oldest.map(|index| entries.remove(index));
    // Other threads must not wait for the evicted queue's stream.
    drop(entries);
    drop(evicted);
    Ok(queue)
}

/// The GPU's primary context. `open` makes it current, which would change the framework's device.
fn open_context(device: usize) -> Result<Arc<CudaContext>, Error> {
    let open = || cuda_minmax_host::open(device);
    std::thread::scope(|scope| scope.spawn(open).join().expect("open returns its errors"))
}
