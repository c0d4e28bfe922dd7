//! A set of SASS registers.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// Four words of general registers, four of uniform registers, one of predicates, and one of
/// uniform predicates.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct RegisterSet([u64; 10]);

impl RegisterSet {
    /// The registers of which each lane has its own copy.
    pub const PER_LANE: Self = Self([!0, !0, !0, !0, 0, 0, 0, 0, !0, 0]);
    const PREDICATES: Self = Self([0, 0, 0, 0, 0, 0, 0, 0, !0, 0]);

    /// The registers in an operand such as `-|R2|.reuse` or `c[0x3][R4+0x8]`, where each one that
    /// is not a predicate is the first of `width`.
    pub fn from_operand(operand: &str, width: u8) -> Self {
        let mut set = if operand == "PR" { Self::PREDICATES } else { Self::default() };
        for word in operand.split(|character: char| !character.is_ascii_alphanumeric()) {
            let (stem, number) =
                word.split_at(word.bytes().take_while(u8::is_ascii_uppercase).count());
            let Ok(number) = number.parse::<u8>() else { continue };
            let (first_bit, numbers) = match stem {
                "R" => (0, number..number.saturating_add(width)),
                "UR" => (256, number..number.saturating_add(width)),
                "P" if number < 64 => (512, number..number + 1),
                "UP" if number < 64 => (576, number..number + 1),
                _ => continue,
            };
            for bit in numbers.map(|number| first_bit + usize::from(number)) {
                set.0[bit / 64] |= 1 << (bit % 64);
            }
        }
        set
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| operation(self.0[word], other.0[word])))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.combine(other, |a, b| a | b)
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.combine(other, |a, b| a & b)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }
}
