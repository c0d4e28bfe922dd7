//! The portable path on the CPU, beside the types' own methods from `std` and `half`.
//!
//! Each probe is exported twice, so that a test can find its machine code: alone as
//! `scalar__job__form__type`, and in a loop as `slice__job__form__type`.

use std::hint::black_box;

use cuda_minmax::{bf16, f16};

/// Elements in a slice: few enough for the first-level cache, too many to learn the branches of.
pub const LEN: usize = 4096;

/// One function in a loop over slices.
pub struct Probe {
    /// The function.
    pub job: &'static str,
    /// The element type.
    pub ty: &'static str,
    /// `cuda_minmax`, or `method` for the type's own.
    pub form: &'static str,
    /// Makes random slices, and returns what runs the loop over them once.
    pub prepare: fn() -> Box<dyn FnMut()>,
}

type Loop<T> = fn(&[T], &[T], T, T, &mut [T]);

/// About half of the values lie within the bounds of -1 and 1.
fn prepare<T: Copy + 'static>(run: Loop<T>, from_f32: fn(f32) -> T) -> Box<dyn FnMut()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = || (0..LEN).map(|_| from_f32(rng.f32() * 4.0 - 2.0)).collect::<Vec<_>>();
    let (a, b, mut out) = (random(), random(), random());
    let (lo, hi) = (from_f32(-1.0), from_f32(1.0));
    Box::new(move || black_box(run)(&a, &b, lo, hi, &mut out))
}

macro_rules! probe {
    ($job:literal, $form:literal, $type:ident, $from_f32:expr, $function:expr) => {{
        const FUNCTION: fn($type, $type, $type, $type) -> $type = $function;

        #[unsafe(export_name = concat!("scalar__", $job, "__", $form, "__", stringify!($type)))]
        fn scalar(a: $type, b: $type, lo: $type, hi: $type) -> $type {
            FUNCTION(a, b, lo, hi)
        }

        #[unsafe(export_name = concat!("slice__", $job, "__", $form, "__", stringify!($type)))]
        fn slice(a: &[$type], b: &[$type], lo: $type, hi: $type, out: &mut [$type]) {
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = FUNCTION(a, b, lo, hi);
            }
        }

        let ty = stringify!($type);
        Probe { job: $job, ty, form: $form, prepare: || prepare(slice, $from_f32) }
    }};
}

macro_rules! probes {
    ($($type:ident: $from:expr),*) => {
        &[$(
            probe!("min", "cuda_minmax", $type, $from, |a, b, _, _| cuda_minmax::min(a, b)),
            probe!("min", "method", $type, $from, |a, b, _, _| a.min(b)),
            probe!("max", "cuda_minmax", $type, $from, |a, b, _, _| cuda_minmax::max(a, b)),
            probe!("max", "method", $type, $from, |a, b, _, _| a.max(b)),
            probe!("minimum", "cuda_minmax", $type, $from, |a, b, _, _| cuda_minmax::minimum(a, b)),
            probe!("maximum", "cuda_minmax", $type, $from, |a, b, _, _| cuda_minmax::maximum(a, b)),
            probe!("clamp", "cuda_minmax", $type, $from, |x, _, lo, hi| cuda_minmax::clamp(x, lo, hi)),
            probe!("clamp", "method", $type, $from, |x, _, lo, hi| x.clamp(lo, hi)),
        )*]
    };
}

/// Every probe. Stable Rust has no `minimum` or `maximum` to set beside ours.
pub const PROBES: &[Probe] =
    probes!(f16: f16::from_f32, bf16: bf16::from_f32, f32: f32::from, f64: f64::from);
