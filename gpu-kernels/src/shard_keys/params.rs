//! What the host passes to the kernels.

/// The length of the longest axis that keys can index.
pub const MAX_POSITIONS: u64 = u32::MAX as u64 - 1;

/// The index that comes out of a key if no shard had a result, or one had an index outside its
/// positions. The value beside it means nothing.
pub const NO_INDEX: u64 = u64::MAX;

/// The parameter of both kernels.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ShardKeysParams {
    /// The extremes.
    pub values: *mut u8,
    /// Their positions: within the shard when packing, on the whole axis after unpacking.
    pub indices: *mut u64,
    /// The keys.
    pub keys: *mut u64,
    /// The length of each array.
    pub count: u64,
    /// The shard's first position.
    pub shard_start: u32,
    /// Its length. It ends at or before [`MAX_POSITIONS`].
    pub shard_len: u32,
    /// Non-zero if the greater value wins.
    pub greatest: u32,
    /// Non-zero if a NaN wins.
    pub propagates_nan: u32,
}
