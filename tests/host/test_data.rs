//! Input whose extreme changes along an axis. In independent samples it soon stops changing, which
//! hides a wrong carry or a wrong boundary.

use cuda_minmax_testkit::value::Type;
use fastrand::Rng;

use crate::test_view::{TestView, pick_log_uniform};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// [`Type::sample`].
    Sample,
    Ascending,
    Descending,
    Sawtooth,
    RandomWalk,
    /// A constant, with sparse random elements.
    Spikes,
    /// Mostly one of the values that a kernel may use for "empty": the least, the greatest, or 0.
    Identities,
}

impl Pattern {
    pub fn random(rng: &mut Rng) -> Self {
        use Pattern::*;
        let patterns = [Ascending, Descending, Sawtooth, RandomWalk, Spikes, Identities];
        patterns.get(rng.usize(..9)).copied().unwrap_or(Sample)
    }

    /// The bits of a buffer for `view`, with this pattern along each of `axes`.
    pub fn create_buffer(
        self,
        rng: &mut Rng,
        ty: Type,
        view: &TestView,
        axes: &[usize],
    ) -> Vec<u64> {
        let (buffer_length, count) = (view.count_buffer_elements(), view.shape.iter().product());
        let max_rank = get_max_rank(ty);
        let mut elements = match self {
            Self::Sample => return ty.sample(rng, buffer_length),
            Self::Spikes => {
                let (background, period) = (rng.u64(..=max_rank), pick_log_uniform(rng, count) + 1);
                let pick_rank =
                    |_| if rng.usize(..period) == 0 { rng.u64(..=max_rank) } else { background };
                (0..count).map(pick_rank).map(|rank| convert_rank(ty, rank)).collect()
            }
            Self::Identities => {
                let mut values = [convert_rank(ty, 0), convert_rank(ty, max_rank), 0];
                rng.shuffle(&mut values);
                let period = pick_log_uniform(rng, 4 * count);
                let pick_bits =
                    |_| values[if rng.usize(..period) == 0 { rng.usize(..3) } else { 0 }];
                (0..count).map(pick_bits).collect()
            }
            _ => {
                let levels = self.create_levels(rng, &view.shape, axes);
                quantize_levels(rng, ty, &levels)
            }
        };
        insert_edge_values(rng, ty, &mut elements);

        // Padding alternates between the limits, so that a read of it changes a result.
        let limits = [convert_rank(ty, 0), convert_rank(ty, max_rank)];
        let mut bits = Vec::from_iter((0..buffer_length).map(|index| limits[index % 2]));
        for (index, element) in view.iter_buffer_indices().zip(elements) {
            bits[index] = element;
        }
        bits
    }

    /// For each element in row-major order, the sum of one term for each axis.
    fn create_levels(self, rng: &mut Rng, shape: &[usize], axes: &[usize]) -> Vec<f64> {
        let noise = [0.0, 0.0, 3.0, 50.0][rng.usize(..4)];
        let mut levels = vec![0.0];
        for (axis, &size) in shape.iter().enumerate() {
            let (period, mut walk) = (pick_log_uniform(rng, size) + 1, 0.0);
            let terms = Vec::from_iter((0..size).map(|position| match self {
                _ if !axes.contains(&axis) => 20.0 * rng.f64(),
                Self::Ascending => position as f64,
                Self::Descending => -(position as f64),
                Self::Sawtooth => (position % period) as f64,
                _ => {
                    walk += 20.0 * (rng.f64() - 0.5);
                    walk
                }
            }));
            levels = levels.iter().flat_map(|sum| terms.iter().map(move |it| sum + it)).collect();
        }
        levels.into_iter().map(|level| level + noise * rng.f64()).collect()
    }
}

/// The number of values of `ty` besides NaN, less one.
fn get_max_rank(ty: Type) -> u64 {
    if ty.is_float() { 2 * ty.bits_of(f64::INFINITY) + 1 } else { u64::MAX >> (64 - 8 * ty.size()) }
}

/// The bits of the value that has `rank` values below it.
fn convert_rank(ty: Type, rank: u64) -> u64 {
    let sign = 1 << (8 * ty.size() - 1);
    match ty {
        Type::Unsigned(_) => rank,
        Type::Signed(_) => rank ^ sign,
        _ => {
            let infinity = ty.bits_of(f64::INFINITY);
            if rank <= infinity { sign | (infinity - rank) } else { rank - infinity - 1 }
        }
    }
}

/// Maps `levels` monotonically onto all of `ty`, onto adjacent values, or onto a few with many ties.
fn quantize_levels(rng: &mut Rng, ty: Type, levels: &[f64]) -> Vec<u64> {
    let lowest = levels.iter().copied().fold(f64::INFINITY, f64::min);
    let extent = levels.iter().fold(1.0, |extent, level| f64::max(extent, level - lowest));
    let max_rank = get_max_rank(ty);
    let span = [max_rank, max_rank, extent as u64, rng.u64(1..40)][rng.usize(..4)].min(max_rank);
    // A span in the middle crosses the zeros, or the sign bit.
    let first_rank = [(max_rank - span) / 2, rng.u64(..=max_rank - span)][rng.usize(..2)];
    let get_rank = |level| first_rank + span.min(((level - lowest) / extent * span as f64) as u64);
    levels.iter().map(|&level| convert_rank(ty, get_rank(level))).collect()
}

/// Sometimes adds a few edge values, or a run of one at either end. For floats, most are NaN.
fn insert_edge_values(rng: &mut Rng, ty: Type, elements: &mut [u64]) {
    let (edges, count) = (ty.edges(), elements.len());
    let is_nan = ty.is_float() && rng.bool();
    let edge = if is_nan { ty.bits_of(f64::NAN) } else { edges[rng.usize(..edges.len())] };
    match rng.u32(..12) {
        0 => elements[..rng.usize(..=count)].fill(edge),
        1 => elements[rng.usize(..=count)..].fill(edge),
        2 | 3 => (0..rng.u32(1..4)).for_each(|_| elements[rng.usize(..count)] = edge),
        _ => {}
    }
}

#[test]
fn ranks_ascend_from_the_least_value_to_the_greatest() {
    use cuda_minmax_testkit::oracle::Rule;
    use cuda_minmax_testkit::stable_sort::get_identity;

    let [min, max] = [false, true].map(|greatest| Rule { greatest, nan_wins: true });
    for ty in cuda_minmax_testkit::value::ELEMENTS.map(Type::named) {
        let last = get_max_rank(ty);
        let values = [0, 1, last / 2, last / 2 + 1, last - 1, last]
            .map(|rank| ty.of_bits(convert_rank(ty, rank)));
        assert!(values.is_sorted_by(|&a, &b| max.pick(a, b) != a), "{ty:?}: {values:?}");
        assert_eq!([values[0], values[5]], [get_identity(max, ty), get_identity(min, ty)]);
    }
}
