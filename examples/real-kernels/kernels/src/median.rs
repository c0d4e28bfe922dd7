//! A 3×3 median filter. With each row of a window sorted, the median is the middle one of the
//! greatest low, the middle middle and the least high.

use core::convert::identity;

use bytemuck::{Pod, cast};
use cuda_minmax::{f16, global, shuffle, thread};

use crate::{Branchless, Ordinary, Widened, column};

/// The rows that one thread filters. It sorts each once, for three windows.
pub const ROWS: usize = 8;

/// The kernel's min and max logic, on strips of `N` pixels.
#[allow(missing_docs)]
pub trait Ops<Pixel, const N: usize> {
    /// What a pixel is compared as.
    type Lane: Copy;
    fn to_lanes(pixels: [Pixel; N]) -> [Self::Lane; N];
    fn to_pixels(lanes: [Self::Lane; N]) -> [Pixel; N];
    fn min(a: [Self::Lane; N], b: [Self::Lane; N]) -> [Self::Lane; N];
    fn max(a: [Self::Lane; N], b: [Self::Lane; N]) -> [Self::Lane; N];
}

macro_rules! ops {
    ($($set:ty, [$pixel:ty; $n:literal] as $lane:ty: $to:expr, $from:expr, $min:expr, $max:expr;)*) => {$(
        impl Ops<$pixel, $n> for $set {
            type Lane = $lane;

            #[inline(always)]
            fn to_lanes(pixels: [$pixel; $n]) -> [$lane; $n] {
                $to(pixels)
            }

            #[inline(always)]
            fn to_pixels(lanes: [$lane; $n]) -> [$pixel; $n] {
                $from(lanes)
            }

            #[inline(always)]
            fn min(a: [$lane; $n], b: [$lane; $n]) -> [$lane; $n] {
                $min(a, b)
            }

            #[inline(always)]
            fn max(a: [$lane; $n], b: [$lane; $n]) -> [$lane; $n] {
                $max(a, b)
            }
        }
    )*};
}

ops! {
    Branchless, [u8; 16] as u16: widen_bytes, low_bytes, cuda_minmax::min, cuda_minmax::max;
    Branchless, [f16; 8] as f16: identity, identity, cuda_minmax::min, cuda_minmax::max;
    Ordinary, [u8; 16] as u8: identity, identity, each(u8::min), each(u8::max);
    Ordinary, [f16; 8] as f16: identity, identity, each(f16::min), each(f16::max);
    Widened, [u8; 16] as u32: map(u32::from), map(|lane| lane as u8), each(u32::min), each(u32::max);
    Widened, [f16; 8] as f32: map(f16::to_f32), map(f16::from_f32), each(f32::min), each(f32::max);
}

/// Chips have packed min and max for 16-bit lanes, and none for bytes.
#[inline(always)]
fn widen_bytes(pixels: [u8; 16]) -> [u16; 16] {
    let words: [u32; 4] = cast(pixels);
    cast(words.map(|word| [0x4140, 0x4342].map(|two| shuffle::bytes(word, 0, two))))
}

#[inline(always)]
fn low_bytes(lanes: [u16; 16]) -> [u8; 16] {
    let pairs: [[u32; 2]; 4] = cast(lanes);
    cast(pairs.map(|[low, high]| shuffle::bytes(low, high, 0x6420)))
}

#[inline(always)]
fn map<T: Copy, U: Copy, const N: usize>(convert: impl Fn(T) -> U) -> impl Fn([T; N]) -> [U; N] {
    #[inline(always)]
    move |a| {
        strip(
            #[inline(always)]
            |x| convert(a[x]),
        )
    }
}

#[inline(always)]
fn each<T: Copy, const N: usize>(pick: impl Fn(T, T) -> T) -> impl Fn([T; N], [T; N]) -> [T; N] {
    #[inline(always)]
    move |a, b| {
        strip(
            #[inline(always)]
            |x| pick(a[x], b[x]),
        )
    }
}

/// `from_fn`, written out.
#[inline(always)]
fn strip<T: Copy, const N: usize>(lane: impl Fn(usize) -> T) -> [T; N] {
    const { assert!(N <= 16) };
    let mut strip = [lane(0); N];
    unrolled!(for x in [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] {
        if x < N {
            strip[x] = lane(x);
        }
    });
    strip
}

#[inline(always)]
fn sort<O: Ops<P, N>, P, const N: usize>([a, b, c]: [[O::Lane; N]; 3]) -> [[O::Lane; N]; 3] {
    let (low, high) = (O::min(a, b), O::max(a, b));
    [O::min(low, c), O::max(low, O::min(high, c)), O::max(high, c)]
}

/// The three pixels from each of `N` places on, sorted.
#[inline(always)]
unsafe fn sorted_row<O: Ops<P, N>, P: Pod, const N: usize>(row: *const P) -> [[O::Lane; N]; 3] {
    // SAFETY: the caller's row has a margin after the strip.
    let (own, next): ([P; N], [P; 2]) =
        unsafe { (global::load(row.cast()), global::load(row.add(N).cast())) };
    let (own, next) =
        (O::to_lanes(own), O::to_lanes(strip(|x| if x < 2 { next[x] } else { P::zeroed() })));
    let from = |first| strip(|x| if x + first < N { own[x + first] } else { next[x + first - N] });
    sort::<O, P, N>([own, from(1), from(2)])
}

/// Each output pixel is the median of the window whose top left corner has its coordinates. A thread
/// takes `N` pixels, which are 16 bytes, of [`ROWS`] rows; blocks go across in x and down in y.
///
/// # Safety
///
/// The launch covers `out` exactly. `image` has two more rows, and its rows have `N` more pixels than
/// `width`. Both are aligned to 16.
#[inline(always)]
pub unsafe fn filter<O: Ops<P, N>, P: Pod, const N: usize>(
    image: *const P,
    out: *mut P,
    width: usize,
) {
    let (x, top) = (N * column(), ROWS * thread::block_position()[1] as usize);
    // SAFETY: the thread's windows lie in the image, and its strips in the output.
    unsafe {
        let (image, out) = (image.add(top * (width + N) + x), out.add(top * width + x));
        let mut rows = [sorted_row::<O, P, N>(image); 3];
        rows[2] = sorted_row::<O, P, N>(image.add(width + N));
        unrolled!(for y in [0 1 2 3 4 5 6 7] {
            rows = [rows[1], rows[2], sorted_row::<O, P, N>(image.add((y + 2) * (width + N)))];
            let [a, b, c] = rows;
            let low = O::max(O::max(a[0], b[0]), c[0]);
            let middle = sort::<O, P, N>([a[1], b[1], c[1]])[1];
            let high = O::min(O::min(a[2], b[2]), c[2]);
            let median = sort::<O, P, N>([low, middle, high])[1];
            global::store(out.add(y * width).cast(), O::to_pixels(median));
        });
    }
}
