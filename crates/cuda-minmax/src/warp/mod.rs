//! Reductions and scans within a warp.
//!
//! Every lane that has not exited must make the call. A block's last warp may be short. To reduce
//! inside a branch, use [`Lanes`].

mod runs;

pub use runs::{Runs, segmented_reduce};

use crate::isa::simt;
use crate::op::Op;
use crate::reducible::Key;
use crate::shuffle::ladder;
pub use crate::top_k::warp_top_k as top_k;
use crate::{Element, Group, Index, Reducible, select};

pub(crate) const ALL: u32 = u32::MAX;

/// The mask of the lanes above this one.
#[inline(always)]
pub(crate) fn get_higher_lanes() -> u32 {
    !1 << simt::lane()
}

/// The highest lane of `mask`; meaningless if it is empty.
#[inline(always)]
pub(crate) fn get_last_lane(mask: u32) -> u32 {
    mask.leading_zeros() ^ 31
}

/// The extreme of `x` over the warp, in every lane.
#[inline(always)]
pub fn reduce<O, T: Reducible<O>>(op: O, x: T) -> T {
    Warp.reduce(op, x)
}

/// The lowest `index` in the warp whose `x` is the extreme, and that `x`, in every lane.
#[inline(always)]
pub fn arg_reduce<O: Op, T: Element, I: Index>(op: O, x: T, index: I) -> (T, I) {
    Warp.arg_reduce(op, x, index)
}

/// The running extreme: lane `n` gets that of lanes 0 to `n`, none of which may have exited.
#[inline(always)]
pub fn scan<O, T: Reducible<O>>(_op: O, x: T) -> T {
    T::from_key(scan_tiles(x.to_key(), 32))
}

/// The lanes for which `condition` holds, as bits: `__ballot_sync`.
#[inline(always)]
pub fn ballot(condition: bool) -> u32 {
    simt::ballot(ALL, condition)
}

/// Waits for every lane, and makes their writes visible to each other: `__syncwarp()`.
#[inline(always)]
pub fn barrier() {
    simt::warp_barrier();
}

/// The whole warp, as a [`Group`].
#[derive(Clone, Copy, Debug)]
pub struct Warp;

impl Group for Warp {
    #[inline(always)]
    fn best<K: Key>(&mut self, key: K) -> K {
        if simt::has_redux() { key.redux(ALL) } else { Tile::new::<32>().best(key) }
    }

    #[inline(always)]
    fn reduce<O, T: Reducible<O>>(&mut self, _op: O, x: T) -> T {
        if simt::has_redux() { x.redux(ALL) } else { T::from_key(self.best(x.to_key())) }
    }
}

/// The warp cut into runs of 1, 2, 4, 8, 16 or 32 lanes, each reduced apart.
///
/// All tiles of a warp work in step: every lane makes the same calls.
///
/// ```no_run
/// use cuda_minmax::{Group, op, warp::Tile};
///
/// fn scale_of_eight(x: f32) -> f32 {
///     Tile::new::<8>().reduce_magnitude(op::Max, x) / 127.0
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    width: u32,
    present: u32,
}

impl Tile {
    /// Tiles of `WIDTH` lanes. No lane may exit between this call and the tile's last use.
    #[inline(always)]
    pub fn new<const WIDTH: u32>() -> Self {
        Self::of_log2(check_width::<WIDTH>().ilog2())
    }

    /// As [`new`](Self::new), with a width known at run time: 2 to the power `log2`, at most 32.
    #[inline(always)]
    pub fn of_log2(log2: u32) -> Self {
        Self { width: 1 << log2.min(5), present: simt::ballot(ALL, true) }
    }

    /// Tiles of `WIDTH` lanes of a warp that is known to be full. Unlike [`new`](Self::new), it has
    /// no vote and no path for missing lanes.
    ///
    /// # Safety
    ///
    /// All 32 lanes of the warp exist, and none exits before the tile's last use.
    #[inline(always)]
    pub unsafe fn in_full_warp<const WIDTH: u32>() -> Self {
        Self { width: check_width::<WIDTH>(), present: ALL }
    }

    /// [`scan`] within each tile.
    #[inline(always)]
    pub fn scan<O, T: Reducible<O>>(&self, _op: O, x: T) -> T {
        T::from_key(scan_tiles(x.to_key(), self.width))
    }
}

/// `WIDTH`, or a compile error if no tile has it.
#[inline(always)]
const fn check_width<const WIDTH: u32>() -> u32 {
    const { assert!(WIDTH.is_power_of_two() && WIDTH <= 32, "WIDTH must be 1, 2, 4, 8, 16 or 32") };
    WIDTH
}

