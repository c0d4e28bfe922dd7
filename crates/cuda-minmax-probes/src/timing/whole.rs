//! Whole kernels to set beside the shipped ones: the same loads and launch shapes with ordinary
//! Rust's operations, and kernels that only move bytes.

use core::marker::PhantomData;

use cuda_minmax::op::{Max, Maximum, Min};
use cuda_minmax::{Element, bf16, f16, global, thread};
use cuda_minmax_kernels::clamp::dense::{clamp_dense, map};
use cuda_minmax_kernels::clamp::params::DenseClampParams;
use cuda_minmax_kernels::common::vector::count_vector_lanes;
use cuda_minmax_kernels::common::{Entry, KernelAttributes};
use cuda_minmax_kernels::entry;
use cuda_minmax_kernels::reduce::accumulator::{Accumulator, Batch, Value};
use cuda_minmax_kernels::reduce::params::ReduceParams;
use cuda_minmax_kernels::reduce::partial_result::Extreme;
use cuda_minmax_kernels::reduce::rows::reduce_rows;
use cuda_minmax_kernels::reduce::source::Real;

use crate::{Arguments, Kernel, kernel};

/// Whose operations a kernel uses.
enum Form {
    Ours,
    Ordinary,
}

/// The `min` and `max` methods of `std` and `half`.
trait Methods: Element {
    fn pick(self, other: Self, greatest: bool) -> Self;
}

/// [`Value`], with [`Methods`] in the loop over the elements.
struct Ordinary<O>(PhantomData<O>);

impl<T: Methods, O: cuda_minmax::op::Op> Accumulator<T> for Ordinary<O> {
    type Last = O;
    type Output = Extreme<O, T>;
    type State = T;

    fn initialize<const N: usize>(_: u32) -> T {
        O::default().identity()
    }

    #[inline(always)]
    fn accumulate<const N: usize, const D: usize>(state: T, batch: &Batch<T, N, D>) -> T {
        batch.vectors.into_iter().flatten().fold(state, |best, x| best.pick(x, O::GREATEST))
    }

    fn finish<const N: usize>(state: &T, _: impl Fn(u32) -> u32) -> Self::Output {
        Extreme::new(*state)
    }
}

macro_rules! forms {
    ($type:ident, $compared:ty) => {{
        type T = $type;
        type Compared = $compared;
        const N: usize = count_vector_lanes(size_of::<T>());
        #[allow(non_local_definitions)]
        impl Methods for Compared {
            #[inline(always)]
            fn pick(self, other: Self, greatest: bool) -> Self {
                if greatest { self.max(other) } else { self.min(other) }
            }
        }
        [
            entry!(
                "whole_clamp",
                [Form::Ours],
                $type,
                KernelAttributes::DEFAULT,
                DenseClampParams,
                clamp_dense::<T, Maximum, N, false>
            ),
            entry!(
                "whole_clamp",
                [Form::Ordinary],
                $type,
                KernelAttributes::DEFAULT,
                DenseClampParams,
                // SAFETY: the launch is one planned for the shipped kernel.
                |params, _| unsafe {
                    map::<T, N, false>(params, |x, lo, hi| {
                        core::array::from_fn(|n| x[n].clamp(lo[n], hi[n]))
                    })
                }
            ),
            entry!(
                "whole_minmax",
                [Form::Ours],
                $type,
                KernelAttributes::DEFAULT,
                ReduceParams,
                reduce_rows::<Real<T, Compared>, (Value<Min>, Value<Max>), N>
            ),
            entry!(
                "whole_minmax",
                [Form::Ordinary],
                $type,
                KernelAttributes::DEFAULT,
                ReduceParams,
                reduce_rows::<Real<T, Compared>, (Ordinary<Min>, Ordinary<Max>), N>
            ),
        ]
    }};
}

#[allow(dead_code)]
const FORMS: [[Entry; 4]; 4] =
    [forms!(f32, f32), forms!(f16, f16), forms!(bf16, bf16), forms!(i32, u32)];

/// Reads as many 16-byte vectors from the first buffer as the first number says, and writes as many
/// to the second as the second number says. Each thread of a 1-D launch takes up to four of each.
#[allow(dead_code)]
const PLAIN: Kernel = kernel!(["plain"], Arguments, |Arguments { buffers, numbers }| {
    let ([from, to, ..], threads) =
        (buffers.map(<*mut u8>::cast::<[u32; 4]>), thread::block_shape()[0]);
    let places = [0, 1, 2, 3]
        .map(|n| (thread::block_position()[0] * 4 + n) * threads + thread::position()[0]);
    // SAFETY: the buffers hold that many vectors, and at least one.
    unsafe {
        let vectors = places
            .map(|at| if at < numbers[0] { global::load(from.add(at as usize)) } else { [0; 4] });
        for (at, vector) in places.into_iter().zip(vectors) {
            if at < numbers[1] {
                global::store(to.add(at as usize), vector);
            }
        }
        // A store that hardly ever happens keeps the loads alive.
        if vectors.as_flattened().iter().fold(0, |all, word| all ^ word) == 0x9e37_79b1 {
            global::store(to, vectors[0]);
        }
    }
});
