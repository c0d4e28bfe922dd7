//! How a block's threads share its results and merge them.

use cuda_minmax_kernels::common::SmallDivisor;
use cuda_minmax_kernels::reduce::params::{MERGE_LOADS, ThreadLayout};

/// With about `keys_per_lane` partial results for each merging lane.
pub fn make_thread_layout(
    columns: u64,
    threads_per_output: u64,
    keys_per_lane: usize,
) -> ThreadLayout {
    let (columns, threads) = (columns as u32, threads_per_output as u32);
    let lanes = threads
        .div_ceil(keys_per_lane as u32)
        .next_power_of_two()
        .min(1 << threads.ilog2())
        .min(32);
    ThreadLayout {
        columns: SmallDivisor::new(columns),
        threads_per_output: SmallDivisor::new(threads),
        merge_lanes_log2: lanes.ilog2(),
        uses_table: (threads > 1 && (columns > 1 || threads > lanes)).into(),
    }
}

/// The layout of a block that reads the input. Adjacent lanes merge with shuffles alone.
pub fn make_reader_layout(columns: u64, threads_per_output: u64) -> ThreadLayout {
    let is_a_run_of_lanes = columns == 1 && threads_per_output.is_power_of_two();
    make_thread_layout(columns, threads_per_output, if is_a_run_of_lanes { 1 } else { MERGE_LOADS })
}

/// The shared memory through which `threads` merge keys of `key_words` 32-bit words.
pub fn count_table_bytes(layout: ThreadLayout, threads: u64, key_words: u64) -> u64 {
    if layout.uses_table != 0 { threads * 4 * key_words.next_power_of_two() } else { 0 }
}
