//! Vector loads and stores, and accesses to global memory.

#[cfg(not(target_arch = "nvptx64"))]
use super::emulation::{AddressSpace::Global, report_access};

/// One load of a `T` of 1, 2, 4, 8 or 16 bytes from `$space`, at an address aligned to that size.
#[cfg(target_arch = "nvptx64")]
macro_rules! load_from {
    ($space:literal, $class:ident $address:expr) => {{
        let mut words = [0u32; 4];
        match size_of::<T>() {
            1 => load_from!($space, $class $address, ".u8 {}", words[0]),
            2 => load_from!($space, $class $address, ".u16 {}", words[0]),
            4 => load_from!($space, $class $address, ".b32 {}", words[0]),
            8 => load_from!($space, $class $address, ".v2.b32 {{{}, {}}}", words[0], words[1]),
            _ => load_from!(
                $space, $class $address, ".v4.b32 {{{}, {}, {}, {}}}",
                words[0], words[1], words[2], words[3]
            ),
        }
        if size_of::<T>() < 4 {
            // Else LLVM clears the high bits again.
            core::hint::assert_unchecked(u64::from(words[0]) >> (8 * size_of::<T>()) == 0);
        }
        crate::bytes::read_word(&words, 0, size_of::<T>())
    }};
    ($space:literal, $class:ident $address:expr, $form:literal, $($word:expr),+) => {
        core::arch::asm!(
            concat!("ld.", $space, $form, ", [{}];"), $(out(reg32) $word,)+ in($class) $address,
            options(readonly, nostack),
        )
    };
}

/// The store that matches [`load_from`].
#[cfg(target_arch = "nvptx64")]
macro_rules! store_to {
    ($space:literal, $class:ident $address:expr, $value:expr) => {{
        let words: [u32; 4] = crate::bytes::read_word(&$value, 0, size_of::<T>());
        match size_of::<T>() {
            1 => store_to!($space, $class $address, ".u8 [{}], {}", words[0]),
            2 => store_to!($space, $class $address, ".u16 [{}], {}", words[0]),
            4 => store_to!($space, $class $address, ".b32 [{}], {}", words[0]),
            8 => store_to!($space, $class $address, ".v2.b32 [{}], {{{}, {}}}", words[0], words[1]),
            _ => store_to!(
                $space, $class $address, ".v4.b32 [{}], {{{}, {}, {}, {}}}",
                words[0], words[1], words[2], words[3]
            ),
        }
    }};
    ($space:literal, $class:ident $address:expr, $form:literal, $($word:expr),+) => {
        core::arch::asm!(
            concat!("st.", $space, $form, ";"), in($class) $address, $(in(reg32) $word,)+
            options(nostack),
        )
    };
}
#[cfg(target_arch = "nvptx64")]
pub(super) use load_from;
#[cfg(all(target_arch = "nvptx64", feature = "shared-memory"))]
pub(super) use store_to;

/// Panics where a GPU would fault: if `pointer` is not aligned to the size of `T`.
#[cfg(not(target_arch = "nvptx64"))]
#[inline]
pub(super) fn check_alignment<T>(pointer: *mut T) -> *mut T {
    let size = size_of::<T>();
    assert!(
        pointer.addr().is_multiple_of(size),
        "misaligned access of {size} bytes at {pointer:p}"
    );
    pointer
}

/// The cache operator of a load.
#[derive(Clone, Copy)]
pub enum Caching {
    Default,
    /// Evict first.
    Streaming,
}

/// Reads 1, 2, 4, 8 or 16 bytes of global memory, which must be readable and aligned to that size.
#[inline(always)]
pub unsafe fn load_global<T: bytemuck::Pod>(source: *const T, caching: Caching) -> T {
    const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 16) };
    // SAFETY: the caller vouches for `source`.
    unsafe {
        by_target! {
            gpu: match caching {
                Caching::Default => load_from!("global", reg64 source),
                Caching::Streaming => load_from!("global.cs", reg64 source),
            },
            cpu: {
                let _ = caching;
                check_alignment(report_access(Global, source.cast_mut())).read()
            },
        }
    }
}

/// `address` must be in global memory.
#[inline(always)]
pub unsafe fn prefetch_to_l2(address: *const u8) {
    by_target! {
        // SAFETY: the caller vouches for the address, and no value changes.
        gpu: unsafe { core::arch::asm!("prefetch.global.L2 [{}];", in(reg64) address, options(readonly, nostack)) },
        cpu: _ = report_access(Global, address.cast_mut()),
    };
}

/// Writes 1, 2, 4, 8 or 16 bytes to global memory, which must be writable and aligned to that size.
#[inline(always)]
pub unsafe fn store_global<T: bytemuck::Pod>(target: *mut T, value: T) {
    const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 16) };
    // SAFETY: the caller vouches for `target`.
    unsafe {
        by_target! {
            gpu: store_to!("global", reg64 target, value),
            cpu: check_alignment(report_access(Global, target)).write(value),
        };
    }
}
