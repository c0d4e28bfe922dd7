//! Accesses to shared memory.

use bytemuck::Pod;

#[cfg(target_arch = "nvptx64")]
use super::memory::load_from;
#[cfg(all(target_arch = "nvptx64", feature = "shared-memory"))]
use super::memory::store_to;
#[cfg(not(target_arch = "nvptx64"))]
use super::{atomic::WideCell, memory::check_alignment};
#[cfg(feature = "shared-memory")]
use {super::atomic::load_relaxed, crate::Element, crate::bits::Bits as _};

/// The size of the one static shared memory buffer.
pub const STATIC_BYTES: usize = 384;

/// An address in shared memory. A generic pointer would cost 64-bit arithmetic and slower loads.
#[derive(Clone, Copy, Debug)]
pub struct Address(Bits);

#[cfg(target_arch = "nvptx64")]
type Bits = u32;
#[cfg(not(target_arch = "nvptx64"))]
type Bits = usize;

impl Address {
    /// Where `pointer` lies. That means something only if it points into shared memory.
    #[inline(always)]
    pub fn of(pointer: *mut u8) -> Self {
        let address = pointer.expose_provenance();
        let shared = compute!(true, "cvta.to.shared.u64 {}, {};", reg64, reg64 address);
        Self(shared.unwrap_or(address) as Bits)
    }

    /// The address that many bytes on.
    #[inline(always)]
    #[must_use]
    pub fn plus(self, bytes: u32) -> Self {
        Self(self.0.wrapping_add(bytes as Bits))
    }

    /// Reads a value of 1, 2, 4, 8 or 16 bytes.
    ///
    /// # Safety
    ///
    /// The value is in shared memory and aligned to its **size**, and nothing is writing it.
    #[inline(always)]
    pub unsafe fn load<T: Pod>(self) -> T {
        // SAFETY: the caller vouches for the address.
        unsafe {
            by_target! {
                gpu: {
                    const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 16) };
                    load_from!("shared", reg32 self.0)
                },
                cpu: check_alignment(self.pointer::<T>()).read(),
            }
        }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    fn pointer<T>(self) -> *mut T {
        core::ptr::with_exposed_provenance_mut(self.0)
    }

    /// Atomic min or max. The word must be in shared memory, and meanwhile only be used this way.
    #[inline(always)]
    pub(crate) unsafe fn extreme(self, word: u32, signed: bool, greatest: bool) {
        macro_rules! form {
            ($form:literal) => {
                // SAFETY: the caller vouches for the word.
                unsafe {
                    by_target! {
                        gpu: core::arch::asm!(
                            concat!("red.relaxed.cta.shared.", $form, "32 [{}], {};"),
                            in(reg32) self.0, in(reg32) word, options(nostack),
                        ),
                        cpu: u32::extreme(self.pointer(), word, signed, greatest),
                    }
                }
            };
        }
        by_order!(form, signed, greatest)
    }

    /// The word must be in shared memory, and no other thread may be using it.
    #[inline(always)]
    pub(crate) unsafe fn store_if(self, condition: bool, word: u32) {
        // SAFETY: the caller vouches for the word.
        unsafe {
            by_target! {
                gpu: core::arch::asm!(
                    "{{ .reg .pred yes; setp.ne.u32 yes, {}, 0; @yes st.shared.b32 [{}], {}; }}",
                    in(reg32) u32::from(condition), in(reg32) self.0, in(reg32) word,
                    options(nostack),
                ),
                cpu: if condition {
                    self.pointer::<u32>().write(word)
                },
            };
        }
    }
}

