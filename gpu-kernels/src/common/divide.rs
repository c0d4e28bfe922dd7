//! Division by a launch constant, as a multiplication and a shift.

/// Divides numbers below 2^15 by another, with one 32-bit multiplication.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct SmallDivisor {
    /// The divisor.
    pub value: u32,
    multiplier: u32,
    shift: u32,
}

impl SmallDivisor {
    /// `value` is in `1..1 << 15`.
    #[inline]
    pub fn new(value: u32) -> Self {
        let shift = 15 + (2 * value - 1).ilog2();
        Self { value, multiplier: ((1 << shift) - 1) / value + 1, shift }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn divide(self, dividend: u32) -> (u32, u32) {
        let quotient = (dividend * self.multiplier) >> self.shift;
        (quotient, dividend - quotient * self.value)
    }
}

/// Divides numbers below 2^63 by another (Granlund and Montgomery, 1994).
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Divisor {
    /// The divisor.
    pub value: u64,
    multiplier: u64,
    shift: u32,
}

impl Divisor {
    /// `value` is in `1..1 << 63`.
    #[inline]
    pub fn new(value: u64) -> Self {
        let shift = (2 * value - 1).ilog2();
        let multiplier = (u128::from((1 << shift) - value) << 64) / u128::from(value) + 1;
        Self { value, multiplier: multiplier as u64, shift }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn divide(self, dividend: u64) -> (u64, u64) {
        let high = ((u128::from(dividend) * u128::from(self.multiplier)) >> 64) as u64;
        let quotient = (high + dividend) >> self.shift;
        (quotient, dividend - quotient * self.value)
    }

    /// [`divide`](Self::divide) in fewer instructions, if the divisor and `dividend` are below 2^31.
    #[inline(always)]
    pub fn divide_u32(self, dividend: u32) -> (u32, u32) {
        // This is the multiplier for 32 bits, rounded up.
        let multiplier = (self.multiplier >> 32) + 1;
        let quotient = (((u64::from(dividend) * multiplier) >> 32) as u32 + dividend) >> self.shift;
        (quotient, dividend - quotient * self.value as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn narrow_division_is_exact_around_every_multiple_that_it_samples() {
        const LIMIT: u32 = (1 << 31) - 1;
        let powers = (0..31).flat_map(|shift| [(1 << shift) - 1, 1 << shift, (1 << shift) + 1]);
        for divisor in powers.chain(1..2000).chain([1_000_000_007, LIMIT]).filter(|&it| it != 0) {
            for multiple in
                [0, divisor, LIMIT / 2 / divisor * divisor, LIMIT / divisor * divisor, LIMIT]
            {
                for dividend in [multiple.saturating_sub(1), multiple, (multiple + 1).min(LIMIT)] {
                    let expected = (dividend / divisor, dividend % divisor);
                    assert_eq!(
                        Divisor::new(divisor.into()).divide_u32(dividend),
                        expected,
                        "{dividend} / {divisor}"
                    );
                }
            }
        }
    }
}
