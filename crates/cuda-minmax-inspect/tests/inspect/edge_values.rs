//! Each piece of advice against the code that it replaces, on edge values. The replacement is the
//! real function of `cuda_minmax`, and a result may differ only in a way that the advice states.

use std::fmt::Debug;

use cuda_minmax::op::{Max, Maximum, Min, Minimum, Op};
use cuda_minmax::{Element, atomic, bf16, f16};
use cuda_minmax_inspect::Advice;
use fastrand::Rng;

use crate::advice::{RELATIONS, Test};
use crate::support::{RUST_KERNELS, named, ptx};

const NAN: f32 = f32::NAN;
const INFINITY: f32 = f32::INFINITY;
/// With the least subnormals of `f32`, `bf16` and `f16`.
const EDGE_VALUES: [f32; 13] =
    [NAN, -NAN, -INFINITY, -1.0, -0.0, 0.0, 1e-45, 9.2e-41, 6e-8, 0.5, 1.0, f32::MAX, INFINITY];

trait Sample: Element + Debug {
    fn from_f32(value: f32) -> Self;
    fn to_f64(self) -> f64;
}

macro_rules! implement_sample {
    ($($type:ty: $from_f32:expr;)*) => {$(
        impl Sample for $type {
            fn from_f32(value: f32) -> Self {
                $from_f32(value)
            }
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    )*};
}
implement_sample! {
    f32: f32::from;
    f16: f16::from_f32;
    bf16: bf16::from_f32;
    i32: |value| value as i32;
}

/// One value, or the two that a swap gives.
trait Results<T> {
    fn into_vec(self) -> Vec<T>;
}

impl<T: Sample> Results<T> for T {
    fn into_vec(self) -> Vec<T> {
        vec![self]
    }
}

impl<T: Sample> Results<T> for [T; 2] {
    fn into_vec(self) -> Vec<T> {
        self.into()
    }
}

/// The results of the advised call, and how many arguments it takes.
fn call_replacement<T: Sample>(advice: &Advice, [a, b, c]: [T; 3]) -> (Vec<T>, usize) {
    match advice.replacement.strip_prefix("cuda_minmax::").unwrap() {
        "relu(x)" => (vec![cuda_minmax::relu(a)], 1),
        "saturate(x)" => (vec![cuda_minmax::saturate(a)], 1),
        "min(a, b)" => (vec![cuda_minmax::min(a, b)], 2),
        "max(a, b)" => (vec![cuda_minmax::max(a, b)], 2),
        "minimum(a, b)" => (vec![cuda_minmax::minimum(a, b)], 2),
        "maximum(a, b)" => (vec![cuda_minmax::maximum(a, b)], 2),
        "sort2(a, b)" => (<[T; 2]>::from(cuda_minmax::sort2(a, b)).into(), 2),
        "clamp(x, lo, hi)" => (vec![cuda_minmax::clamp(a, b, c)], 3),
        "clamp_number(x, lo, hi)" => (vec![cuda_minmax::clamp_number(a, b, c)], 3),
        "atomic::reduce(op::Min, pointer, x)" => (vec![reduce_cell(Min, a, b)], 2),
        "atomic::reduce(op::Max, pointer, x)" => (vec![reduce_cell(Max, a, b)], 2),
        "atomic::reduce(op::Minimum, pointer, x)" => (vec![reduce_cell(Minimum, a, b)], 2),
        "atomic::reduce(op::Maximum, pointer, x)" => (vec![reduce_cell(Maximum, a, b)], 2),
        other => panic!("unexpected advice: {other}"),
    }
}

fn reduce_cell<T: Sample>(op: impl Op, mut cell: T, x: T) -> T {
    // SAFETY: the cell is a local variable of at least 16 bits, which nothing else accesses.
    unsafe { atomic::reduce(op, &mut cell, x) };
    cell
}

/// Checks `replaced` against what `advice` says of `arguments`, and else against `original`.
fn assert_change_is_stated(
    advice: &Advice,
    arguments: &[f64],
    replaced: &[f64],
    original: impl FnOnce() -> Vec<f64>,
) {
    let context = format!("{advice} on {arguments:?} gives {replaced:?}");
    let states = |text| advice.change.contains(text);
    let is_same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
    let has_nan = arguments.iter().any(|argument| argument.is_nan());
    let number = arguments.iter().copied().find(|argument| !argument.is_nan()).unwrap_or(f64::NAN);
    let stated = match *arguments {
        [_, _] if has_nan && states("a number always beats it") => Some(vec![number]),
        _ if has_nan && states("A NaN sorts last") => Some(vec![number, f64::NAN]),
        _ if has_nan && states("in a bound gives NaN") => Some(vec![f64::NAN]),
        _ if has_nan && states("A NaN gives 0") => Some(vec![0.0]),
        [x, lo, hi] if has_nan && states("A NaN in `x` gives `lo`, and a NaN bound is ignored") => {
            Some(vec![x.max(lo).min(hi)])
        }
        [_, lo, hi] if lo > hi && states("eversed bounds give `hi`") => Some(vec![hi]),
        _ => None,
    };
    let is_stated = stated.is_some();
    let expected = stated.unwrap_or_else(original);
    assert_eq!(replaced.len(), expected.len(), "{context}");
    for (&replaced, &expected) in replaced.iter().zip(&expected) {
        let keeps_sign = replaced.is_nan() || replaced.to_bits() == expected.to_bits();
        let may_change_sign = is_stated || states("-0 counts as less than +0");
        assert!(
            is_same(replaced, expected) && (keeps_sign || may_change_sign),
            "{context}, not {expected}"
        );
    }
}

fn assert_advice_holds<T: Sample, R: Results<T>>(
    advice: &[Advice],
    operation: impl Fn(T, T, T) -> R,
    get_arguments: impl Fn(T, T, T) -> [T; 3],
) {
    let [advice] = advice else { panic!("expected one piece of advice: {advice:?}") };
    let to_f64 = |values: &[T]| Vec::from_iter(values.iter().map(|value| value.to_f64()));
    let values = EDGE_VALUES.map(T::from_f32);
    for code in 0..values.len().pow(3) {
        let [a, b, c] =
            [0, 1, 2].map(|digit| values[code / values.len().pow(digit) % values.len()]);
        let arguments = get_arguments(a, b, c);
        let (replaced, argument_count) = call_replacement(advice, arguments);
        let original = || to_f64(&operation(a, b, c).into_vec());
        assert_change_is_stated(
            advice,
            &to_f64(&arguments[..argument_count]),
            &to_f64(&replaced),
            original,
        );
    }
}

#[test]
fn advice_on_rust_kernels_holds() {
    macro_rules! kernel {
        ($name:ident, $type:ty, $operation:expr) => {
            kernel!($name, $type, $operation, |a, b, c| [a, b, c]);
        };
        ($name:ident, $type:ty, $operation:expr, $arguments:expr) => {
            let advice = &named(&RUST_KERNELS, stringify!($name)).advice;
            assert_advice_holds::<$type, _>(advice, $operation, $arguments);
        };
    }
    macro_rules! operations {
        ($($kernel:tt)*) => {{ $($kernel)* }};
    }
    include!("../fixtures/rust-kernels/src/operations.rs");
}

/// Each ordering relation, and each order of the two values that it chooses between.
fn get_choices() -> impl Iterator<Item = (&'static str, Test, [usize; 2])> {
    let orderings = RELATIONS.into_iter().filter(|(name, _)| !matches!(*name, "eq" | "neu"));
    orderings.flat_map(|(name, holds)| [[0, 1], [1, 0]].map(|arms| (name, holds, arms)))
}

#[test]
fn advice_on_every_select_swap_and_clamp_holds() {
    for (relation, holds, [yes, no]) in get_choices() {
        let choose = |a, b| [a, b][if holds(a, b) { yes } else { no }];
        let select = |to: &str, operands: [&str; 2]| {
            let [a, b] = operands;
            format!(
                "setp.{relation}.f32 %p{to}, {a}, {b}; selp.f32 %f{to}, {}, {}, %p{to};",
                operands[yes], operands[no]
            )
        };
        let single = select("3", ["%f0", "%f1"]);
        assert_advice_holds(&ptx(&single).advice, |a, b, _| choose(a, b), |a, b, c| [a, b, c]);

        let with_zero = ptx(&select("3", ["%f0", "0f00000000"])).advice;
        assert_advice_holds(&with_zero, |x, _, _| choose(x, 0.0), |x, _, _| [x, 0.0, x]);

        let swap = ptx(&format!("{single} selp.f32 %f4, %f{no}, %f{yes}, %p3;")).advice;
        let choose_other = |a, b| [a, b][if holds(a, b) { no } else { yes }];
        let is_min = choose(1.0, 2.0) == 1.0;
        let sort = |a, b, _| {
            if is_min {
                [choose(a, b), choose_other(a, b)]
            } else {
                [choose_other(a, b), choose(a, b)]
            }
        };
        assert_advice_holds(&swap, sort, |a, b, c| [a, b, c]);

        if !is_min {
            let upper = "setp.lt.f32 %p4, %f3, %f2; selp.f32 %f4, %f3, %f2, %p4;";
            let clamp = |x, lo, hi| if choose(x, lo) < hi { choose(x, lo) } else { hi };
            assert_advice_holds(&ptx(&format!("{single} {upper}")).advice, clamp, |a, b, c| {
                [a, b, c]
            });
        }
    }
}

#[test]
fn a_sorting_network_gets_no_advice_that_changes_its_result() {
    // A median of three: one swap, then max(low, min(high, c)).
    let kernel =
        ptx("setp.gt.f32 %p1, %f0, %f1; selp.f32 %f3, %f1, %f0, %p1; selp.f32 %f4, %f0, %f1, %p1;
         setp.gt.f32 %p2, %f4, %f2; selp.f32 %f5, %f2, %f4, %p2;
         setp.gt.f32 %p3, %f3, %f5; selp.f32 %f6, %f3, %f5, %p3;");
    let calls: Vec<_> = kernel
        .advice
        .iter()
        .map(|advice| advice.replacement.trim_start_matches("cuda_minmax::"))
        .collect();
    assert_eq!(calls, ["sort2(a, b)", "min(a, b)", "max(a, b)"]);
}

#[test]
fn advice_says_where_subnormals_were_flushed() {
    for (modifier, is_stated) in [("", false), (".ftz", true)] {
        let kernel =
            ptx(&format!("setp.gt{modifier}.f32 %p1, %f0, %f1; selp.f32 %f2, %f0, %f1, %p1;"));
        assert_eq!(kernel.advice[0].change.contains("Subnormals"), is_stated);
    }
}

#[test]
fn advice_on_every_compare_and_swap_loop_holds() {
    let check = |update: &str, operation: &dyn Fn(f32, f32) -> f32| {
        let kernel = ptx(&format!(
            "AGAIN: ld.f32 %f0, [%rd1]; {update} atom.cas.b32 %f3, [%rd1], %f0, %f2;
             setp.ne.b32 %p2, %f3, %f0; @%p2 bra AGAIN; ret;"
        ));
        assert_advice_holds(&kernel.advice, |cell, x, _| operation(cell, x), |a, b, c| [a, b, c]);
    };
    check("max.f32 %f2, %f0, %f1;", &f32::max);
    check("min.NaN.f32 %f2, %f0, %f1;", &|a, b| {
        if a.is_nan() || b.is_nan() { NAN } else { a.min(b) }
    });
    for (relation, holds, [yes, no]) in get_choices() {
        let update =
            format!("setp.{relation}.f32 %p1, %f0, %f1; selp.f32 %f2, %f{yes}, %f{no}, %p1;");
        check(&update, &|a, b| [a, b][if holds(a, b) { yes } else { no }]);
    }
}

/// The contract of `warp::arg_reduce`: the lowest lane whose value no other beats.
fn find_best_lane(op: impl Op, values: &[f32; 32]) -> usize {
    (0..32).fold(0, |best, lane| if op.beats(values[lane], values[best]) { lane } else { best })
}

#[test]
fn advice_on_every_butterfly_holds() {
    let mut random = Rng::with_seed(8);
    for (relation, holds) in RELATIONS.into_iter().filter(|(name, _)| ["lt", "gt"].contains(name)) {
        let rungs = (0..5).map(|rung| {
            format!(
                "shfl.sync.bfly.b32 %other, %value, {0}, 31, -1;
                 shfl.sync.bfly.b32 %other_index, %index, {0}, 31, -1;
                 setp.{relation}.f32 %better, %other, %value; setp.eq.f32 %tied, %other, %value;
                 setp.lt.u32 %lower, %other_index, %index; and.pred %tied, %tied, %lower;
                 or.pred %better, %better, %tied; selp.f32 %value, %other, %value, %better;
                 selp.b32 %index, %other_index, %index, %better;",
                1 << rung
            )
        });
        let [advice] = &ptx(&String::from_iter(rungs)).advice[..] else { panic!("{relation}") };
        assert!(advice.change.contains("a number always beats it"), "{advice}");
        for _ in 0..500 {
            let numbers = &EDGE_VALUES[2..random.usize(3..=EDGE_VALUES.len())];
            let values: [f32; 32] = std::array::from_fn(|_| *random.choice(numbers).unwrap());
            let mut indices: [usize; 32] = std::array::from_fn(|lane| lane);
            for rung in 0..5 {
                indices = std::array::from_fn(|lane| {
                    let (own, other) = (indices[lane], indices[lane ^ 1 << rung]);
                    let is_tie_won = values[other] == values[own] && other < own;
                    if holds(values[other], values[own]) || is_tie_won { other } else { own }
                });
            }
            let best_lane = match advice.replacement.as_str() {
                "cuda_minmax::warp::arg_reduce(op::Min, x, index)" => find_best_lane(Min, &values),
                "cuda_minmax::warp::arg_reduce(op::Max, x, index)" => find_best_lane(Max, &values),
                other => panic!("unexpected advice: {other}"),
            };
            assert_eq!(indices, [best_lane; 32], "{values:?}");
        }
    }
}
