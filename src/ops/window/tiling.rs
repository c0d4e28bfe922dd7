//! The tiles of one pass over an array.

use cuda_minmax_kernels::window::entries::select_kernel;
use cuda_minmax_kernels::window::params::{CHUNK_LENGTH, count_group_words, count_shared_words};

use crate::DType;
use crate::runtime::Target;

const CHUNK: u64 = CHUNK_LENGTH as u64;
/// Block sizes to try, each with its relative cost for a word. Larger blocks overlap their loads with
/// each other's work less.
const BLOCK_COSTS: [(u32, f64); 4] = [(128, 1.0), (256, 1.0), (512, 1.08), (1024, 1.35)];
/// What each row of a tile costs beyond its own bytes, in sectors that it shares with a neighbour.
const ROW_OVERHEAD_BYTES: f64 = 24.0;

/// The positions that a window covers on each side of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub before: u64,
    pub after: u64,
}

impl Reach {
    pub fn size(self) -> u64 {
        self.before + 1 + self.after
    }
}

/// A window over consecutive slabs, each a matrix whose last row may be short.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub slab_count: u64,
    pub slab_length: u64,
    pub pitch: u64,
    /// Along x and y.
    pub reach: [Reach; 2],
}

/// Pairs are `[x, y]`.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub thread_count: u32,
    pub tile_shape: [u64; 2],
    pub result_shape: [u64; 2],
    pub tiles_per_slab: [u64; 2],
    /// The slabs in a tile, and the tile's rows from one to the next.
    pub stacked_slabs: u64,
    pub slab_period: u64,
    /// In proportion to the time.
    pub cost: f64,
}

/// What limits the tiles of one element type.
pub struct Tiler {
    pub group_words: u64,
    pub word_bytes: u32,
    element_size: usize,
    max_threads: u32,
    shared_bytes: u32,
}

impl Tiler {
    pub fn new(target: Target, dtype: DType) -> Self {
        let word_bytes = dtype.size().max(4) as u32;
        // Padding takes at most as much as the tile.
        let shared_limit = target.shared_bytes / word_bytes / (2 * CHUNK_LENGTH as u32 + 2);
        let max_threads =
            select_kernel(dtype).attributes.max_threads.min(1 << shared_limit.ilog2());
        Self {
            group_words: count_group_words(dtype.size()) as u64,
            word_bytes,
            element_size: dtype.size(),
            max_threads: target.limit_threads(max_threads),
            shared_bytes: target.shared_bytes,
        }
    }

    /// The longest window along x, or along y with this `pitch`, that leaves half of a tile as results.
    pub fn get_size_limit(&self, pitch: Option<u64>) -> u64 {
        let width = pitch.map_or(1, |pitch| pitch.next_multiple_of(self.group_words).min(32));
        (u64::from(self.max_threads) * CHUNK / (2 * width)).max(8)
    }

    /// The cheapest tiling, if the window fits in a tile.
    pub fn choose_tiling(&self, pass: &Pass) -> Option<Tiling> {
        let block_sizes = BLOCK_COSTS.map(|(threads, cost)| (threads.min(self.max_threads), cost));
        let tilings = block_sizes.into_iter().flat_map(|(threads, word_cost)| {
            let capacity = u64::from(threads) * CHUNK;
            let widest = if pass.reach[1].size() > 1 { threads.into() } else { capacity };
            // Without a halo along y, a tile is best as wide as it can be.
            let width_count =
                if pass.reach[1].size() > 1 { (widest / self.group_words).ilog2() + 1 } else { 1 };
            (0..width_count).filter_map(move |halvings| {
                self.fit_tiles(pass, capacity, widest >> halvings, word_cost)
            })
        });
        tilings.min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// Tiles of at most `capacity` words and `max_width`, shrunk to cover a slab evenly.
    fn fit_tiles(
        &self,
        pass: &Pass,
        capacity: u64,
        max_width: u64,
        word_cost: f64,
    ) -> Option<Tiling> {
        let [reach_x, reach_y] = pass.reach;
        let fit_axis = |length: u64, limit: u64, halo: u64, result_unit: u64, tile_unit: u64| {
            let max_results =
                (limit / tile_unit * tile_unit).checked_sub(halo).filter(|&it| it != 0)?;
            let tile_count = length.div_ceil(max_results);
            let results = length.div_ceil(tile_count).next_multiple_of(result_unit);
            Some(((results + halo).next_multiple_of(tile_unit), results, tile_count))
        };
        let group = self.group_words;
        let halo_x = reach_x.before.next_multiple_of(group) + reach_x.after.next_multiple_of(group);
        let (width, result_width, columns) = fit_axis(pass.pitch, max_width, halo_x, group, group)?;
        let height_unit = if reach_y.size() > 1 { CHUNK } else { 1 };
        let row_count = pass.slab_length.div_ceil(pass.pitch);
        let (max_height, halo_y) =
            (capacity / width / height_unit * height_unit, reach_y.size() - 1);
        let (mut height, mut result_height, rows) =
            fit_axis(row_count, max_height, halo_y, 1, height_unit)?;
        let period = row_count + reach_y.before.max(reach_y.after);
        let stacked_slabs =
            (max_height.saturating_sub(row_count + halo_y) / period + 1).min(pass.slab_count);
        if stacked_slabs > 1 {
            result_height = (stacked_slabs - 1) * period + row_count;
            height = (result_height + halo_y).next_multiple_of(height_unit);
        }

        let thread_count = (width * height).div_ceil(CHUNK) as u32;
        let shared_words = count_shared_words(width as u32, reach_y.size() as u32, thread_count);
        debug_assert!(shared_words * self.word_bytes <= self.shared_bytes);
        let row_bytes = (result_width * self.element_size as u64) as f64;
        let row_cost = if columns == 1 { 1.0 } else { 1.0 + ROW_OVERHEAD_BYTES / row_bytes };
        let words = (pass.slab_count.div_ceil(stacked_slabs) * columns * rows) as f64
            * f64::from(thread_count.next_multiple_of(32));
        Some(Tiling {
            thread_count,
            tile_shape: [width, height],
            result_shape: [result_width, result_height],
            tiles_per_slab: [columns, rows],
            stacked_slabs,
            slab_period: if stacked_slabs > 1 { period } else { height },
            cost: words * word_cost * row_cost,
        })
    }
}
