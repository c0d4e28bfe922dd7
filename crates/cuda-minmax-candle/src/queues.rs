//! One queue for each of candle's devices, shared by all threads.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candle_core::cuda::DeviceId;
use candle_core::{CudaDevice, Error, Result};
use cuda_minmax_host::Queue;

static QUEUES: Mutex<Vec<(DeviceId, Arc<Mutex<Queue>>)>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn with_queue(
    device: &CudaDevice,
    call: impl FnOnce(&mut Queue) -> std::result::Result<(), cuda_minmax_host::Error>,
) -> Result<()> {
    let queue = get_or_create_queue(device)?;
    call(&mut lock(&queue)).map_err(Error::wrap)
}

fn get_or_create_queue(device: &CudaDevice) -> Result<Arc<Mutex<Queue>>> {
    let mut queues = lock(&QUEUES);
    if let Some((_, queue)) = queues.iter().find(|(id, _)| *id == device.id()) {
        return Ok(queue.clone());
    }
    // A queue with the only reference to its stream has outlived its device.
    queues.retain(|(_, queue)| Arc::strong_count(lock(queue).stream()) > 1);
    let queue = Arc::new(Mutex::new(Queue::new(device.cuda_stream()).map_err(Error::wrap)?));
    queues.push((device.id(), queue.clone()));
    Ok(queue)
}
