//! Host work on all cores.

use std::sync::Mutex;
use std::thread;

/// The results are in the order of `items`.
pub fn map_in_parallel<Item: Send, Output: Send>(
    items: impl IntoIterator<Item = Item>,
    function: impl Fn(Item) -> Output + Sync,
) -> Vec<Output> {
    let items = Vec::from_iter(items);
    let thread_count = thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut outputs = Vec::from_iter(items.iter().map(|_| None));
    let jobs = Mutex::new(items.into_iter().zip(&mut outputs));
    let take_job = || jobs.lock().expect("no job runs under the lock").next();
    thread::scope(|scope| {
        for _ in 0..thread_count {
            scope.spawn(|| {
                while let Some((item, output)) = take_job() {
                    *output = Some(function(item));
                }
            });
        }
    });
    outputs.into_iter().flatten().collect()
}
