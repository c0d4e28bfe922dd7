//! One thread's loads along a row, in batches of vectors.

use cuda_minmax::{add_min_relu, unroll};

use super::accumulator::{Accumulator, Batch};
use super::params::ReduceParams;
use super::source::Source;
use crate::common::PreviousKernelDone;
use crate::common::vector::Vectors;

/// Positions `first`, `first + step`... until the row's threads have covered `count`.
///
/// A position outside `0..=last` is clamped, which changes no result. So there is no head or tail to
/// handle, and every thread of a row runs the same number of iterations.
#[derive(Clone, Copy)]
pub struct StridedLoader {
    /// The address of position 0.
    pub origin: *const u8,
    pub first: i32,
    pub step: u32,
    pub last: u32,
    pub count: u32,
}

impl StridedLoader {
    #[inline(always)]
    fn get_positions<const D: usize>(&self, covered: u32) -> [u32; D] {
        let first = self.first + covered as i32;
        unroll::from_fn(|d| {
            add_min_relu(first, d as i32 * self.step as i32, self.last as i32) as u32
        })
    }

    #[inline(always)]
    fn get_addresses<T, const D: usize>(&self, positions: [u32; D]) -> [*const u8; D] {
        unroll::from_fn(|d| self.origin.wrapping_add(positions[d] as usize * size_of::<T>()))
    }

    /// Waits for the previous kernel, and accumulates vectors of `N` elements, `D` at a time.
    ///
    /// # Safety
    ///
    /// The vector at each position in `0..=last` lies within `params.input`.
    #[inline(always)]
    pub unsafe fn accumulate<
        S: Source,
        A: Accumulator<S::Value>,
        const N: usize,
        const D: usize,
    >(
        self,
        params: &ReduceParams,
    ) -> A::State {
        let (positions_per_batch, mut covered) = (D as u32 * self.step, 0);
        let first_positions = self.get_positions::<D>(0);
        let mut state = A::initialize::<N>(first_positions[0]);
        // SAFETY: the caller guarantees that the vectors are readable.
        let previous = unsafe {
            let addresses = self.get_addresses::<S::Stored, D>(first_positions);
            PreviousKernelDone::prefetch_and_wait(params.prefetching_blocks, addresses)
        };
        loop {
            let positions = self.get_positions(covered);
            let addresses = self.get_addresses::<S::Stored, D>(positions);
            covered += positions_per_batch;
            let vectors = Vectors::<S::Stored, N, D>::new(addresses, params.input);
            // Any sooner, and what the next kernel prefetches would leave the cache again.
            if covered >= self.count {
                previous.launch_dependents();
            }
            // SAFETY: as above.
            let stored = unsafe { vectors.load() };
            let vectors = unroll::from_fn(|d| S::to_values(stored[d], params.transform));
            state = A::accumulate(state, &Batch { vectors, positions });
            if covered >= self.count {
                return state;
            }
        }
    }
}
