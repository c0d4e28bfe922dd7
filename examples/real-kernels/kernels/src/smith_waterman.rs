//! Smith-Waterman with affine gaps: the best local score of one read against many subjects.

use bytemuck::Pod;
use cuda_minmax::{I16x2, global, thread};

use crate::{Branchless, Ordinary, Widened, column};

/// The read's length. A column of the score matrix fits in registers.
pub const QUERY: usize = 32;
/// The score of two equal letters.
pub const MATCH: i16 = 2;
/// The score of two other letters.
pub const MISMATCH: i16 = -3;
/// The score of a gap's first letter.
pub const OPEN: i16 = -5;
/// The score of each further one.
pub const EXTEND: i16 = -2;
/// The codes of the four bases. Any two differ in a bit that is worth more than a mismatch costs.
pub const LETTERS: [i16; 4] = [0, 16, 32, 48];

/// The kernel's min and max logic.
#[allow(missing_docs)]
pub trait Ops {
    /// A letter or a score of each subject that a thread takes, as it lies in memory.
    type Stored: Pod;
    /// The same in a register.
    type Cell: Copy;
    fn load(stored: Self::Stored) -> Self::Cell;
    fn store(cell: Self::Cell) -> Self::Stored;
    fn splat(value: i16) -> Self::Cell;
    fn max(a: Self::Cell, b: Self::Cell) -> Self::Cell;
    /// `max(a + b, c)`.
    fn add_max(a: Self::Cell, b: Self::Cell, c: Self::Cell) -> Self::Cell;
    /// [`MATCH`] or [`MISMATCH`].
    fn compare(a: Self::Cell, b: Self::Cell) -> Self::Cell;
}

/// Two subjects for each thread, one in each half of a word.
impl Ops for Branchless {
    type Stored = I16x2;
    type Cell = I16x2;

    fn load(stored: I16x2) -> I16x2 {
        stored
    }

    fn store(cell: I16x2) -> I16x2 {
        cell
    }

    fn splat(value: i16) -> I16x2 {
        I16x2::splat(value)
    }

    fn max(a: I16x2, b: I16x2) -> I16x2 {
        cuda_minmax::max(a, b)
    }

    fn add_max(a: I16x2, b: I16x2, c: I16x2) -> I16x2 {
        cuda_minmax::add_max(a, b, c)
    }

    fn compare(a: I16x2, b: I16x2) -> I16x2 {
        // -1 in a lane where the letters are equal, and at most -17 elsewhere.
        let alike = I16x2::from_bits(!(a.to_bits() ^ b.to_bits()));
        Self::add_max(alike, Self::splat(MATCH + 1), Self::splat(MISMATCH))
    }
}

macro_rules! scalar_ops {
    ($($set:ty: $cell:ty),*) => {$(
        impl Ops for $set {
            type Stored = i16;
            type Cell = $cell;

            fn load(stored: i16) -> $cell {
                stored.into()
            }

            fn store(cell: $cell) -> i16 {
                cell as i16
            }

            fn splat(value: i16) -> $cell {
                value.into()
            }

            fn max(a: $cell, b: $cell) -> $cell {
                a.max(b)
            }

            fn add_max(a: $cell, b: $cell, c: $cell) -> $cell {
                (a + b).max(c)
            }

            fn compare(a: $cell, b: $cell) -> $cell {
                Self::splat(if a == b { MATCH } else { MISMATCH })
            }
        }
    )*};
}

scalar_ops!(Ordinary: i16, Widened: i32);

/// Scores subjects of `length` letters. They lie side by side: all first letters, then all second.
///
/// # Safety
///
/// The launch is 1-D. Each thread has `length` letters and a score, and `query` has [`QUERY`] letters.
#[inline(always)]
pub unsafe fn score<O: Ops>(
    query: *const i16,
    subjects: *const O::Stored,
    scores: *mut O::Stored,
    length: usize,
) {
    macro_rules! down_the_query {
        ($row:ident, $body:block) => {
            unrolled!(for $row in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31] $body)
        };
    }
    let threads = (thread::grid_shape()[0] * thread::block_shape()[0]) as usize;
    let [zero, open, extend] = [0, OPEN, EXTEND].map(O::splat);
    let mut read = [zero; QUERY];
    // SAFETY: the query has that many letters.
    down_the_query!(row, { read[row] = O::splat(unsafe { query.add(row).read() }) });

    // A gap's score leaves out `OPEN`, which is added where the gap ends.
    let (mut left, mut gap_across, mut best) = ([zero; QUERY], [zero; QUERY], zero);
    for place in 0..length {
        // SAFETY: the thread has `length` letters.
        let letter = O::load(unsafe { global::load(subjects.add(place * threads + column())) });
        let (mut diagonal, mut above, mut gap_down) = (zero, zero, zero);
        down_the_query!(row, {
            gap_across[row] = O::add_max(gap_across[row], extend, left[row]);
            gap_down = O::add_max(gap_down, extend, above);
            let aligned = O::add_max(diagonal, O::compare(read[row], letter), zero);
            above = O::add_max(O::max(gap_across[row], gap_down), open, aligned);
            diagonal = core::mem::replace(&mut left[row], above);
            best = O::max(best, above);
        });
        _ = diagonal;
    }
    // SAFETY: the thread has a score.
    unsafe { scores.add(column()).write(O::store(best)) };
}
