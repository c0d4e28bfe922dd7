//! Relaxed atomics, at device scope unless they say otherwise.

#[cfg(target_arch = "nvptx64")]
use core::hint::select_unpredictable;
#[cfg(not(target_arch = "nvptx64"))]
use core::sync::atomic::{self, Ordering::Relaxed};

#[cfg(not(target_arch = "nvptx64"))]
use super::emulation::{
    AddressSpace::{Global, GlobalOrShared},
    report_access,
};
#[cfg(not(target_arch = "nvptx64"))]
use super::memory::check_alignment;
#[cfg(target_arch = "nvptx64")]
use {super::simt, crate::bytes::map_words};

/// An unsigned integer that can be accessed atomically.
///
/// Every method requires that `cell` is aligned, is valid for reads and writes in global or
/// shared memory, and is meanwhile accessed only atomically.
pub trait Cell: Copy + Eq {
    unsafe fn load(cell: *mut Self) -> Self;
    /// Stores `new` if the cell holds `expected`; gives what it held.
    unsafe fn compare_and_swap(cell: *mut Self, expected: Self, new: Self) -> Self;
}

/// A width with native min and max.
pub trait WideCell: Cell {
    unsafe fn extreme(cell: *mut Self, value: Self, signed: bool, greatest: bool);
    /// Gives what the cell held.
    unsafe fn fetch_extreme(cell: *mut Self, value: Self, signed: bool, greatest: bool) -> Self;
}

/// Expands to a memory access whose caller must keep the promise of [`Cell`].
macro_rules! access {
    ($template:expr, $class:ident, $cell:expr, [$($input:expr),*], $on_cpu:expr) => {
        by_target! {
            gpu: {
                let result;
                core::arch::asm!(
                    $template, out($class) result, in(reg64) $cell, $(in($class) $input,)*
                    options(nostack),
                );
                result
            },
            cpu: $on_cpu,
        }
    };
}

/// `red.$form` of `$bits` bits, in the cell's own state space. On a generic address it becomes an
/// `ATOM`, which waits for a reply and, for 64 bits, has a divergent branch on the space.
///
/// ptxas never predicates an atomic, so each branch here is on a vote, which is warp-uniform.
#[cfg(target_arch = "nvptx64")]
macro_rules! reduce_in_own_space {
    ($form:literal, $bits:literal, $class:ident, $cell:ident, $value:ident) => {{
        macro_rules! red {
            ($space:literal, $address:expr, $operand:expr) => {
                core::arch::asm!(
                    concat!("{{ .reg .u64 address; cvta.to.", $space, ".u64 address, {};"),
                    concat!("red.relaxed.gpu.", $space, ".", $form, $bits, " [address], {}; }}"),
                    in(reg64) $address, in($class) $operand, options(nostack),
                )
            };
        }
        let is_global = is_global($cell.addr());
        if !simt::any_active(!is_global) {
            red!("global", $cell, $value)
        } else if Self::BITS == 32 {
            core::arch::asm!(
                concat!("red.relaxed.gpu.", $form, $bits, " [{}], {};"),
                in(reg64) $cell, in($class) $value, options(nostack),
            )
        } else {
            let update = [$cell.addr() as u64, $value.into()];
            if let Some([address, value]) = share_among_active(is_global, update) {
                red!("global", address, value as Self)
            }
            if let Some([address, value]) = share_among_active(!is_global, update) {
                red!("shared", address, value as Self)
            }
        }
    }};
}

#[cfg(target_arch = "nvptx64")]
#[inline(always)]
fn is_global(address: usize) -> bool {
    let flag: Option<u32> = compute!(
        true,
        "{{ .reg .pred yes; isspacep.global yes, {1}; selp.u32 {0}, 1, 0, yes; }}",
        reg32, reg64 address
    );
    flag != Some(0)
}

