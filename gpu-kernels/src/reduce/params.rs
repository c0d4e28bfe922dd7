//! What the host passes to the kernels, and the constants that both sides plan by.

pub use super::tiles::params::*;
use crate::common::{DeviceAddress, IndexOutput, SmallDivisor, Span, StridedIndexer};

/// The most positions of an axis that one block may get, so that 30 bits count those of a
/// [`POST_GROUP`].
pub const MAX_CHUNK: u64 = 1 << 28;

/// Vectors that a thread of the kernel on rows loads before it uses the first.
pub const VECTORS_PER_THREAD: usize = 4;

/// Elements that a thread of the strided kernel loads before it uses the first.
pub const ELEMENTS_PER_THREAD: usize = 4;

/// Partial results that each lane loads per iteration, in a block that has read the input.
pub const MERGE_LOADS: usize = 4;

/// Partial results that each lane loads per iteration in a final-reduction block.
pub const FINAL_MERGE_LOADS: usize = 2;

/// The most axes that `outer` may be made of.
pub const MAX_OUTER_AXES: usize = 3;

/// From an index along `outer` to the byte offset of that slice.
pub type OuterIndexer = StridedIndexer<1, { MAX_OUTER_AXES - 1 }>;

/// What is done to an element before it is compared, so that one kernel serves every direction and
/// sign.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Transform {
    /// XORed into every 8 bytes of elements, and into results. It makes the least value the greatest
    /// and a signed integer unsigned.
    pub flip: u64,
    /// Non-zero to take elements as signed, and compare their absolute values.
    pub takes_magnitude: u32,
}

/// Where the results of one side go. Either array may be null.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Output {
    /// The extremes.
    pub values: DeviceAddress,
    /// Their indices.
    pub indices: IndexOutput,
}

/// The parameter of the kernels on rows and on tiles. Neighbours along `inner` are adjacent in
/// memory, and results are dense.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ReduceParams {
    /// The elements.
    pub input: Span,
    /// The size of the slowest axis.
    pub outer: u64,
    /// The size of the reduced axis, at least 1.
    pub len: u64,
    /// The size of the fastest axis.
    pub inner: u64,
    /// In bytes.
    pub axis_stride: u64,
    /// Positions for each of the blocks that share an axis.
    pub chunk: u64,
    /// What is compared.
    pub transform: Transform,
    /// How many blocks may start before the previous kernel ends, and should prefetch.
    pub prefetching_blocks: u32,
    /// For the greatest; or for the least, then the greatest.
    pub outputs: [Output; 2],
    /// Where each slice starts.
    pub outer_indexer: OuterIndexer,
    /// For the kernel on tiles.
    pub tile: TileParams,
    /// For blocks that share an axis there.
    pub split: SplitReduceParams,
}

/// The parameter of the strided kernel. Offsets count elements.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StridedReduceParams {
    /// The first element.
    pub values: DeviceAddress,
    /// Null, or a `u64` for each element, at the same offset: the index of a partial result.
    pub indices: DeviceAddress,
    /// What those count for in the index of a result.
    pub index_scale: u64,
    /// The number of results, at least 1.
    pub output_count: u64,
    /// The number of elements in each result, at least 1.
    pub position_count: u64,
    /// Positions for each block along the grid's y. Those at `y` write `y * output_count` further on.
    pub chunk: u64,
    /// What is compared.
    pub transform: Transform,
    /// Results for each block along the grid's x.
    pub outputs_per_block: u32,
    /// How a block's threads share those.
    pub thread_layout: ThreadLayout,
    /// For the greatest.
    pub output: Output,
    /// From a result's number to its offset in the input and in the output.
    pub output_indexer: StridedIndexer<2>,
    /// From a position to its offset in the input and its index.
    pub position_indexer: StridedIndexer<2>,
}

/// How a block's threads share its results. Thread indices count columns first, then the threads of
/// one result, then slices.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ThreadLayout {
    /// Results in a slice.
    pub columns: SmallDivisor,
    /// Threads that work on one result.
    pub threads_per_output: SmallDivisor,
    /// The logarithm of the lanes that merge their partial results: at most those threads, and 32.
    pub merge_lanes_log2: u32,
    /// Non-zero if those lanes get the partial results through shared memory. Else they are the
    /// result's own threads.
    pub uses_table: u32,
}
