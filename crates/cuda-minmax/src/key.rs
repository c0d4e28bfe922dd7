//! Unsigned integers that sort as the values they stand for: for radix sorts, integer atomics and
//! all-reduces.

use crate::bits::{Bits, flip, magnitude_mask};
use crate::element::cast;
use crate::op::Op;
use crate::reducible::{Key, Rank, Reducible};
use crate::{Element, Index, Indexed};

/// The key of `x`. Floats get IEEE 754's total order: -NaN, -inf, ..., -0, +0, ..., +inf, +NaN.
///
/// ```
/// use cuda_minmax::key::{from_key, to_key};
///
/// assert!(to_key(-2.0f32) < to_key(-0.0f32) && to_key(-0.0f32) < to_key(0.0f32));
/// assert_eq!(from_key::<i8>(to_key(-5i8)), -5);
/// ```
#[inline(always)]
pub fn to_key<T: Element>(x: T) -> T::Unsigned {
    let bits = x.to_register();
    let ordered = if T::IS_FLOAT { flip::<T, _>(bits) } else { bits };
    cast(T::from_register(ordered ^ sign_bit::<T>()))
}

/// The inverse of [`to_key`], bit for bit.
#[inline(always)]
pub fn from_key<T: Element>(key: T::Unsigned) -> T {
    let ordered = cast::<_, T>(key).to_register() ^ sign_bit::<T>();
    T::from_register(if T::IS_FLOAT { flip::<T, _>(ordered) } else { ordered })
}

/// The sign bit as it lies in a register, extended; nothing for an unsigned type.
#[inline(always)]
fn sign_bit<T: Element>() -> T::Register {
    if T::IS_SIGNED { !magnitude_mask::<T, T::Register>() } else { Bits::truncate(0) }
}

/// The unsigned integer of 32 or 64 bits that holds the key of a `T`.
pub type WideKey<T> = <<T as Element>::Unsigned as Element>::Wide;

/// A pair of unsigned integers that `op` reduces as it does `x`, for code that merges a float and its
/// index in several steps. The index has at least 32 bits, and may double: one below 2^30 stays below
/// 2^31.
///
/// ```
/// use cuda_minmax::key::{from_indexed_key, to_indexed_key};
/// use cuda_minmax::{Indexed, Reducible, op::Max};
///
/// let [a, b] = [(0.0f32, 7u32), (-0.0, 3)].map(|(value, index)| to_indexed_key(Max, Indexed { value, index }));
/// let best: Indexed<f32> = from_indexed_key(Max, a.combine(Max, b));
/// assert!(best.index == 3 && best.value.is_sign_negative());
/// ```
#[inline(always)]
pub fn to_indexed_key<O: Op, T: Element, I: Index>(
    _op: O,
    x: Indexed<T, I>,
) -> Indexed<WideKey<T>, I> {
    const { assert!(I::BITS >= 32, "a u16 index may share its word with the value") };
    let key = Reducible::<O>::to_key(x);
    let value = key.value().extend() ^ get_wide_sign_bit::<T>();
    Indexed { value: truncate(value), index: truncate(key.index() as i64) }
}

/// The inverse of [`to_indexed_key`] with the same `op`, up to a NaN's sign and payload.
#[inline(always)]
pub fn from_indexed_key<O: Op, T: Element, I: Index>(
    _op: O,
    key: Indexed<WideKey<T>, I>,
) -> Indexed<T, I> {
    let value = key.value.to_register().extend() ^ get_wide_sign_bit::<T>();
    let index = key.index.to_register().extend() as u64 & u64::MAX >> (64 - I::BITS);
    Reducible::<O>::from_key(Rank::<O, T, I>::new(Bits::truncate(value), index))
}

#[inline(always)]
fn get_wide_sign_bit<T: Element>() -> i64 {
    i64::from(T::IS_SIGNED) << (WideKey::<T>::BITS - 1)
}

#[inline(always)]
fn truncate<T: Element>(bits: i64) -> T {
    T::from_register(Bits::truncate(bits))
}

/// One key for a value of up to 32 bits and its index, such that the **greatest** key is the
/// answer of `arg_reduce` with `op`, whichever way `op` points. No key is less than 0, so zeroed
/// memory is a right start. A 64-bit type does not compile.
///
/// ```
/// use cuda_minmax::key::{from_arg_key, to_arg_key};
/// use cuda_minmax::op::Min;
///
/// let keys = [(2.0f32, 0), (-1.0, 1), (-1.0, 2)].map(|(x, i)| to_arg_key(Min, x, i));
/// assert_eq!(from_arg_key(Min, keys.into_iter().max().unwrap()), (-1.0f32, 1));
/// ```
#[inline(always)]
pub fn to_arg_key<O: Op, T: Element>(_op: O, value: T, index: u32) -> u64 {
    let key = Reducible::<O>::to_key(Indexed { value, index });
    (u64::from(key.word(0)) << 32 | u64::from(key.word(1))) ^ arg_key_mask::<O, T>()
}

/// The value and index in a key from [`to_arg_key`] with the same `op`.
#[inline(always)]
pub fn from_arg_key<O: Op, T: Element>(_op: O, key: u64) -> (T, u32) {
    let bits = key ^ arg_key_mask::<O, T>();
    let key = Key::from_words(|word| (bits >> (32 - 32 * word)) as u32);
    let Indexed { value, index } = <Indexed<T> as Reducible<O>>::from_key(key);
    (value, index)
}

#[inline(always)]
fn arg_key_mask<O: Op, T: Element>() -> u64 {
    const { assert!(T::BITS <= 32, "a 64-bit value leaves no room for an index") };
    (u64::from(T::IS_SIGNED) << 63) ^ if O::GREATEST { u32::MAX.into() } else { u64::MAX }
}