/// `update` in the active lanes that have one, and that of such a lane in the others. `None` if no
/// lane has one. To repeat a min or a max changes nothing.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
fn share_among_active(has_update: bool, update: [u64; 2]) -> Option<[u64; 2]> {
    let active = simt::active_mask();
    let owners = simt::ballot(active, has_update);
    let source = select_unpredictable(has_update, simt::lane(), owners.leading_zeros() ^ 31);
    (owners != 0).then(|| map_words(update, |word| simt::shuffle(active, word, source)))
}

macro_rules! cell {
    ($type:ty, $class:ident, $bits:literal, $atomic:ident $(, $signed:ident)?) => {
        impl Cell for $type {
            #[inline(always)]
            unsafe fn load(cell: *mut Self) -> Self {
                // SAFETY: the caller vouches for `cell`.
                unsafe {
                    access!(
                        concat!("ld.relaxed.gpu.b", $bits, " {}, [{}];"), $class, cell, [],
                        atomic::$atomic::from_ptr(report_access(GlobalOrShared, cell)).load(Relaxed)
                    )
                }
            }

            #[inline(always)]
            unsafe fn compare_and_swap(cell: *mut Self, expected: Self, new: Self) -> Self {
                // SAFETY: the caller vouches for `cell`.
                unsafe {
                    access!(
                        concat!("atom.relaxed.gpu.cas.b", $bits, " {}, [{}], {}, {};"),
                        $class, cell, [expected, new],
                        atomic::$atomic::from_ptr(report_access(GlobalOrShared, cell))
                            .compare_exchange(expected, new, Relaxed, Relaxed)
                            .unwrap_or_else(|held| held)
                    )
                }
            }
        }

        $(impl WideCell for $type {
            #[inline(always)]
            unsafe fn extreme(cell: *mut Self, value: Self, signed: bool, greatest: bool) {
                macro_rules! form {
                    ($form:literal) => {
                        // SAFETY: the caller vouches for `cell`.
                        unsafe {
                            by_target! {
                                gpu: reduce_in_own_space!($form, $bits, $class, cell, value),
                                cpu: _ = Self::fetch_extreme(cell, value, signed, greatest),
                            }
                        }
                    };
                }
                by_order!(form, signed, greatest)
            }

            #[inline(always)]
            unsafe fn fetch_extreme(cell: *mut Self, value: Self, signed: bool, greatest: bool) -> Self {
                macro_rules! form {
                    ($form:literal, $on_cpu:ident, $method:ident) => {
                        // SAFETY: the caller vouches for `cell`.
                        unsafe {
                            access!(
                                concat!("atom.relaxed.gpu.", $form, $bits, " {}, [{}], {};"),
                                $class, cell, [value],
                                atomic::$on_cpu::from_ptr(report_access(GlobalOrShared, cell).cast()).$method(value as _, Relaxed) as Self
                            )
                        }
                    };
                }
                match (greatest, signed) {
                    (false, false) => form!("min.u", $atomic, fetch_min),
                    (false, true) => form!("min.s", $signed, fetch_min),
                    (true, false) => form!("max.u", $atomic, fetch_max),
                    (true, true) => form!("max.s", $signed, fetch_max),
                }
            }
        })?
    };
}

cell!(u16, reg16, "16", AtomicU16);
cell!(u32, reg32, "32", AtomicU32, AtomicI32);
cell!(u64, reg64, "64", AtomicU64, AtomicI64);

/// An atomic store if `condition` holds, with no branch.
///
/// # Safety
///
/// If `condition` holds, `cell` is in global memory and meets the requirements of [`Cell`].
#[inline(always)]
pub unsafe fn store_if(condition: bool, cell: *mut u64, value: u64) {
    // SAFETY: the caller vouches for `cell`.
    unsafe {
        by_target! {
            gpu: core::arch::asm!(
                "{{ .reg .pred yes; setp.ne.u32 yes, {}, 0; @yes st.relaxed.gpu.global.b64 [{}], {}; }}",
                in(reg32) u32::from(condition), in(reg64) cell, in(reg64) value, options(nostack),
            ),
            cpu: if condition {
                atomic::AtomicU64::from_ptr(report_access(Global, cell)).store(value, Relaxed)
            },
        };
    }
}

