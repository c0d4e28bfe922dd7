//! Saturating conversions to smaller types.

use bytemuck::Pod;

use crate::bytes::{read_word, write_word};
use crate::element::cast;
use crate::unroll;

macro_rules! conversions {
    ($($from:ty => $to:ty: $convert:expr;)*) => {$(
        impl Narrow<$to> for $from {
            #[inline(always)]
            fn narrow(self) -> $to {
                $convert(self)
            }
        }
    )*};
}

/// Conversions of arrays of any length, where `$convert` takes `$lanes` elements at once.
macro_rules! array_conversions {
    ($($from:ty => $to:ty, $lanes:literal lanes: $convert:expr;)*) => {$(
        impl<const N: usize> Narrow<[$to; N]> for [$from; N] {
            #[inline(always)]
            fn narrow(self) -> [$to; N] {
                super::convert_chunks::<_, _, _, $lanes, N>(self, $convert)
            }
        }
    )*};
}

mod float;
mod integer;

/// A conversion that [`narrow`] makes.
pub trait Narrow<To> {
    #[doc(hidden)]
    fn narrow(self) -> To;
}

/// Converts to a smaller type, clamping to its finite range. Floats round to nearest, ties to even.
///
/// | From | To | A NaN gives |
/// |---|---|---|
/// | `f32`, `i32` | `i8`, `u8`, `i16`, `u16` | 0 |
/// | `f32` | `f16`, `bf16` | NaN |
/// | `f32`, `f16`, `bf16` | [`F8E4M3`](crate::F8E4M3), up to 448; [`F8E5M2`](crate::F8E5M2), up to 57,344 | NaN |
///
/// Each also converts an array to an array of the same length, with the packed instructions. Four
/// `f32` or `i32` make a word such as [`I8x4`](crate::I8x4), and two a word such as
/// [`Bf16x2`](crate::Bf16x2).
///
/// ```
/// use cuda_minmax::{F8E4M3, I8x4, f16, narrow};
///
/// assert_eq!(narrow::<I8x4>([2.5, -300.0, f32::NAN, 127.6]).to_array(), [2, -128, 0, 127]);
/// assert_eq!(narrow::<f16>(f32::INFINITY), f16::MAX);
/// assert_eq!(narrow::<[F8E4M3; 3]>([0.3, 470.0, -1e4]).map(f32::from), [0.3125, 448.0, -448.0]);
/// ```
#[inline(always)]
pub fn narrow<To>(x: impl Narrow<To>) -> To {
    x.narrow()
}

/// The instruction's word if there is one, else lane by lane.
#[inline(always)]
fn pack<From: Copy, Lane, Word: Pod, const N: usize>(
    x: [From; N],
    native: Option<u32>,
    narrow_lane: impl Fn(From) -> Lane,
) -> Word
where
    [Lane; N]: Into<Word>,
{
    native.map_or_else(|| unroll::map(x, narrow_lane).into(), cast)
}

/// Converts `LANES` elements at a time. A short last chunk is padded with zeros.
#[inline(always)]
fn convert_chunks<From: Pod, To: Pod, Word: Pod, const LANES: usize, const N: usize>(
    input: [From; N],
    convert: impl Fn([From; LANES]) -> Word,
) -> [To; N] {
    let mut output: [To; N] = bytemuck::Zeroable::zeroed();
    unroll::repeat!(N.div_ceil(LANES), |chunk| {
        let (first, count) = (chunk * LANES, LANES.min(N - chunk * LANES));
        let word = convert(read_word(&input, first * size_of::<From>(), count * size_of::<From>()));
        write_word(&mut output, first * size_of::<To>(), count * size_of::<To>(), word);
    });
    output
}
