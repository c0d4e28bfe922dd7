//! A 5×5 median filter. Pixels are not NaN.

use cuda_minmax::{F16x2, f16, shuffle, thread, unroll};

use crate::{Branchless, Widened, column};

/// The pixels after the end of each input row, and the rows after the last.
pub const MARGIN: usize = 4;

/// The kernel's selection logic.
pub trait Ops {
    /// The medians of two windows, one in each lane.
    fn find_medians(windows: [F16x2; 25]) -> F16x2;
}

impl Ops for Branchless {
    #[inline(always)]
    fn find_medians(windows: [F16x2; 25]) -> F16x2 {
        cuda_minmax::median(windows)
    }
}

impl Ops for Widened {
    /// An insertion sort into the 13 least, of which the greatest is the median.
    #[inline(always)]
    fn find_medians(windows: [F16x2; 25]) -> F16x2 {
        F16x2::new(unroll::from_fn(
            #[inline(always)]
            |lane| {
                let mut least = [f32::INFINITY; 13];
                unroll::for_each::<25>(
                    #[inline(always)]
                    |item| {
                        let mut pixel = windows[item].to_array()[lane].to_f32();
                        unroll::for_each::<13>(
                            #[inline(always)]
                            |rank| {
                                (least[rank], pixel) =
                                    (least[rank].min(pixel), least[rank].max(pixel))
                            },
                        );
                    },
                );
                f16::from_f32(least[12])
            },
        ))
    }
}

/// Each output pixel is the median of the window whose top left corner has its coordinates. A thread
/// filters two adjacent pixels; blocks go across in x and down in y.
///
/// # Safety
///
/// The launch covers `output` exactly. `image` has [`MARGIN`] more rows, and its rows have `MARGIN`
/// more pixels than `width`, which is even.
#[inline(always)]
pub unsafe fn filter<O: Ops>(image: *const u32, output: *mut F16x2, width: usize) {
    let (x, y) = (column(), thread::block_position()[1] as usize);
    let windows = unroll::from_fn(
        #[inline(always)]
        |item| {
            let (row, offset) = ((y + item / 5) * ((width + MARGIN) / 2), item % 5);
            // SAFETY: both windows lie in the image.
            let [left, right] = unroll::map([offset / 2, offset.div_ceil(2)], |pair| unsafe {
                image.add(row + x + pair).read()
            });
            F16x2::from_bits(if offset % 2 == 0 {
                left
            } else {
                shuffle::bytes(left, right, 0x5432)
            })
        },
    );
    // SAFETY: the thread's two pixels lie in the output.
    unsafe { output.add(y * (width / 2) + x).write(O::find_medians(windows)) };
}
