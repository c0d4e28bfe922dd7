//! The reduction of a thread's lanes down consecutive rows, a batch of loads at a time.

use cuda_minmax::{min, unroll};

use super::lanes::{LaneLayout, load_lanes};
use super::ranking::Ranking;
use super::side::Side;

/// A thread's lanes in `count` rows, at least 1, that lie `pitch` elements apart.
#[derive(Clone, Copy)]
pub struct Rows<T> {
    pub first: *const T,
    pub layout: LaneLayout,
    pub pitch: u64,
    /// The position of the first.
    pub position: u64,
    pub count: u64,
}

/// Merges the first batch of `rows` into `scores`, and returns its length.
///
/// # Safety
///
/// There is a lane, and the lanes of those rows are readable global memory.
#[inline(always)]
pub unsafe fn merge_rows<R: Ranking>(
    side: &Side,
    scores: &mut R::Scores,
    rows: Rows<R::Element>,
) -> u32 {
    // SAFETY: the caller's guarantee is the same.
    unsafe {
        match (rows.layout.is_vector, R::LANES) {
            (true, _) => merge_batch::<R, 8>(side, scores, rows),
            // Single elements take a register each while they are in flight.
            (false, 8) => merge_batch::<R, 2>(side, scores, rows),
            (false, _) => merge_batch::<R, 4>(side, scores, rows),
        }
    }
}

/// # Safety
///
/// As for [`merge_rows`].
#[inline(always)]
unsafe fn merge_batch<R: Ranking, const N: usize>(
    side: &Side,
    scores: &mut R::Scores,
    rows: Rows<R::Element>,
) -> u32 {
    // A short batch repeats its last row.
    let last = min(rows.count, N as u64) as u32 - 1;
    let indices: [u32; N] = unroll::from_fn(|index| min(index as u32, last));
    let addresses = unroll::map(indices, |index| {
        rows.first.wrapping_add((u64::from(index) * rows.pitch) as usize)
    });
    // SAFETY: the caller guarantees the rows.
    let elements = unsafe { load_lanes::<R, N>(addresses, rows.layout) };
    unroll::for_each::<N>(
        #[inline(always)]
        |item| {
            let (keys, position) =
                (R::encode(side, elements[item]), rows.position + u64::from(indices[item]));
            *scores = R::merge(*scores, R::score_lanes(side, keys, position));
        },
    );
    last + 1
}
