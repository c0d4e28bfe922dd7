//! Limits a kernel's occupancy through its shared memory.
//!
//! With programmatic dependent launch, blocks that start while the previous kernel still runs go
//! wherever room comes free, so some multiprocessors get several times their share. To prevent that,
//! the blocks of a small grid each ask for so much that one more would not fit.

use cuda_minmax_kernels::reduce::entries::Strategy;

use super::grid::GridLayout;
use crate::runtime::Target;

/// The driver keeps this much of a multiprocessor's shared memory for each block.
const RESERVED_BYTES: u32 = 1 << 10;
/// More than the granularity to which a block's share is rounded.
const GRANULARITY_BYTES: u32 = 256;
/// From sm_90 on, the driver rounds a carveout up to one of these.
const CARVEOUTS_KIB: [u32; 9] = [8, 16, 32, 64, 100, 132, 164, 196, 228];
/// The most blocks for each multiprocessor that are worth spreading evenly.
const MAX_LIMITED_ROW_BLOCKS: u32 = 4;
const MAX_LIMITED_TILE_BLOCKS: u32 = 10;

/// The shared memory that a kernel's blocks have between them on a multiprocessor.
pub fn get_carveout_bytes(target: Target, strategy: Strategy) -> u64 {
    u64::from(target.shared_bytes)
        * u64::from(strategy.get_attributes().shared_memory_carveout.unwrap_or(100))
        / 100
}

pub struct OccupancyLimiter {
    multiprocessors: u32,
    max_limited_blocks: u32,
    /// The carveout that the driver sets.
    rounded_carveout: u32,
    /// The one that it was asked for.
    requested_carveout: u32,
}

impl OccupancyLimiter {
    pub fn new(target: Target, strategy: Strategy) -> Self {
        let percentage = strategy.get_attributes().shared_memory_carveout.unwrap_or(0);
        Self {
            multiprocessors: target.multiprocessors,
            max_limited_blocks: match strategy {
                _ if !target.has_dependent_launch => 0,
                Strategy::Tiles => MAX_LIMITED_TILE_BLOCKS,
                _ => MAX_LIMITED_ROW_BLOCKS,
            },
            rounded_carveout: round_carveout(get_carveout_bytes(target, strategy) as u32),
            requested_carveout: round_carveout(target.shared_bytes) * percentage / 100,
        }
    }

    /// The dynamic shared memory to launch with.
    pub fn pad_shared_bytes(&self, layout: &GridLayout) -> u32 {
        if layout.reading_blocks > u64::from(self.max_limited_blocks * self.multiprocessors) {
            return layout.shared_bytes;
        }
        let one_more = (layout.reading_blocks as u32).div_ceil(self.multiprocessors) + 1;
        let available = self.rounded_carveout.saturating_sub(one_more * RESERVED_BYTES);
        // On an H100 the driver takes a larger carveout if one more block would fit the requested one,
        // and there it does not count its own bytes.
        layout
            .shared_bytes
            .max(available.max(self.requested_carveout) / one_more + GRANULARITY_BYTES)
    }
}

fn round_carveout(bytes: u32) -> u32 {
    CARVEOUTS_KIB
        .into_iter()
        .map(|kib| kib << 10)
        .find(|&carveout| carveout >= bytes)
        .unwrap_or(bytes)
}
