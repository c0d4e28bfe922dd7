//! What the functions accept, and how it is cut into words.

use bytemuck::Pod;

use crate::bytes::{read_word, write_word};
use crate::unroll;
use crate::word::{FloatWord, IntegerWord, Word};

/// An [`Element`](crate::Element), a packed word, or an array of operands.
///
/// Arrays of 8- and 16-bit elements use the packed instructions.
pub trait Operand: Pod {
    /// What holds its absolute value: the unsigned twin of a signed integer, else the type itself.
    type Magnitude: Operand;

    #[doc(hidden)]
    type Word: Word;
    /// The word of an array of these.
    #[doc(hidden)]
    type ArrayWord: Word;

    /// Applies `function` to the operands' first words, to their second words, and so on.
    #[doc(hidden)]
    fn zip<const K: usize>(
        operands: [Self; K],
        function: impl Fn([Self::Word; K]) -> Self::Word,
    ) -> Self;
}

/// An [`Operand`] made of floats.
pub trait Float: Operand<Word: FloatWord> {}
impl<T: Operand<Word: FloatWord>> Float for T {}

/// An [`Operand`] made of integers.
pub trait Integer: Operand<Word: IntegerWord> {}
impl<T: Operand<Word: IntegerWord>> Integer for T {}

macro_rules! single_word {
    ($type:ty, $magnitude:ty) => {
        impl $crate::Operand for $type {
            type Magnitude = $magnitude;
            type Word = Self;
            type ArrayWord = <<Self as $crate::word::Word>::Lane as $crate::Element>::Packed;

            #[inline(always)]
            fn zip<const K: usize>(
                operands: [Self; K],
                function: impl Fn([Self; K]) -> Self,
            ) -> Self {
                function(operands)
            }
        }
    };
}
pub(crate) use single_word;

impl<T: Operand, const N: usize> Operand for [T; N] {
    type Magnitude = [T::Magnitude; N];
    type Word = T::ArrayWord;
    type ArrayWord = T::ArrayWord;

    #[inline(always)]
    fn zip<const K: usize>(
        operands: [Self; K],
        function: impl Fn([Self::Word; K]) -> Self::Word,
    ) -> Self {
        let mut result: Self = bytemuck::Zeroable::zeroed();
        let word_size = size_of::<Self::Word>();
        unroll::repeat!(size_of::<Self>().div_ceil(size_of::<Self::Word>()), |index| {
            let offset = index * word_size;
            let len = word_size.min(size_of::<Self>() - offset);
            let words = unroll::from_fn(
                #[inline(always)]
                |operand| read_word(&operands[operand], offset, len),
            );
            write_word(&mut result, offset, len, function(words));
        });
        result
    }
}

pub type Spread<T> = <<T as Operand>::Word as Word>::Spread;

/// Applies a formula made only of min and max. Words are spread once before it and gathered once
/// after it, however many steps it has.
#[inline(always)]
pub fn network<T: Operand, const K: usize>(
    operands: [T; K],
    formula: impl Fn([Spread<T>; K]) -> Spread<T>,
) -> T {
    T::zip(operands, |words| Word::gather(formula(unroll::map(words, Word::spread))))
}
