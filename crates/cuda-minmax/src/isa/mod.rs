//! The instruction layer: the crate's only `asm!` and its only architecture `cfg`.
//!
//! An arithmetic instruction gives `None` where the chip lacks it, and always on the CPU. That is
//! known at compile time, so the caller's portable path costs nothing where it is not used.

// `compute_*` is how cuda_builder's back end spells `sm_*`; rustc does not know those names.
#![allow(unexpected_cfgs)]

const SM80: bool = cfg!(any(target_feature = "sm_80", target_feature = "compute_80"));
const SM86: bool = cfg!(any(target_feature = "sm_86", target_feature = "compute_86"));
const SM89: bool = cfg!(any(target_feature = "sm_89", target_feature = "compute_89"));
const SM90: bool = cfg!(any(target_feature = "sm_90", target_feature = "compute_90"));
const SM120: bool = cfg!(any(target_feature = "sm_120", target_feature = "compute_120"));
/// `cuda-minmax-build` declares PTX ISA 8.1 or later and sets its own `cfg`. Every version that has
/// sm_100 is later.
const PTX81: bool = cfg!(any(
    cuda_minmax_ptx81,
    target_feature = "ptx81",
    target_feature = "sm_100",
    target_feature = "compute_100"
));

// Without this, such a target would get the sm_75 forms and lose `griddepcontrol.wait`.
#[cfg(all(
    target_arch = "nvptx64",
    not(any(target_feature = "sm_70", target_feature = "compute_70"))
))]
compile_error!(
    "the compiler sets no `sm_*` target feature of sm_70 or newer for this `-Ctarget-cpu`. Build \
     with cuda-minmax-build, which supplies them, or name an earlier CPU that has them, such as \
     sm_100 for sm_103 or sm_120 for sm_121"
);

/// `gpu` when compiling for a GPU, else `cpu`.
macro_rules! by_target {
    (gpu: $gpu:expr, cpu: $cpu:expr $(,)?) => {{
        #[cfg(target_arch = "nvptx64")]
        let result = $gpu;
        #[cfg(not(target_arch = "nvptx64"))]
        let result = $cpu;
        result
    }};
}

/// One instruction from registers to a register: `Some(result)` if `$available` on this GPU.
macro_rules! compute {
    ($available:expr, $template:expr, $out:ident $(, $class:ident $input:expr)*) => {
        by_target! {
            gpu: if $available {
                let result;
                // SAFETY: every template reads its inputs, writes its output and does no more.
                unsafe {
                    core::arch::asm!(
                        $template, out($out) result, $(in($class) $input,)*
                        options(pure, nomem, nostack),
                    );
                }
                Some(result)
            } else {
                None
            },
            cpu: {
                let _ = ($available, $($input),*);
                None
            },
        }
    };
}

/// An instruction that orders memory accesses, which therefore may not move across it.
macro_rules! ordering {
    ($available:expr, $template:literal, $emulated:expr $(, $constant:expr)?) => {
        by_target! {
            gpu: if $available {
                // SAFETY: it only waits or signals, and changes no register.
                unsafe { core::arch::asm!($template, $(const $constant,)? options(nostack)) }
            },
            cpu: $emulated,
        }
    };
}

/// `$form!` of the PTX name of an integer min or max, without its width.
macro_rules! by_order {
    ($form:ident, $signed:expr, $greatest:expr) => {
        match ($greatest, $signed) {
            (false, false) => $form!("min.u"),
            (false, true) => $form!("min.s"),
            (true, false) => $form!("max.u"),
            (true, true) => $form!("max.s"),
        }
    };
}

pub mod arithmetic;
pub mod atomic;
pub mod convert;
pub mod emulation;
pub mod memory;
pub mod shared;
pub mod simt;

#[cfg(all(target_arch = "nvptx64", feature = "panic-handler"))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `trap` ends the kernel with an error, and does not return.
    unsafe { core::arch::asm!("trap;", options(noreturn, nostack)) }
}