/// One `ld.relaxed.$qualifiers` of a `T` of 4 or 8 bytes. It is a scalar load, because PTX makes
/// only the elements of a vector atomic.
macro_rules! load_relaxed {
    ($qualifiers:literal, $class:ident $address:expr, $pointer_on_cpu:expr) => {{
        const { assert!(matches!(size_of::<T>(), 4 | 8), "T must have 4 or 8 bytes") };
        macro_rules! form {
            ($type:ty, $bits:literal, $result_class:ident, $atomic:ident) => {{
                let bits: $type = by_target! {
                    gpu: {
                        let bits;
                        core::arch::asm!(
                            concat!("ld.relaxed.", $qualifiers, ".b", $bits, " {}, [{}];"),
                            out($result_class) bits, in($class) $address, options(nostack),
                        );
                        bits
                    },
                    cpu: core::sync::atomic::$atomic::from_ptr(check_alignment($pointer_on_cpu).cast())
                        .load(core::sync::atomic::Ordering::Relaxed),
                };
                crate::bytes::read_word(&bits, 0, size_of::<T>())
            }};
        }
        match size_of::<T>() {
            4 => form!(u32, "32", reg32, AtomicU32),
            _ => form!(u64, "64", reg64, AtomicU64),
        }
    }};
}
#[cfg(feature = "shared-memory")]
pub(super) use load_relaxed;

/// An atomic load of 4 or 8 bytes. `cell` is in global memory and meets the requirements of [`Cell`].
#[inline(always)]
pub unsafe fn load_global<T: bytemuck::Pod>(cell: *const T) -> T {
    // SAFETY: the caller guarantees `cell`.
    unsafe { load_relaxed!("gpu.global", reg64 cell, report_access(Global, cell.cast_mut())) }
}

/// [`load_global`] at block scope, which L1 may serve.
#[inline(always)]
pub unsafe fn load_global_at_block_scope<T: bytemuck::Pod>(cell: *const T) -> T {
    // SAFETY: the caller guarantees `cell`.
    unsafe { load_relaxed!("cta.global", reg64 cell, report_access(Global, cell.cast_mut())) }
}

/// Returns what the cell held. `cell` is in global memory and meets the requirements of [`Cell`].
#[inline(always)]
pub unsafe fn fetch_add_global(cell: *mut u32, addend: u32) -> u32 {
    // SAFETY: the caller guarantees `cell`.
    unsafe {
        access!(
            "atom.relaxed.gpu.global.add.u32 {}, [{}], {};",
            reg32,
            cell,
            [addend],
            atomic::AtomicU32::from_ptr(check_alignment(report_access(Global, cell)))
                .fetch_add(addend, Relaxed)
        )
    }
}

/// An unsigned maximum with the low `bits`, at the width of a `T`: 32 or 64.
///
/// # Safety
///
/// `cell` is in global memory and meets the requirements of [`Cell`].
#[inline(always)]
pub unsafe fn store_max_global<T>(cell: *mut T, bits: u64) {
    macro_rules! form {
        ($type:ty, $bits:literal, $class:ident) => {
            // SAFETY: the caller guarantees `cell`.
            unsafe {
                by_target! {
                    gpu: core::arch::asm!(
                        concat!("red.relaxed.gpu.global.max.u", $bits, " [{}], {};"),
                        in(reg64) cell, in($class) bits as $type, options(nostack),
                    ),
                    cpu: <$type>::extreme(report_access(Global, cell).cast(), bits as $type, false, true),
                }
            }
        };
    }
    if size_of::<T>() == 4 { form!(u32, "32", reg32) } else { form!(u64, "64", reg64) }
}
