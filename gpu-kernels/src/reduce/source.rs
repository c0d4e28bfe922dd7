//! From what lies in memory to what is compared.

use core::marker::PhantomData;

use bytemuck::Pod;
use cuda_minmax::shared::Address;
use cuda_minmax::{Element, key, magnitude, select, unroll};

use super::params::Transform;
use crate::common::vector::apply_masks;

/// A kind of input.
pub trait Source {
    /// One element in memory.
    type Stored: Pod;
    /// What stands for it in comparisons.
    type Value: Element;

    /// Reads an element that is in shared memory.
    ///
    /// # Safety
    ///
    /// `address` has an element, aligned to its components, that nothing is writing.
    unsafe fn load_shared(address: Address) -> Self::Stored;

    /// Applies `transform`.
    fn to_values<const N: usize>(
        stored: [Self::Stored; N],
        transform: Transform,
    ) -> [Self::Value; N];
}

/// Floats as `Real<T, T>`; integers as `Real<signed, unsigned>`, whichever they are.
pub struct Real<Signed, T>(PhantomData<(Signed, T)>);

impl<Signed: Element, T: Element> Source for Real<Signed, T> {
    type Stored = T;
    type Value = T;

    #[inline(always)]
    unsafe fn load_shared(address: Address) -> T {
        // SAFETY: the requirements are the caller's.
        unsafe { address.load() }
    }

    #[inline(always)]
    fn to_values<const N: usize>(stored: [T; N], transform: Transform) -> [T; N] {
        if T::IS_FLOAT {
            // Clearing the signs folds into the same instruction as the flip.
            let signs = (u64::MAX / (u64::MAX >> (64 - T::BITS))) << (T::BITS - 1);
            apply_masks(stored, select(transform.takes_magnitude != 0, !signs, !0), transform.flip)
        } else if transform.takes_magnitude != 0 {
            apply_masks(
                bytemuck::cast(magnitude::<[Signed; N]>(bytemuck::cast(stored))),
                !0,
                transform.flip,
            )
        } else {
            apply_masks(stored, !0, transform.flip)
        }
    }
}

/// `[re, im]`, ranked by `|re| + |im|` as BLAS does. Only its indices mean anything.
pub struct Complex<T>(PhantomData<T>);

macro_rules! complex {
    ($($float:ty, $bits:ty;)*) => {$(
        impl Source for Complex<$float> {
            type Stored = [$float; 2];
            type Value = $float;

            #[inline(always)]
            unsafe fn load_shared(address: Address) -> [$float; 2] {
                // SAFETY: the requirements are the caller's.
                unsafe { [address.load(), address.plus(size_of::<$float>() as u32).load()] }
            }

            #[inline(always)]
            fn to_values<const N: usize>(stored: [[$float; 2]; N], transform: Transform) -> [$float; N] {
                const EXPONENT_UNIT: $bits = <$float>::MIN_POSITIVE.to_bits();
                const KEY_OF_ZERO: $bits = 1 << (<$bits>::BITS - 1);
                let rank = |[re, im]: [$float; 2]| {
                    // A sum that overflows goes on in an exponent one bit wider.
                    let (sum, halved) = (re.abs() + im.abs(), re.abs() / 2.0 + im.abs() / 2.0);
                    let wider = halved.to_bits().wrapping_add(EXPONENT_UNIT);
                    let bits = select(sum.is_infinite(), wider, sum.to_bits());
                    // That needs the negative floats too, less -0, which would tie with +0.
                    let key = bits.wrapping_add(KEY_OF_ZERO / 2);
                    select(sum.is_nan(), sum, key::from_key(key.wrapping_sub((key < KEY_OF_ZERO).into())))
                };
                apply_masks(unroll::from_fn(|lane| rank(stored[lane])), !0, transform.flip)
            }
        }
    )*};
}

complex! {
    f32, u32;
    f64, u64;
}
