//! A probe of every function for every type: load the operands, apply it, store the result.
//!
//! A probe is named `function__type`. Tests check both its results and its SASS.

use crate::kernel;
use bytemuck::Pod;
use cuda_minmax::warp::{Runs, Tile};
use cuda_minmax::*;

use crate::{Arguments, Kernel};

/// One thread's operands and results, each at the start of a slot.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Record {
    /// Up to three.
    pub operands: [[u8; 16]; 3],
    /// One or two.
    pub results: [[u8; 16]; 2],
}

/// A probe as a kernel, whose first buffer holds a [`Record`] for each thread of a 1-D launch.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The kernel.
    pub kernel: Kernel,
    /// Its work on one record.
    pub apply: fn(&mut Record),
}

impl Record {
    #[inline(always)]
    fn operand<T: Pod>(&self, index: usize) -> T {
        const { assert!(size_of::<T>() <= 16) };
        // SAFETY: a slot is aligned to 16 and large enough, and any bits make a `T`.
        unsafe { self.operands[index].as_ptr().cast::<T>().read() }
    }

    #[inline(always)]
    fn set<T: Copy>(&mut self, index: usize, result: T) {
        const { assert!(size_of::<T>() <= 16) };
        // SAFETY: as above; no result type has padding.
        unsafe { self.results[index].as_mut_ptr().cast::<T>().write(result) }
    }

    #[inline(always)]
    unsafe fn of_this_thread<'a>(arguments: Arguments) -> &'a mut Self {
        let index = thread::block_position()[0] * thread::block_shape()[0] + thread::position()[0];
        // SAFETY: the buffer has a record for each thread.
        unsafe { &mut *arguments.buffers[0].cast::<Self>().add(index as usize) }
    }
}

macro_rules! probe {
    (($function:expr, |$($operand:ident),+| $($results:tt)+) $name:literal $type:ty) => {{
        #[inline(always)]
        #[allow(unused_assignments)]
        fn apply(record: &mut Record) {
            let mut next = 0;
            $(let $operand: $type = record.operand(next); next += 1;)+
            probe!(@store record $($results)+);
        }
        probe!(@kernel $function, $name, apply)
    }};
    (($function:ident) $name:literal $type:ty) => {
        probe!(@kernel stringify!($function), $name, $function::<$type>)
    };
    (@kernel $function:expr, $name:literal, $apply:expr) => {{
        // SAFETY: the launch gives each thread a record.
        let kernel = kernel!([$function, "__", $name], Arguments, |arguments| $apply(unsafe {
            Record::of_this_thread(arguments)
        }));
        Probe { kernel, apply: $apply }
    }};
    (@store $record:ident two $pair:expr) => {{
        let (first, second) = $pair;
        $record.set(0, first);
        $record.set(1, second);
    }};
    (@store $record:ident $result:expr) => {
        $record.set(0, $result)
    };
}

/// Probes of functions that are called as they are, for each list of types.
macro_rules! calls {
    ($types:ident: $($function:ident($($operand:ident),+) $($two:ident)?),* $(,)?) => {
        &[$($types!(probe (stringify!($function), |$($operand),+| $($two)? $function($($operand),+)))),*]
    };
}

macro_rules! of_any_operand {
    ($types:ident) => {
        calls!($types:
            min(a, b), max(a, b), minimum(a, b), maximum(a, b), min3(a, b, c), max3(a, b, c),
            clamp(x, lo, hi), clamp_number(x, lo, hi), saturate(x), relu(x), median3(a, b, c),
            sort2(a, b) two, magnitude(x), min_magnitude(a, b), max_magnitude(a, b), sign(x),
            horizontal_min(x), horizontal_max(x),
            horizontal_minimum(x), horizontal_maximum(x),
        )
    };
}

/// Whole slots are loaded opaquely, or LLVM would select between the operands' addresses.
#[inline(always)]
fn select_if_odd<T: Operand>(record: &mut Record) {
    let size = size_of::<T>();
    // SAFETY: a slot is 16 aligned bytes of global memory.
    let load =
        |index: usize| unsafe { global::load::<[u32; 4]>(record.operands[index].as_ptr().cast()) };
    let (then, otherwise) = (load(0), load(1));
    let read =
        |slot: &[u32; 4]| bytemuck::pod_read_unaligned::<T>(&bytemuck::bytes_of(slot)[..size]);
    let result = select(record.operand::<u8>(2) & 1 == 1, read(&then), read(&otherwise));
    if size == align_of::<T>() {
        return record.set(0, result);
    }
    // Stored element by element, an array would be unpacked first.
    let mut slot = [0u32; 4];
    bytemuck::bytes_of_mut(&mut slot)[..size].copy_from_slice(bytemuck::bytes_of(&result));
    // SAFETY: as above.
    unsafe { global::store(record.results[0].as_mut_ptr().cast(), slot) };
}

#[inline(always)]
fn horizontal_minimum<T: Lanewise>(x: T) -> T::Lane {
    horizontal(op::Minimum, x)
}

#[inline(always)]
fn horizontal_maximum<T: Lanewise>(x: T) -> T::Lane {
    horizontal(op::Maximum, x)
}

#[inline(always)]
fn to_key<T: Element>(x: T) -> T::Unsigned {
    key::to_key(x)
}

#[inline(always)]
fn from_key<T: Element>(bits: T) -> T {
    key::from_key(bytemuck::cast(bits))
}

#[inline(always)]
fn block_reduce<T: Element>(x: T) -> T {
    // SAFETY: it is the kernel's one handle.
    block::reduce(op::Maximum, x, &mut unsafe { shared::scratch() })
}

#[inline(always)]
fn block_scan<T: Element>(x: T) -> T {
    // SAFETY: it is the kernel's one handle.
    block::scan(op::Maximum, x, &mut unsafe { shared::scratch() })
}

