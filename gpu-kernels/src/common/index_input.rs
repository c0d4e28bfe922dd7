//! Inputs of lengths, offsets or indices, whose element type is a run-time value.

use cuda_minmax::{global, select, unroll};

use super::{BadData, Workspace};

/// An array of `u32`, `i32`, `u64` or `i64` in global memory, whose values are not trusted.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct IndexInput {
    /// The first element, or null.
    pub address: *const u8,
    /// 1 if elements have 64 bits, else 0.
    pub is_wide: u32,
    /// 1 if they are signed, else 0.
    pub is_signed: u32,
}

impl IndexInput {
    /// The elements at `positions`. A negative one is sign-extended, so it exceeds every limit.
    ///
    /// # Safety
    ///
    /// The array has those elements.
    #[inline(always)]
    pub unsafe fn load_each<const N: usize>(&self, positions: [u64; N]) -> [u64; N] {
        // Words, and no branch around their use, let the caller's other loads be in flight with these.
        let addresses = unroll::map(positions, |position| self.get_address(position).cast::<u32>());
        let (mut high_words, sign_mask) =
            ([0; N], select(self.is_signed > self.is_wide, u32::MAX, 0));
        // SAFETY: the caller guarantees that the elements exist.
        let low_words = unsafe {
            if self.is_wide != 0 {
                high_words = unroll::map(addresses, |address| global::load(address.add(1)));
            }
            unroll::map(addresses, |address| global::load(address))
        };
        unroll::from_fn(|item| {
            let (low, sign) =
                (low_words[item], (low_words[item].cast_signed() >> 31).cast_unsigned());
            u64::from(high_words[item] | sign & sign_mask) << 32 | u64::from(low)
        })
    }

    /// The low 32 bits of the element at `position`.
    ///
    /// # Safety
    ///
    /// The array has that element.
    #[inline(always)]
    pub unsafe fn load_low_word(&self, position: u64) -> u32 {
        // SAFETY: the caller guarantees that the element exists.
        unsafe { global::load(self.get_address(position).cast()) }
    }

    #[inline(always)]
    fn get_address(&self, position: u64) -> *const u8 {
        self.address.wrapping_add((position * u64::from(4u32 << self.is_wide)) as usize)
    }

    /// Starts to bring the element at `position` into the L2 cache.
    ///
    /// # Safety
    ///
    /// The array has that element.
    #[inline(always)]
    pub unsafe fn prefetch(&self, position: u64) {
        // SAFETY: the caller guarantees that the element exists.
        unsafe { global::prefetch(self.get_address(position)) }
    }

    /// Reports that the element at `position` has the bad `value`.
    ///
    /// # Safety
    ///
    /// The plan says that it reports errors.
    #[inline(always)]
    pub unsafe fn report(&self, workspace: &Workspace, kind: BadData, position: u64, value: u64) {
        // SAFETY: the caller's guarantee is the same.
        unsafe { workspace.report(kind, position, value, self.is_signed != 0) }
    }
}
