//! The k best elements of a warp or a block, in order.

use bytemuck::Zeroable;

use crate::bits::Bits;
use crate::block::Scratch;
use crate::isa::simt;
use crate::op::{Minimum, Op};
use crate::reducible::Key;
use crate::sort::sort_keys;
use crate::warp::Warp;
use crate::{
    Element, Group, Index, Indexed, Reducible, horizontal, magnitude, select, thread, unroll,
};

/// The `k` best of the warp's values by `op`: lane `r` gets the value and index of rank `r`.
///
/// The order is that of [`arg_reduce`](crate::warp::arg_reduce), so rank 0 is its result. Each lane
/// gives 1 to 32 values with distinct indices, and all pass the same `k`. An index of all ones marks
/// padding, whose value is ignored. Lanes from `k` on, and ranks past the last element, get
/// [`identity`](Op::identity) and an index of all ones. Ranks past the last lane are not returned.
///
/// ```no_run
/// use cuda_minmax::{bf16, op, thread, unroll, warp};
///
/// /// In lanes 0 to 7, the best eight of 256 experts.
/// fn route_token(scores: [bf16; 8]) -> (bf16, u16) {
///     let experts = unroll::from_fn(|item| 8 * thread::lane() as u16 + item as u16);
///     warp::top_k(op::Maximum, scores, experts, 8)
/// }
/// ```
#[inline(always)]
pub fn warp_top_k<O: Op, T: Element, I: Index, const N: usize>(
    op: O,
    values: [T; N],
    indices: [I; N],
    k: u32,
) -> (T, I) {
    select_ranks(op, values, indices, k.min(32), &mut Warp, thread::lane())
}

/// [`warp::top_k`](crate::warp::top_k) over the block: the thread with linear index `r` gets rank
/// `r`. Each rank costs one [`arg_reduce`](crate::block::arg_reduce).
#[inline(always)]
pub fn block_top_k<O: Op, T: Element, I: Index, const N: usize>(
    op: O,
    values: [T; N],
    indices: [I; N],
    k: u32,
    scratch: &mut Scratch,
) -> (T, I) {
    select_ranks(op, values, indices, k.min(thread::block_size()), scratch, thread::index())
}

// sort this thread's keys into a queue
// for each rank below k:
//     winner = the best head of all queues
//     the thread that holds the winner pops it
#[inline(always)]
fn select_ranks<O: Op, T: Element, I: Index, const N: usize>(
    op: O,
    values: [T; N],
    indices: [I; N],
    k: u32,
    group: &mut impl Group,
    own_rank: u32,
) -> (T, I) {
    const { assert!(N != 0, "each thread gives at least one value") };
    let (identity, no_index) = (op.identity::<T>(), I::from_register(Bits::truncate(-1)));
    // No element ranks after this key.
    let padding = Reducible::<O>::to_key(Indexed { value: identity, index: no_index });
    let mut has_padding = false;
    unroll::for_each::<N>(|item| has_padding |= indices[item] == no_index);
    // Zeros and NaN take most of the instructions that make a key, and are rare. The vote keeps a
    // warp from running both forms.
    let keys: [_; N] = if T::IS_FLOAT
        && !simt::any(u32::MAX, has_padding | !are_nonzero_numbers(values))
    {
        unroll::from_fn(
            #[inline(always)]
            |item| {
                Indexed { value: values[item], index: indices[item] }.to_nonzero_number_key::<O>()
            },
        )
    } else {
        unroll::from_fn(
            #[inline(always)]
            |item| {
                let value = select(indices[item] == no_index, identity, values[item]);
                Reducible::<O>::to_key(Indexed { value, index: indices[item] })
            },
        )
    };
    let mut queue = sort_keys(keys);
    let mut result = padding;
    for rank in 0..k {
        let winner = group.best(queue[0]);
        result = select_key(rank == own_rank, winner, result);
        let has_won = are_keys_equal(winner, queue[0]);
        queue = unroll::from_fn(
            #[inline(always)]
            |item| select_key(has_won, *queue.get(item + 1).unwrap_or(&padding), queue[item]),
        );
    }
    let Indexed { value, index } = <Indexed<T, I> as Reducible<O>>::from_key(result);
    (value, index)
}

#[inline(always)]
fn are_nonzero_numbers<T: Element, const N: usize>(values: [T; N]) -> bool {
    horizontal(Minimum, magnitude(values)).to_wide() > Zeroable::zeroed()
}

#[inline(always)]
fn select_key<K: Key>(condition: bool, then: K, otherwise: K) -> K {
    K::from_words(|word| select(condition, then.word(word), otherwise.word(word)))
}

#[inline(always)]
fn are_keys_equal<K: Key>(a: K, b: K) -> bool {
    let mut are_equal = true;
    unroll::repeat!(K::WORDS, |word| are_equal &= a.word(word) == b.word(word));
    are_equal
}