#[cfg(feature = "shared-memory")]
impl Address {
    /// Writes a value of 1, 2, 4, 8 or 16 bytes.
    ///
    /// # Safety
    ///
    /// The place is in shared memory and aligned to the value's **size**, and no other thread is
    /// using it.
    #[inline(always)]
    pub unsafe fn store<T: Pod>(self, value: T) {
        // SAFETY: the caller vouches for the address.
        unsafe {
            by_target! {
                gpu: {
                    const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 16) };
                    store_to!("shared", reg32 self.0, value)
                },
                cpu: check_alignment(self.pointer::<T>()).write(value),
            }
        }
    }

    /// Atomically adds to a `u32`, with wrap-around, and returns what it held: `atomicAdd_block`.
    ///
    /// # Safety
    ///
    /// The word is in shared memory and aligned, and only atomics access it concurrently.
    #[inline(always)]
    pub unsafe fn fetch_add(self, addend: u32) -> u32 {
        // SAFETY: the caller guarantees the word.
        unsafe {
            by_target! {
                gpu: {
                    let previous;
                    core::arch::asm!(
                        "atom.relaxed.cta.shared.add.u32 {}, [{}], {};",
                        out(reg32) previous, in(reg32) self.0, in(reg32) addend, options(nostack),
                    );
                    previous
                },
                cpu: core::sync::atomic::AtomicU32::from_ptr(self.pointer())
                    .fetch_add(addend, core::sync::atomic::Ordering::Relaxed),
            }
        }
    }

    /// Atomically stores `new` if the `u32` equals `expected`, and returns what it held:
    /// `atomicCAS_block`.
    ///
    /// # Safety
    ///
    /// The word is in shared memory and aligned, and only atomics access it concurrently.
    #[inline(always)]
    pub unsafe fn compare_and_swap(self, expected: u32, new: u32) -> u32 {
        // SAFETY: the caller guarantees the word.
        unsafe {
            by_target! {
                gpu: {
                    let previous;
                    core::arch::asm!(
                        "atom.relaxed.cta.shared.cas.b32 {}, [{}], {}, {};",
                        out(reg32) previous, in(reg32) self.0, in(reg32) expected, in(reg32) new,
                        options(nostack),
                    );
                    previous
                },
                cpu: super::atomic::Cell::compare_and_swap(self.pointer(), expected, new),
            }
        }
    }

    /// Atomically reads a value of 4 or 8 bytes, such as a `u32` or a `u64`. Unlike with
    /// [`load`](Self::load), other threads may be updating it.
    ///
    /// # Safety
    ///
    /// The value is in shared memory and aligned to its **size**, and only atomics of that size
    /// write it concurrently.
    #[inline(always)]
    pub unsafe fn load_relaxed<T: Pod>(self) -> T {
        // SAFETY: the caller guarantees the address.
        unsafe { load_relaxed!("cta.shared", reg32 self.0, self.pointer::<T>()) }
    }

    /// Atomically stores `x` if it is greater than the `u32` or `u64` here: `atomicMax_block`,
    /// without its result. For a `u64` the hardware runs a compare-and-swap loop.
    ///
    /// # Safety
    ///
    /// The value is in shared memory and aligned, and only atomics of its size access it
    /// concurrently.
    #[inline(always)]
    pub unsafe fn store_max<T: Element>(self, x: T) {
        const { assert!(!T::IS_SIGNED && T::BITS >= 32, "T must be u32 or u64") };
        let bits = x.to_register().extend() as u64;
        // SAFETY: the caller guarantees the address.
        unsafe {
            if T::BITS == 32 {
                return self.extreme(bits as u32, false, true);
            }
            by_target! {
                gpu: core::arch::asm!(
                    "red.relaxed.cta.shared.max.u64 [{}], {};",
                    in(reg32) self.0, in(reg64) bits, options(nostack),
                ),
                cpu: u64::extreme(self.pointer(), bits, false, true),
            };
        }
    }

    /// Starts to copy 16 bytes here from global memory. From sm_80 on they pass through no register,
    /// so any number of copies can be in flight.
    ///
    /// # Safety
    ///
    /// Both addresses are valid for 16 bytes and aligned to 16. Until [`wait_for_copies`] has covered
    /// this copy, nothing else uses the target or writes the source.
    #[inline(always)]
    pub unsafe fn start_copy(self, source: *const u8) {
        // SAFETY: the caller vouches for both addresses.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            if super::SM80 {
                return core::arch::asm!(
                    // Through L1, which merges the requests of a warp that is out of step with its lines.
                    "cp.async.ca.shared.global [{}], [{}], 16;", in(reg32) self.0, in(reg64) source,
                    options(nostack),
                );
            }
            self.store(crate::global::load(source.cast::<[u32; 4]>()))
        }
    }
}

/// Makes a group of the copies that this thread has started since the last call, if only of none.
#[cfg(feature = "shared-memory")]
#[inline(always)]
pub fn end_copy_group() {
    ordering!(super::SM80, "cp.async.commit_group;", ());
}

/// Waits for all groups of this thread's copies but the latest `PENDING`. Other threads see the
/// bytes after a [`barrier`](crate::block::barrier).
#[cfg(feature = "shared-memory")]
#[inline(always)]
pub fn wait_for_copies<const PENDING: u32>() {
    ordering!(super::SM80, "cp.async.wait_group {};", (), PENDING);
}

#[cfg(feature = "shared-memory")]
pub mod declared {
    #[cfg(not(target_arch = "nvptx64"))]
    use crate::isa::emulation::{Instruction, emulate};

    // Declared once for the module: inside an `asm!`, each copy would be a buffer of its own.
    #[cfg(target_arch = "nvptx64")]
    core::arch::global_asm!(
        ".shared .align 16 .b8 cuda_minmax_scratch[{bytes}];",
        ".extern .shared .align 16 .b8 cuda_minmax_dynamic[];",
        bytes = const super::STATIC_BYTES,
    );

    macro_rules! address {
        ($symbol:literal, $emulated:ident) => {
            core::ptr::with_exposed_provenance_mut(by_target! {
                gpu: compute!(true, concat!("cvta.shared.u64 {}, ", $symbol, ";"), reg64).unwrap_or(0),
                cpu: emulate(Instruction::$emulated),
            })
        };
    }

    #[inline(always)]
    pub fn scratch() -> *mut u8 {
        address!("cuda_minmax_scratch", StaticShared)
    }

    #[inline(always)]
    pub fn dynamic() -> *mut u8 {
        address!("cuda_minmax_dynamic", DynamicShared)
    }
}
