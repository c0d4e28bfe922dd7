//! Keys: rows of 32-bit words that make up one or more integers.

use core::marker::PhantomData;

use crate::bits::Bits;
use crate::isa::arithmetic::concatenate;
use crate::isa::simt;
use crate::op::Op;
use crate::{Element, select, unroll};

/// What a word is to the integer that it belongs to.
#[derive(Clone, Copy)]
pub struct Role {
    /// How many more significant words come before it.
    pub place: usize,
    pub signed: bool,
    pub greatest: bool,
}

impl Role {
    /// The word that beats no other.
    #[inline(always)]
    pub fn worst(self) -> u32 {
        u32::from(self.signed) << 31 ^ if self.greatest { 0 } else { u32::MAX }
    }
}

/// `best` is associative, commutative and idempotent. So a thread with nothing to add repeats
/// another's key, and no start value exists that could show in a result.
pub trait Key: Copy {
    const WORDS: usize;
    /// The words of its longest integer.
    const PLACES: usize;
    fn role(index: usize) -> Role;
    fn word(&self, index: usize) -> u32;
    fn from_words(word: impl FnMut(usize) -> u32) -> Self;
    fn best(self, other: Self) -> Self;

    /// `best` over the lanes of `mask`, by `redux.sync`.
    #[inline(always)]
    fn redux(self, mask: u32) -> Self {
        let mut leading = true;
        Self::from_words(
            #[inline(always)]
            |index| {
                let (role, word) = (Self::role(index), self.word(index));
                leading |= role.place == 0;
                let offer = select(leading, word, role.worst());
                let best = simt::redux(mask, offer, role.signed, role.greatest);
                leading &= word == best;
                best
            },
        )
    }

    #[inline(always)]
    fn map_words(self, mut function: impl FnMut(u32) -> u32) -> Self {
        Self::from_words(|index| function(self.word(index)))
    }
}

/// One integer, most significant word first: a `T`, then the bits of an index `I` (`()` for none).
/// It is signed if `T` is, and the greatest is best if `O` says so; but of words that hold only
/// an index, the least is always best.
#[derive(Clone, Copy)]
pub struct Rank<O, T, I> {
    words: [u32; 4],
    layout: PhantomData<(O, T, I)>,
}

impl<O: Op, T: Element, I: Copy> Rank<O, T, I> {
    const INDEX_BITS: u32 = 8 * size_of::<I>() as u32;
    pub const SHARES_A_WORD: bool = T::BITS + Self::INDEX_BITS <= 32;
    const VALUE_WORDS: usize = T::BITS.div_ceil(32) as usize;

    /// `index` holds `INDEX_BITS` bits.
    #[inline(always)]
    pub fn new(value: T::Register, index: u64) -> Self {
        let value = value.extend() as u64;
        Self::from_words(|word| {
            if Self::SHARES_A_WORD {
                (value as u32) << Self::INDEX_BITS | index as u32
            } else if word < Self::VALUE_WORDS {
                (value >> (32 * (Self::VALUE_WORDS - 1 - word))) as u32
            } else {
                (index >> (32 * (Self::WORDS - 1 - word))) as u32
            }
        })
    }

    /// One or two words as a number.
    #[inline(always)]
    fn join(&self, first: usize, end: usize) -> u64 {
        (first..end).fold(0, |high, word| high << 32 | u64::from(self.word(word)))
    }

    #[inline(always)]
    pub fn value(&self) -> T::Register {
        if Self::VALUE_WORDS == 2 && (T::IS_FLOAT || Self::WORDS > 2) {
            return Bits::truncate(concatenate(self.word(0), self.word(1)) as i64);
        }
        let joined = self.join(0, Self::VALUE_WORDS);
        Bits::truncate(match (Self::SHARES_A_WORD, T::IS_SIGNED) {
            (false, _) => joined as i64,
            (true, true) => (joined as i32 >> Self::INDEX_BITS).into(),
            (true, false) => (joined as u32 >> Self::INDEX_BITS).into(),
        })
    }

