//! Loops that are always unrolled, as `#pragma unroll` asks for in CUDA C++.
//!
//! An array stays in registers only if every index into it is a constant. A loop that the compiler
//! leaves rolled moves the array to local memory. These functions write out their first 32
//! iterations, and loop over any more.
//!
//! ```
//! use cuda_minmax::unroll;
//!
//! let squares: [usize; 4] = unroll::from_fn(|index| index * index);
//! let mut sum = 0;
//! unroll::for_each::<4>(|index| sum += squares[index]);
//! assert_eq!((sum, unroll::map(squares, |square| square + 1)), (14, [1, 2, 5, 10]));
//! ```
//!
//! The closure is called from up to 32 places. Mark a long one `#[inline(always)]`.

use core::mem::MaybeUninit;

/// [`for_each`] for a `$count` that is computed from generic parameters, and so cannot be a const
/// generic argument.
macro_rules! repeat {
    ($count:expr, |$index:ident| $body:expr $(,)?) => {
        $crate::unroll::repeat!(@ $count, $index, $body,
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    (@ $count:expr, $parameter:ident, $body:expr, $($index:literal)*) => {{
        // A closure may have an attribute only as an argument.
        #[allow(unused_mut)]
        let mut body = core::convert::identity(#[inline(always)] |$parameter: usize| $body);
        // A `const` condition keeps the calls past `$count` from ever reaching LLVM.
        $(if const { $index < $count } {
            body($index);
        })*
        if const { 32 < $count } {
            (32..$count).for_each(body);
        }
    }};
}
pub(crate) use repeat;

/// Calls `body` with each index in `0..N`, in ascending order.
#[inline(always)]
pub fn for_each<const N: usize>(mut body: impl FnMut(usize)) {
    repeat!(N, |index| body(index));
}

/// [`core::array::from_fn`], unrolled.
#[inline(always)]
pub fn from_fn<T, const N: usize>(mut make_item: impl FnMut(usize) -> T) -> [T; N] {
    let mut items = MaybeUninit::<[T; N]>::uninit();
    let first = items.as_mut_ptr().cast::<T>();
    repeat!(N, |index| {
        let item = make_item(index);
        // SAFETY: `index < N`.
        unsafe { first.add(index).write(item) }
    });
    // SAFETY: all `N` items were written.
    unsafe { items.assume_init() }
}

/// [`array::map`], unrolled.
#[inline(always)]
pub fn map<T: Copy, U, const N: usize>(items: [T; N], mut function: impl FnMut(T) -> U) -> [U; N] {
    from_fn(
        #[inline(always)]
        |index| function(items[index]),
    )
}
