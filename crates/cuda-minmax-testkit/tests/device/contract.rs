//! The contract's own examples as literals, which also pin down the oracle.

use cuda_minmax::*;
use cuda_minmax_testkit::fp8::Fp8;
use cuda_minmax_testkit::oracle::Rule;
use cuda_minmax_testkit::value::Value;

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

#[test]
fn nan_is_not_lost() {
    let [first, second, third] = clamp([NAN, -3.0, 7.0], [0.0; 3], [1.0; 3]);
    assert!(first.is_nan() && second == 0.0 && third == 1.0);
    assert_eq!(
        clamp([0.5; 3], [0.0, NAN, 0.0], [1.0, 1.0, NAN]).map(f32::is_nan),
        [false, true, true]
    );
}

#[test]
fn nan_is_ignored_on_either_side() {
    let four = bf16::from_f32(4.0);
    assert_eq!([min(bf16::NAN, four), min(four, bf16::NAN)], [four; 2]);
}

#[test]
fn the_least_zero_is_negative() {
    assert!(minimum(0.0f64, -0.0).is_sign_negative() && minimum(-0.0f64, 0.0).is_sign_negative());
    let (plus, minus) = (f16::ZERO, f16::NEG_ZERO);
    assert!(horizontal(op::Minimum, [plus, plus, plus, plus, minus]).is_sign_negative());
}

#[test]
fn bounds_are_exact_and_may_be_reversed() {
    assert_eq!(clamp(std::array::from_fn(|n| n as u8), [7; 10], [2; 10]), [2; 10]);
    assert_eq!(clamp((1i64 << 53) + 1, 0, i64::MAX), (1 << 53) + 1);
}

#[test]
fn an_index_is_that_of_the_first_winner() {
    let cases: [(&[f32], u32); 7] = [
        (&[0.0, NAN, 2.0], 1),
        (&[1.0, INF, NAN], 2),
        (&[NAN, NAN], 0),
        (&[-INF, -INF], 0),
        (&[2.0, 6.0, 6.0, 6.0], 1),
        (&[-0.0, 0.0], 0),
        (&[0.0, -0.0], 0),
    ];
    for (values, expected) in cases {
        let entries = || values.iter().copied().zip(0..values.len() as u32).rev();
        let indexed = entries().map(|(value, index)| Indexed { value, index });
        assert_eq!(indexed.reduce(|a, b| a.combine(op::Maximum, b)).unwrap().index, expected);
        let for_oracle = entries().map(|(value, index)| (Value::Float(value.into()), index.into()));
        assert_eq!(
            Rule { greatest: true, nan_wins: true }.arg_reduce(for_oracle).1,
            u64::from(expected)
        );
    }
}

#[test]
fn every_half_widens_and_comes_back() {
    fn check<T: Element<Wide = f32> + Into<f32>>(x: T) {
        let number = |x: f32| Value::Float(x.into());
        assert_eq!(number(x.to_wide()), number(x.into()));
        assert_eq!(number(T::from_wide(x.to_wide()).into()), number(x.into()));
    }
    for bits in 0..=u16::MAX {
        check(f16::from_bits(bits));
        check(bf16::from_bits(bits));
    }
}

#[test]
fn fp8_saturates_and_keeps_nan() {
    let input = [448.0, 470.0, 1e4, -INF, 0.3, -0.0];
    let expected = [448.0, 448.0, 448.0, -448.0, 0.3125, -0.0];
    let oracle = Fp8::from_name("e4m3").unwrap();
    assert_eq!(narrow::<[F8E4M3; 6]>(input).map(f32::from), expected);
    assert_eq!(input.map(|x| oracle.round(x.into()) as f32), expected);
    assert_eq!(narrow::<F8E4M3>(-0.0f32).to_bits(), 0x80);
    assert_eq!(narrow::<F8E5M2>(INF).to_f32(), 57344.0);
    assert_eq!(Fp8::from_name("e5m2").unwrap().round(f64::INFINITY), 57344.0);
    assert!(narrow::<F8E4M3>(NAN).to_f32().is_nan() && narrow::<F8E5M2>(-NAN).to_f32().is_nan());
}

#[test]
fn a_scalar_bound_applies_to_every_lane() {
    const PAIR: I16x2 = I16x2::splat(9);
    assert_eq!(clamp([0u8, 90, 255, 7, 240], 16, 235), [16, 90, 235, 16, 235]);
    assert_eq!(clamp([[-5, 5], [1, 9]], 0, [[3, 4], [5, 6]]), [[0, 4], [1, 6]]);
    assert_eq!(clamp([PAIR, I16x2::new([-3, 2])], 0, 5), [[5, 5], [0, 2]].map(I16x2::new));
    assert_eq!(clamp_number([NAN, 7.0], 0.0, 6.0), [0.0, 6.0]);
    let pair = Bf16x2::new([-3.0, 0.5].map(bf16::from_f32));
    assert_eq!(clamp_symmetric(pair, bf16::ONE).to_wide(), [-1.0, 0.5]);
}

#[test]
fn select_takes_tuples_and_indexed_values() {
    let first = (1u8, [2.0, 3.0], true, Indexed::new(4i64, 5u32));
    let second = (6, [7.0, 8.0], false, Indexed::new(9, 10));
    assert_eq!([true, false].map(|condition| select(condition, first, second)), [first, second]);
}

#[test]
fn an_element_always_replaces_the_indexed_identity() {
    fn check(op: impl op::Op) {
        for value in [-INF, INF, NAN, 0.0] {
            let best = combine(op, Indexed::identity(op), Indexed::new(value, 0u32));
            assert_eq!((best.value.to_bits(), best.index), (value.to_bits(), 0), "{op:?}");
        }
        for value in [i8::MIN, i8::MAX] {
            let element = Indexed::new(value, 7u16);
            assert_eq!(combine(op, Indexed::identity(op), element), element, "{op:?}");
        }
    }
    check(op::Min);
    check(op::Max);
    check(op::Minimum);
    check(op::Maximum);
}

#[test]
fn unrolled_loops_visit_each_index_once_in_order() {
    fn check<const N: usize>() {
        let mut visited = Vec::new();
        unroll::for_each::<N>(|index| visited.push(index));
        assert_eq!(visited, Vec::from_iter(0..N));
        assert_eq!(
            unroll::from_fn::<_, N>(|index| index.to_string()),
            std::array::from_fn(|n| n.to_string())
        );
    }
    check::<0>();
    check::<1>();
    check::<32>();
    check::<33>();
    check::<70>();
}
