//! Sorting networks on an array in one thread's registers.

mod networks;

use networks::{count_comparators, get_comparator};

use crate::op::{Maximum, Min, Minimum};
use crate::operand::network;
use crate::reducible::Key;
use crate::word::{Ordered, Word};
use crate::{Element, Index, Indexed, Operand, Reducible, unroll};

/// An [`Element`] or a packed word.
pub trait Sortable: Operand + Word {}
impl<T: Operand + Word> Sortable for T {}

/// Up to 32 elements in ascending order, with -0 before +0 and NaN last. Packed words are sorted
/// lane by lane. A longer array does not compile.
///
/// ```
/// use cuda_minmax::{I16x2, sort};
///
/// assert_eq!(sort([5, i32::MAX, 3]), [3, 5, i32::MAX]);
/// let pairs = sort([[4, 0], [1, 9]].map(I16x2::new));
/// assert_eq!(pairs.map(I16x2::to_array), [[1, 0], [4, 9]]);
/// ```
#[inline(always)]
pub fn sort<T: Sortable, const N: usize>(items: [T; N]) -> [T; N] {
    let sorted = apply_network(
        unroll::map(items, T::spread),
        #[inline(always)]
        |a, b| (a.extreme::<Min>(b), a.extreme::<Maximum>(b)),
    );
    unroll::map(sorted, T::gather)
}

/// [`sort`], where each value keeps its index. Equal values are ordered by index, and for this -0
/// equals +0 and one NaN equals another.
///
/// ```
/// let (values, indices) = cuda_minmax::sort_with_indices([6, 4, 6, 1], [0u16, 1, 2, 3]);
/// assert_eq!((values, indices), ([1, 4, 6, 6], [3, 1, 0, 2]));
/// ```
#[inline(always)]
pub fn sort_with_indices<T: Element, I: Index, const N: usize>(
    values: [T; N],
    indices: [I; N],
) -> ([T; N], [I; N]) {
    let keys: [_; N] = unroll::from_fn(
        #[inline(always)]
        |item| Reducible::<Min>::to_key(Indexed { value: values[item], index: indices[item] }),
    );
    let sorted = unroll::map(sort_keys(keys), <Indexed<T, I> as Reducible<Min>>::from_key);
    (unroll::map(sorted, |item| item.value), unroll::map(sorted, |item| item.index))
}

/// The middle one of an odd number of operands, up to 31. Any NaN gives NaN. Packed words and
/// arrays are taken lane by lane. Another length does not compile.
///
/// ```
/// assert_eq!(cuda_minmax::median([9, 1, 7, 3, 8]), 7);
/// assert!(cuda_minmax::median([1.0, 2.0, f32::NAN]).is_nan());
/// ```
#[inline(always)]
pub fn median<T: Operand, const N: usize>(items: [T; N]) -> T {
    const { assert!(N % 2 == 1, "a median takes an odd number of elements") };
    // The compiler removes each min and max that does not reach the middle output. Every input
    // reaches it, so a NaN does.
    network(
        items,
        #[inline(always)]
        |words| {
            apply_network(
                words,
                #[inline(always)]
                |a, b| (a.extreme::<Minimum>(b), a.extreme::<Maximum>(b)),
            )[N / 2]
        },
    )
}

/// The keys, best first.
#[inline(always)]
pub(crate) fn sort_keys<K: Key, const N: usize>(keys: [K; N]) -> [K; N] {
    apply_network(
        keys,
        #[inline(always)]
        |a, b| {
            let best = a.best(b);
            (best, K::from_words(|word| a.word(word) ^ b.word(word) ^ best.word(word)))
        },
    )
}

/// Runs the network for `N` inputs, unrolled. `order` returns its arguments in sorted order.
#[inline(always)]
fn apply_network<T: Copy, const N: usize>(
    mut items: [T; N],
    order: impl Fn(T, T) -> (T, T),
) -> [T; N] {
    macro_rules! apply_steps {
        ($($first_step:literal)*) => {
            $(apply_steps!($first_step + [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]);)*
        };
        ($first_step:literal + [$($offset:literal)*]) => {$(
            if const { $first_step + $offset < count_comparators(N) } {
                apply_comparator::<T, N, { $first_step + $offset }>(&mut items, &order);
            }
        )*};
    }
    apply_steps!(0 16 32 48 64 80 96 112 128 144 160 176);
    items
}

#[inline(always)]
fn apply_comparator<T: Copy, const N: usize, const STEP: usize>(
    items: &mut [T; N],
    order: &impl Fn(T, T) -> (T, T),
) {
    // The compiler also evaluates this constant for steps that are never called.
    let (low, high) =
        const { if STEP < count_comparators(N) { get_comparator(N, STEP) } else { (0, 0) } };
    (items[low], items[high]) = order(items[low], items[high]);
}
