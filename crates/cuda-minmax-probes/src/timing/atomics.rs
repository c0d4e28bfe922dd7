//! Atomic max, one update for each thread of a 1-D launch.
//!
//! Buffers: a `T` for each thread, and the cells. The first number is the mask that turns a hash of
//! the thread's index into its cell's.

use crate::kernel;
use cuda_minmax::*;

use crate::{Arguments, Kernel};

#[inline(always)]
unsafe fn offer<T: Element>(arguments: Arguments, update: unsafe fn(op::Max, *mut T, T)) {
    let [offers, cells, ..] = arguments.buffers.map(<*mut u8>::cast::<T>);
    let me = thread::block_position()[0] * thread::block_shape()[0] + thread::position()[0];
    let cell = me.wrapping_mul(0x9e37_79b1) >> 8 & arguments.numbers[0];
    // SAFETY: the launch provides the buffers, and all threads use the same operator.
    unsafe { update(op::Max, cells.add(cell as usize), global::load(offers.add(me as usize))) }
}

macro_rules! update {
    (($form:literal, $update:path) $name:literal $type:ty) => {
        // SAFETY: the launch provides the buffers.
        kernel!(["atomic_max__", $form, "__", $name], Arguments, |arguments| unsafe {
            offer::<$type>(arguments, $update)
        })
    };
}

#[allow(dead_code)]
const KERNELS: &[&[Kernel]] = &[
    for_elements!(update("cuda_minmax", atomic::reduce)),
    for_elements!(update("cuda_minmax_contended", atomic::reduce_contended)),
];