/// A flag that costs one comparison, whatever the probe's type.
#[inline(always)]
fn is_head() -> bool {
    thread::position()[0] > thread::lane()
}

#[inline(always)]
fn reduce_in_full_warp<T: Element>(x: T) -> T {
    // SAFETY: the probe is only compiled.
    unsafe { Tile::in_full_warp::<16>() }.reduce(op::Maximum, x)
}

macro_rules! for_flagged {
    ($each:ident $arguments:tt) => {
        for_types!($each $arguments: "i8" i8, "u16" u16, "i32" i32, "u32" u32, "i64" i64,
            "i16x2" I16x2, "u16x2" U16x2)
    };
}

macro_rules! narrowings {
    ($($to_name:literal $to:ty: $($name:literal $from:ty),+;)*) => {
        &[$(for_types!(probe (concat!("narrow_", $to_name), |x| narrow::<$to>(x)): $($name $from),+)),*]
    };
}

/// The functions of one to three operands.
pub const FUNCTIONS: &[&[&[Probe]]] = &[
    of_any_operand!(for_floats),
    of_any_operand!(for_integers),
    &[for_floats!(probe(select_if_odd)), for_integers!(probe(select_if_odd))],
    calls!(for_floats: fmin(a, b), fmax(a, b), clamp_symmetric(x, limit)),
    calls!(for_integers:
        add_min(a, b, c), add_max(a, b, c), min_relu(a, b), max_relu(a, b), min3_relu(a, b, c),
        max3_relu(a, b, c), add_min_relu(a, b, c), add_max_relu(a, b, c),
    ),
    calls!(for_flagged: min_flagged(a, b) two, max_flagged(a, b) two),
    calls!(for_elements: to_key(x), from_key(x)),
    narrowings! {
        "i8" i8: "i32" i32, "f32" f32;
        "u8" u8: "i32" i32, "f32" f32;
        "i16" i16: "i32" i32, "f32" f32;
        "u16" u16: "i32" i32, "f32" f32;
        "i8x4" I8x4: "i32_a4" [i32; 4], "f32_a4" [f32; 4];
        "u8x4" U8x4: "i32_a4" [i32; 4], "f32_a4" [f32; 4];
        "i16x2" I16x2: "i32_a2" [i32; 2], "f32_a2" [f32; 2];
        "u16x2" U16x2: "i32_a2" [i32; 2], "f32_a2" [f32; 2];
        "f16" f16: "f32" f32;
        "bf16" bf16: "f32" f32;
        "f16x2" F16x2: "f32_a2" [f32; 2];
        "bf16x2" Bf16x2: "f32_a2" [f32; 2];
        "i8_a3" [i8; 3]: "f32_a3" [f32; 3];
        "u16_a3" [u16; 3]: "i32_a3" [i32; 3];
        "f16_a3" [f16; 3]: "f32_a3" [f32; 3];
        "bf16_a4" [bf16; 4]: "f32_a4" [f32; 4];
        "e4m3" F8E4M3: "f32" f32, "f16" f16, "bf16" bf16;
        "e5m2" F8E5M2: "f32" f32, "f16" f16, "bf16" bf16;
        "e4m3_a4" [F8E4M3; 4]: "f32_a4" [f32; 4], "f16_a4" [f16; 4], "bf16_a4" [bf16; 4];
        "e5m2_a3" [F8E5M2; 3]: "f32_a3" [f32; 3], "f16_a3" [f16; 3], "bf16_a3" [bf16; 3];
    },
];

/// The collectives, for their SASS alone.
pub const COLLECTIVES: &[&[Probe]] = &[
    for_elements!(probe("warp_reduce", |x| warp::reduce(op::Maximum, x))),
    for_elements!(probe("warp_reduce_number", |x| warp::reduce(op::Max, x))),
    for_elements!(probe ("warp_arg_reduce", |x| two warp::arg_reduce(op::Maximum, x, thread::position()[0]))),
    for_elements!(probe ("warp_arg_reduce_u16", |x| two warp::arg_reduce(op::Maximum, x, thread::lane() as u16))),
    for_elements!(probe("warp_scan", |x| warp::scan(op::Maximum, x))),
    for_elements!(
        probe("warp_segmented_scan", |x| Runs::from_heads(is_head()).scan(op::Maximum, x))
    ),
    for_elements!(probe("warp_segmented_reduce", |x| warp::segmented_reduce(
        op::Maximum,
        x,
        is_head()
    ))),
    for_elements!(probe("tile8_reduce", |x| Tile::new::<8>().reduce(op::Maximum, x))),
    for_elements!(probe("tile16_full_warp_reduce", |x| reduce_in_full_warp(x))),
    for_elements!(probe("block_reduce", |x| block_reduce(x))),
    for_elements!(probe("block_scan", |x| block_scan(x))),
];

/// What a Rust user writes without this library, named after our function for the same job.
#[cfg(target_arch = "nvptx64")]
pub const ORDINARY: &[&[Probe]] = &[
    for_types!(probe ("ordinary_clamp", |x, lo, hi| x.clamp(lo, hi)):
        "f16" f16, "bf16" bf16, "f32" f32, "f64" f64, "i32" i32),
    for_types!(probe ("ordinary_clamp", |x, lo, hi| [0, 1].map(|n| x[n].clamp(lo[n], hi[n]))):
        "f16x2" [f16; 2], "bf16x2" [bf16; 2]),
    for_types!(probe ("ordinary_min", |a, b| a.min(b)): "f16" f16, "bf16" bf16, "f32" f32, "i32" i32),
    for_types!(probe ("ordinary_minimum", |a, b| a.minimum(b)): "f32" f32, "f64" f64),
];