impl Group for Tile {
    #[inline(always)]
    fn best<K: Key>(&mut self, key: K) -> K {
        // The same for the whole warp, so this branch cannot split it.
        if self.present != ALL {
            return butterfly_with_gaps(key, self.present, self.width);
        }
        merge_keys(key, self.width, |word, distance| simt::shuffle_xor(ALL, word, distance))
    }

    #[inline(always)]
    fn reduce<O, T: Reducible<O>>(&mut self, _op: O, x: T) -> T {
        if self.present == ALL
            && let Some(result) = x.butterfly(self.width)
        {
            return result;
        }
        T::from_key(self.best(x.to_key()))
    }
}

/// Any set of lanes of one warp. Only its members call it.
///
/// ```no_run
/// use cuda_minmax::{Group, op, warp::Lanes};
///
/// fn nearest_hit(hit: bool, distance: f32) -> Option<f32> {
///     let mut alike = Lanes::agreeing_on(hit);
///     hit.then(|| alike.reduce(op::Min, distance))
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    mask: u32,
}

impl Lanes {
    /// The lanes that happen to run this call together. The hardware may split a branch's lanes
    /// into several such sets, so use it where any grouping gives a right result.
    #[inline(always)]
    #[track_caller]
    pub fn active() -> Self {
        Self { mask: simt::active_mask() }
    }

    /// The lanes whose `condition` equals this lane's. The whole warp makes this call.
    #[inline(always)]
    pub fn agreeing_on(condition: bool) -> Self {
        let (yes, no) = (simt::ballot(ALL, condition), simt::ballot(ALL, !condition));
        Self { mask: select(condition, yes, no) }
    }

    /// The lanes whose bits are set.
    ///
    /// # Safety
    ///
    /// `mask` names the calling lane, and every lane that it names exists and uses the same mask.
    #[inline(always)]
    pub unsafe fn from_mask(mask: u32) -> Self {
        Self { mask }
    }

    /// Bit `n` is set if lane `n` is a member.
    #[inline(always)]
    pub fn mask(self) -> u32 {
        self.mask
    }

    /// Whether this lane is the one member that acts for the set.
    #[inline(always)]
    pub fn is_leader(self) -> bool {
        simt::lane() == self.leader()
    }

    #[inline(always)]
    fn leader(self) -> u32 {
        get_last_lane(self.mask)
    }

    /// Whether `condition` holds in every member.
    #[inline(always)]
    pub fn all(self, condition: bool) -> bool {
        simt::ballot(self.mask, condition) == self.mask
    }

    /// Whether all members pass the same value.
    #[inline(always)]
    pub(crate) fn all_equal(self, value: u64) -> bool {
        let agrees = |word| simt::shuffle(self.mask, word, self.leader()) == word;
        self.all(agrees(value as u32) & agrees((value >> 32) as u32))
    }
}

impl Group for Lanes {
    #[inline(always)]
    fn best<K: Key>(&mut self, key: K) -> K {
        if simt::has_redux() {
            key.redux(self.mask)
        } else {
            butterfly_with_gaps(key, self.mask, 32)
        }
    }
}

/// Merges with the key that `fetch` brings from 1, 2, 4... lanes away, while below `width`.
#[inline(always)]
fn merge_keys<K: Key>(key: K, width: u32, fetch: impl Fn(u32, u32) -> u32) -> K {
    ladder(
        key,
        width,
        #[inline(always)]
        |key, distance| key.best(key.map_words(|word| fetch(word, distance))),
    )
}

/// After the step at `distance`, each member of an aligned run of twice that many lanes has the
/// run's result. So any member of the other half can stand in for a missing partner.
#[inline(always)]
fn butterfly_with_gaps<K: Key>(mut key: K, members: u32, width: u32) -> K {
    // A bound that is known only at run time keeps this rare path a loop, and so small.
    let (lane, end) = (simt::lane(), width.min(32 - members.leading_zeros()));
    let mut distance = 1;
    while distance < end {
        let other_half = members & ((1 << distance) - 1) << ((lane ^ distance) & !(distance - 1));
        let partner = select(other_half == 0, lane, get_last_lane(other_half));
        key = key.best(key.map_words(|word| simt::shuffle(members, word, partner)));
        distance *= 2;
    }
    key
}

#[inline(always)]
pub(crate) fn scan_tiles<K: Key>(key: K, width: u32) -> K {
    merge_keys(key, width, |word, distance| simt::shuffle_up(ALL, word, distance, width))
}
