//! Waits for as many cycles as the first number says, so that a time can be put in cycles.

use crate::kernel;

use crate::{Arguments, Kernel};

#[inline(always)]
fn cycles() -> u64 {
    let now;
    // SAFETY: it only reads a counter.
    unsafe { core::arch::asm!("mov.u64 {}, %clock64;", out(reg64) now, options(nomem, nostack)) };
    now
}

#[allow(dead_code)]
const KERNEL: Kernel = kernel!(["wait"], Arguments, |arguments| {
    let end = cycles() + u64::from(arguments.numbers[0]);
    while cycles() < end {}
});
