//! A read and the subjects to align it with.

use real_kernels_device::smith_waterman::*;

use crate::Job;
use crate::job::bytes;

const BLOCK: usize = 128;

/// `count` subjects, a multiple of 256, of `length` letters. Each holds a damaged copy of the read,
/// so that the best alignments have gaps.
pub fn job(count: usize, length: usize) -> Job {
    assert!(count.is_multiple_of(2 * BLOCK) && length > QUERY);
    let mut rng = fastrand::Rng::with_seed(1);
    let query = [(); QUERY].map(|()| LETTERS[rng.usize(..4)]);
    let (mut side_by_side, mut scores) = (vec![0; count * length], Vec::new());
    for index in 0..count {
        let mut subject: Vec<i16> = (0..length).map(|_| LETTERS[rng.usize(..4)]).collect();
        let (start, damage) = (rng.usize(..length - QUERY), rng.usize(..QUERY - 3));
        subject[start..][..QUERY].copy_from_slice(&query);
        let rest = &mut subject[start + damage..];
        if rng.bool() {
            rest.rotate_left(rng.usize(..4))
        } else {
            rest.rotate_right(rng.usize(..4))
        }
        scores.push(align(&query, &subject));
        for (place, letter) in subject.into_iter().enumerate() {
            side_by_side[place * count + index] = letter;
        }
    }
    Job {
        name: "smith_waterman",
        ty: "i16",
        inputs: vec![bytes(&query), bytes(&side_by_side)],
        expected: vec![bytes(&scores)],
        size: length as u32,
        grid: [(count / BLOCK) as u32, 1],
        block: BLOCK as u32,
        packing: 2,
    }
}

/// Gotoh's recurrence, row by row.
fn align(query: &[i16], subject: &[i16]) -> i16 {
    let (mut above, mut gap_down) = (vec![0; subject.len()], vec![OPEN; subject.len()]);
    let mut best = 0;
    for a in query {
        let (mut diagonal, mut left, mut gap_across) = (0, 0, OPEN);
        for ((b, above), gap_down) in subject.iter().zip(&mut above).zip(&mut gap_down) {
            gap_across = (gap_across + EXTEND).max(left + OPEN);
            *gap_down = (*gap_down + EXTEND).max(*above + OPEN);
            let aligned = diagonal + if a == b { MATCH } else { MISMATCH };
            left = aligned.max(gap_across).max(*gap_down).max(0);
            diagonal = std::mem::replace(above, left);
            best = best.max(left);
        }
    }
    best
}
