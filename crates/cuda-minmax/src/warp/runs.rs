//! Segmented scans and reductions within a warp.

use bytemuck::Pod;

use super::{ALL, get_higher_lanes, get_last_lane, merge_keys};
use crate::isa::simt;
use crate::reducible::Key;
use crate::{Group, Reducible, shuffle};

/// The warp cut into runs of consecutive lanes, each reduced apart. The first lane of a run is its
/// head.
///
/// All runs of a warp work in step: every lane makes the same calls. A block's last warp may be
/// short, but no lane below a calling lane may have exited.
///
/// ```no_run
/// use cuda_minmax::{Group, atomic, op, warp::Runs};
///
/// /// One atomic for each run of lanes with the same `row`.
/// unsafe fn update_row_maximum(maxima: *mut f32, row: u32, x: f32) {
///     let mut runs = Runs::of_equal_keys(row);
///     let maximum = runs.reduce(op::Max, x);
///     if runs.is_head() {
///         unsafe { atomic::reduce(op::Max, maxima.add(row as usize), maximum) };
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Runs {
    heads: u32,
}

impl Runs {
    /// A run starts at lane 0, and at each lane that passes `true`.
    #[inline(always)]
    pub fn from_heads(is_head: bool) -> Self {
        Self { heads: simt::ballot(ALL, is_head) | 1 }
    }

    /// A run starts at lane 0, and at each lane whose `key` differs from that of the lane below.
    /// Equal keys that are not adjacent are in different runs.
    #[inline(always)]
    pub fn of_equal_keys<K: Pod + PartialEq>(key: K) -> Self {
        Self::from_heads(shuffle::up(key, 1) != key)
    }

    /// Bit `n` is set if lane `n` starts a run. Bit 0 always is.
    #[inline(always)]
    pub fn heads(self) -> u32 {
        self.heads
    }

    /// Whether this lane starts a run.
    #[inline(always)]
    pub fn is_head(self) -> bool {
        self.heads >> simt::lane() & 1 == 1
    }

    /// The inclusive [`scan`](super::scan) within each run, at the same cost.
    #[inline(always)]
    pub fn scan<O, T: Reducible<O>>(self, _op: O, x: T) -> T {
        T::from_key(self.scan_keys(x.to_key()))
    }

    #[inline(always)]
    fn scan_keys<K: Key>(self, key: K) -> K {
        let first_lane = get_last_lane(self.heads & !get_higher_lanes());
        merge_keys(key, 32, |word, distance| simt::shuffle_up_from(ALL, word, distance, first_lane))
    }
}

impl Group for Runs {
    #[inline(always)]
    fn best<K: Key>(&mut self, key: K) -> K {
        // A run also ends before the first lane that a short warp lacks.
        let ends = (self.heads | !simt::ballot(ALL, true)) & get_higher_lanes();
        let last_lane = ends.trailing_zeros() - 1;
        self.scan_keys(key).map_words(|word| simt::shuffle(ALL, word, last_lane))
    }
}

/// The extreme of `x` over this lane's run, in every lane of the run. A run starts at lane 0, and
/// at each lane whose `is_head` is true. See [`Runs`].
#[inline(always)]
pub fn segmented_reduce<O, T: Reducible<O>>(op: O, x: T, is_head: bool) -> T {
    Runs::from_heads(is_head).reduce(op, x)
}