    #[inline(always)]
    pub fn index(&self) -> u64 {
        if Self::SHARES_A_WORD {
            (self.word(0) as u16).into()
        } else {
            self.join(Self::VALUE_WORDS, Self::WORDS)
        }
    }

    #[inline(always)]
    fn is_less(&self, other: &Self) -> bool {
        let less = |a: u64, b: u64| match (Self::WORDS, T::IS_SIGNED) {
            (1, true) => (a as i32) < b as i32,
            (_, true) => (a as i64) < b as i64,
            (_, false) => a < b,
        };
        let split = Self::WORDS.min(2);
        let (a, b) = (self.join(0, split), other.join(0, split));
        let rest_is_less = match Self::WORDS {
            3 => self.word(2) < other.word(2),
            _ => self.join(split, Self::WORDS) < other.join(split, Self::WORDS),
        };
        less(a, b) | ((a == b) & rest_is_less)
    }
}

impl<O: Op, T: Element, I: Copy> Key for Rank<O, T, I> {
    const WORDS: usize = if Self::SHARES_A_WORD {
        1
    } else {
        Self::VALUE_WORDS + Self::INDEX_BITS.div_ceil(32) as usize
    };
    const PLACES: usize = Self::WORDS;

    #[inline(always)]
    fn role(index: usize) -> Role {
        let greatest = O::GREATEST && index < Self::VALUE_WORDS;
        Role { place: index, signed: T::IS_SIGNED && index == 0, greatest }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u32 {
        self.words[index % 4]
    }

    #[inline(always)]
    fn from_words(mut word: impl FnMut(usize) -> u32) -> Self {
        let mut used = |index| if index < Self::WORDS { word(index) } else { 0 };
        Self { words: [used(0), used(1), used(2), used(3)], layout: PhantomData }
    }

    #[inline(always)]
    fn best(self, other: Self) -> Self {
        // The first with the words of the second wherever the greatest is best.
        let mix = |a: Self, b: Self| {
            Self::from_words(|index| if Self::role(index).greatest { b } else { a }.word(index))
        };
        let replace = mix(other, self).is_less(&mix(self, other));
        Self::from_words(|index| select(replace, other.word(index), self.word(index)))
    }
}

impl<A: Key, B: Key> Key for (A, B) {
    const WORDS: usize = A::WORDS + B::WORDS;
    const PLACES: usize = if A::PLACES > B::PLACES { A::PLACES } else { B::PLACES };

    #[inline(always)]
    fn role(index: usize) -> Role {
        if index < A::WORDS { A::role(index) } else { B::role(index - A::WORDS) }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u32 {
        if index < A::WORDS { self.0.word(index) } else { self.1.word(index - A::WORDS) }
    }

    #[inline(always)]
    fn from_words(mut word: impl FnMut(usize) -> u32) -> Self {
        (A::from_words(&mut word), B::from_words(|index| word(A::WORDS + index)))
    }

    #[inline(always)]
    fn best(self, other: Self) -> Self {
        (self.0.best(other.0), self.1.best(other.1))
    }
}

impl<K: Key, const N: usize> Key for [K; N] {
    const WORDS: usize = N * K::WORDS;
    const PLACES: usize = K::PLACES;

    #[inline(always)]
    fn role(index: usize) -> Role {
        K::role(index % K::WORDS)
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u32 {
        self[index / K::WORDS % N].word(index % K::WORDS)
    }

    #[inline(always)]
    fn from_words(mut word: impl FnMut(usize) -> u32) -> Self {
        unroll::from_fn(
            #[inline(always)]
            |lane| {
                K::from_words(
                    #[inline(always)]
                    |index| word(lane * K::WORDS + index),
                )
            },
        )
    }

    #[inline(always)]
    fn best(self, other: Self) -> Self {
        unroll::from_fn(|lane| self[lane].best(other[lane]))
    }
}
