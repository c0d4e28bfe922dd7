//! Kernels that test sorting networks and top-k.

use crate::kernel;
use bytemuck::Pod;
use cuda_minmax::op::Op;
use cuda_minmax::*;

use crate::{Arguments, Kernel};

/// The values that each thread gives to the kernels of [`TOP_K`].
pub const TOP_K_ITEMS: usize = 3;

/// Replaces this thread's `T` in each of the first two buffers with `function` of both.
///
/// # Safety
///
/// Buffer 0 has an `A` and buffer 1 a `B` for each thread of the one block.
#[inline(always)]
unsafe fn update_buffers<A: Pod, B: Pod>(
    arguments: Arguments,
    function: impl FnOnce(&mut A, &mut B),
) {
    let [first, second, ..] = arguments.buffers;
    let thread_index = thread::index() as usize;
    // SAFETY: the caller guarantees both elements, and no other thread accesses them.
    unsafe {
        function(
            &mut *first.cast::<A>().add(thread_index),
            &mut *second.cast::<B>().add(thread_index),
        );
    }
}

#[inline(always)]
fn sort_in_place<T: Sortable, const N: usize>(items: &mut [T; N], _: &mut ()) {
    *items = sort(*items);
}

#[inline(always)]
fn store_median<T: Operand, const N: usize>(items: &mut [T; N], _: &mut ()) {
    items[0] = median(*items);
}

#[inline(always)]
fn sort_pairs<T: Element, const N: usize>(values: &mut [T; N], indices: &mut [u16; N]) {
    (*values, *indices) = sort_with_indices(*values, *indices);
}

#[inline(always)]
fn store_warp_top8<T: Element, const N: usize>(values: &mut [T; N], indices: &mut [u16; N]) {
    (values[0], indices[0]) = warp::top_k(op::Maximum, *values, *indices, 8);
}

/// Buffers: [`TOP_K_ITEMS`] values and as many `u32` indices for each thread. The first of each is
/// replaced with the thread's result. The first number is `k`. The second is 0 for the warp, which
/// uses the low 16 bits of the indices, and 1 for the block.
#[inline(always)]
unsafe fn top_k<O: Op, T: Element>(arguments: Arguments) {
    let [k, is_block, ..] = arguments.numbers;
    // SAFETY: the launch provides the buffers; this is the kernel's one scratch handle.
    unsafe {
        update_buffers(
            arguments,
            #[inline(always)]
            |values: &mut [T; TOP_K_ITEMS], indices: &mut [u32; TOP_K_ITEMS]| {
                (values[0], indices[0]) = if is_block == 0 {
                    let short_indices = unroll::map(*indices, |index| index as u16);
                    let (value, index) = warp::top_k(O::default(), *values, short_indices, k);
                    (value, index.into())
                } else {
                    block::top_k(O::default(), *values, *indices, k, &mut shared::scratch())
                };
            },
        );
    }
}

macro_rules! array_kernel {
    (($function:literal, $body:ident, $length:literal) $name:literal $type:ty) => {{
        #[inline(always)]
        unsafe fn run_thread(arguments: Arguments) {
            // SAFETY: the launch provides the buffers.
            unsafe {
                update_buffers(
                    arguments,
                    #[inline(always)]
                    |first, second| $body::<$type, $length>(first, second),
                );
            }
        }
        kernel!([$function, $length, "__", $name], Arguments, run_thread)
    }};
}

macro_rules! for_words {
    ($each:ident $arguments:tt) => {
        for_elements!($each $arguments "f16x2" F16x2, "bf16x2" Bf16x2, "i16x2" I16x2, "u8x4" U8x4)
    };
}

/// Kernels named `{function}{length}__{type}`, whose SASS is recorded. Buffer 0 has `length` values
/// for each thread, and buffer 1 as many `u16` indices. Results replace them from the start.
pub const RECORDED: &[&[Kernel]] = &[
    for_words!(array_kernel("sort", sort_in_place, 8)),
    for_types!(array_kernel("sort", sort_in_place, 32): "i32" i32, "f32" f32, "f16x2" F16x2),
    for_words!(array_kernel("median", store_median, 9)),
    for_types!(array_kernel("median", store_median, 25): "i32" i32, "f32" f32, "f16x2" F16x2),
    for_elements!(array_kernel("sort_with_indices", sort_pairs, 8)),
    for_types!(array_kernel("warp_top8_of_32x", store_warp_top8, 8): "bf16" bf16, "f32" f32),
];

macro_rules! top_k_kernel {
    (($op_name:literal, $op:ty) $name:literal $type:ty) => {
        kernel!(["top_k__", $op_name, "__", $name], Arguments, top_k::<$op, $type>)
    };
}

/// Kernels named `top_k__{operator}__{type}`.
pub const TOP_K: &[&[Kernel]] = &[
    for_elements!(top_k_kernel("min", op::Min)),
    for_elements!(top_k_kernel("max", op::Max)),
    for_elements!(top_k_kernel("minimum", op::Minimum)),
    for_elements!(top_k_kernel("maximum", op::Maximum)),
];
