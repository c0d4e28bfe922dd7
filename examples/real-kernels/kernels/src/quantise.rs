//! Symmetric int8 quantisation of activations, with a scale for each row.

use cuda_minmax::{I8x4, bf16, block, global, op, shared, thread};

use crate::{Branchless, Widened, by_hand};

/// The kernel's min and max logic.
pub trait Ops {
    /// The largest magnitude in the block.
    ///
    /// # Safety
    ///
    /// Every thread of the block calls it once, in a launch as [`rows`] describes.
    unsafe fn largest(values: [[bf16; 8]; 2]) -> f32;

    /// Rounds to nearest even and saturates.
    fn pack(values: [f32; 4]) -> [i8; 4];
}

impl Ops for Branchless {
    #[inline(always)]
    unsafe fn largest(values: [[bf16; 8]; 2]) -> f32 {
        let own = cuda_minmax::horizontal_max(cuda_minmax::magnitude(values));
        // Magnitudes order as their bits do, which spares the reduction its keys.
        // SAFETY: it is the kernel's one handle.
        f32::from_bits(block::reduce(op::Max, widen(own).to_bits(), &mut unsafe {
            shared::scratch()
        }))
    }

    #[inline(always)]
    fn pack(values: [f32; 4]) -> [i8; 4] {
        cuda_minmax::narrow::<I8x4>(values).to_array()
    }
}

impl Ops for Widened {
    #[inline(always)]
    unsafe fn largest(values: [[bf16; 8]; 2]) -> f32 {
        let own = values.as_flattened().iter().fold(0.0, |most, &x| widen(x).abs().max(most));
        let pick =
            |[a]: [u32; 1], [b]: [u32; 1]| [f32::from_bits(a).max(f32::from_bits(b)).to_bits()];
        // SAFETY: the caller's promise is the same.
        f32::from_bits(unsafe { by_hand::block_reduce([own.to_bits()], pick) }[0])
    }

    #[inline(always)]
    fn pack(values: [f32; 4]) -> [i8; 4] {
        #[cfg(target_arch = "nvptx64")]
        let round = core::f32::math::round_ties_even;
        #[cfg(not(target_arch = "nvptx64"))]
        let round = f32::round_ties_even;
        values.map(|x| round(x) as i8)
    }
}

/// Cheaper than `bf16::to_f32`, which also quiets a NaN.
#[inline(always)]
pub(crate) fn widen(x: bf16) -> f32 {
    f32::from_bits(u32::from(x.to_bits()) << 16)
}

/// A block quantises a row, of which each thread holds 16 values.
///
/// # Safety
///
/// Blocks are 1-D, of whole warps, with `width / 16` threads and 128 bytes of dynamic shared memory.
/// Each has a row of `input`, one of `out` and a scale. All is aligned to 16.
#[inline(always)]
pub unsafe fn rows<O: Ops>(input: *const bf16, out: *mut i8, scales: *mut f32, width: usize) {
    let (row, me) = (thread::block_position()[0] as usize, thread::position()[0] as usize);
    let first = row * width + 16 * me;
    // SAFETY: the thread keeps to its 16 values, and all threads reach `largest`.
    unsafe {
        let values = [0, 8].map(|offset| global::load(input.add(first + offset).cast()));
        let scale = O::largest(values) * (1.0 / 127.0);
        // In a row of zeros every product is NaN, which packs as 0.
        let factor = 1.0 / scale;
        let mut packed = [[0; 4]; 4];
        unrolled!(for word in [0 1 2 3] {
            let quad: [[bf16; 4]; 4] = bytemuck::cast(values);
            packed[word] = O::pack(quad[word].map(|x| widen(x) * factor));
        });
        global::store(out.add(first).cast(), packed);
        if me == 0 {
            scales.add(row).write(scale);
        }
    }
}
