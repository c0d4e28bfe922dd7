//! Where a thread is. Linear indices run through x first, then y, then z, as warps do.

use crate::isa::emulation::Coordinates;
use crate::isa::simt::{self, coordinates};

/// `threadIdx`.
#[inline(always)]
pub fn position() -> [u32; 3] {
    coordinates(Coordinates::Thread)
}

/// `blockDim`.
#[inline(always)]
pub fn block_shape() -> [u32; 3] {
    coordinates(Coordinates::BlockSize)
}

/// `blockIdx`.
#[inline(always)]
pub fn block_position() -> [u32; 3] {
    coordinates(Coordinates::Block)
}

/// `gridDim`.
#[inline(always)]
pub fn grid_shape() -> [u32; 3] {
    coordinates(Coordinates::GridSize)
}

/// This thread's lane in its warp, 0 to 31.
#[inline(always)]
pub fn lane() -> u32 {
    simt::lane()
}

/// This thread's linear index in its block.
#[inline(always)]
pub fn index() -> u32 {
    let ([x, y, z], [width, height, _]) = (position(), block_shape());
    (z * height + y) * width + x
}

/// The number of threads in a block.
#[inline(always)]
pub fn block_size() -> u32 {
    let [width, height, depth] = block_shape();
    width * height * depth
}

/// This block's linear index in the grid.
#[inline(always)]
pub fn block_index() -> usize {
    let ([x, y, z], [width, height, _]) = (block_position(), grid_shape());
    (z * height + y) as usize * width as usize + x as usize
}

/// The number of blocks in the grid.
#[inline(always)]
pub fn block_count() -> usize {
    let [width, height, depth] = grid_shape();
    (height * depth) as usize * width as usize
}

/// This thread's linear index in the grid.
#[inline(always)]
pub fn global_index() -> usize {
    block_index() * block_size() as usize + index() as usize
}

/// `blockIdx.x * blockDim.x + threadIdx.x`: [`global_index`] for a 1-D launch, in one multiply-add.
#[inline(always)]
pub fn global_index_1d() -> usize {
    block_position()[0] as usize * block_shape()[0] as usize + position()[0] as usize
}

/// `gridDim.x * blockDim.x`: [`global_count`] for a 1-D launch, the step of a grid-stride loop.
#[inline(always)]
pub fn global_count_1d() -> usize {
    grid_shape()[0] as usize * block_shape()[0] as usize
}

/// The number of threads in the grid.
#[inline(always)]
pub fn global_count() -> usize {
    block_count() * block_size() as usize
}
