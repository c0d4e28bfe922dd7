//! The contract, written the slow and obvious way. It shares no code with the product.

use std::cmp::Ordering;

use half::{bf16, f16};

use crate::value::Type;
use crate::value::Value::{self, Float, Integer};

/// An operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    /// Whether the greater value wins.
    pub greatest: bool,
    /// Whether a NaN beats a number.
    pub nan_wins: bool,
}

const MIN: Rule = Rule { greatest: false, nan_wins: false };
const MAX: Rule = Rule { greatest: true, nan_wins: false };
const MINIMUM: Rule = Rule { greatest: false, nan_wins: true };
const MAXIMUM: Rule = Rule { greatest: true, nan_wins: true };

/// The four operators, by name.
pub const RULES: [(&str, Rule); 4] =
    [("min", MIN), ("max", MAX), ("minimum", MINIMUM), ("maximum", MAXIMUM)];

fn is_nan(value: Value) -> bool {
    matches!(value, Float(x) if x.is_nan())
}

/// Numerically: the zeros are equal, and NaN has no order.
fn compare(a: Value, b: Value) -> Option<Ordering> {
    match (a, b) {
        (Integer(a), Integer(b)) => a.partial_cmp(&b),
        (Float(a), Float(b)) => a.partial_cmp(&b),
        _ => panic!("{a:?} and {b:?} are of different types"),
    }
}

/// The absolute value.
pub fn magnitude(value: Value) -> Value {
    match value {
        Integer(x) => Integer(x.abs()),
        Float(x) => Float(x.abs()),
    }
}

impl Rule {
    /// The operator on two values.
    pub fn pick(self, a: Value, b: Value) -> Value {
        let a_is_greater = match (compare(a, b), a) {
            (None, _) => return if is_nan(a) == self.nan_wins { a } else { b },
            (Some(Ordering::Equal), Float(a)) => a.is_sign_positive(),
            (Some(order), _) => order.is_gt(),
        };
        if a_is_greater == self.greatest { a } else { b }
    }

    /// The operator over at least one value.
    pub fn reduce(self, values: impl IntoIterator<Item = Value>) -> Value {
        values.into_iter().reduce(|a, b| self.pick(a, b)).expect("something to reduce")
    }

    /// Of the entries that equal the extreme, the one with the lowest index.
    pub fn arg_reduce(self, entries: impl Iterator<Item = (Value, u64)> + Clone) -> (Value, u64) {
        let best = self.reduce(entries.clone().map(|(value, _)| value));
        let equal = entries
            .filter(|&(value, _)| value == best || compare(value, best) == Some(Ordering::Equal));
        equal.min_by_key(|&(_, index)| index).expect("the extreme is one of the values")
    }
}

/// A function of the device crate on one lane, by name. `None` for a name it does not know.
pub fn function(name: &str, ty: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
    let (zero, one) = (ty.value(0.0), ty.value(1.0));
    let sum = || match (a, b) {
        (Integer(a), Integer(b)) => ty.of_bits((a + b) as u64),
        _ => panic!("only integers are added"),
    };
    let by_magnitude = |rule: Rule| match compare(magnitude(a), magnitude(b)) {
        None | Some(Ordering::Equal) => rule.pick(a, b),
        Some(order) => [b, a][usize::from(order.is_gt() == rule.greatest)],
    };
    if let Some(inner) = name.strip_suffix("_relu") {
        return Some(MAX.pick(function(inner, ty, [a, b, c])?, zero));
    }
    Some(match name {
        "min" | "fmin" => MIN.pick(a, b),
        "max" | "fmax" => MAX.pick(a, b),
        "minimum" => MINIMUM.pick(a, b),
        "maximum" => MAXIMUM.pick(a, b),
        "min3" => MIN.reduce([a, b, c]),
        "max3" => MAX.reduce([a, b, c]),
        "clamp" => MINIMUM.pick(MAXIMUM.pick(a, b), c),
        "clamp_number" => MIN.pick(MAX.pick(a, b), c),
        "clamp_symmetric" => {
            let Float(limit) = magnitude(b) else { return None };
            MINIMUM.pick(MAXIMUM.pick(a, Float(-limit)), Float(limit))
        }
        "saturate" => MIN.pick(MAX.pick(a, zero), one),
        "relu" => MAXIMUM.pick(a, zero),
        "median3" => {
            [a, b, c].into_iter().find(|&x| is_nan(x)).unwrap_or_else(|| sorted([a, b, c])[1])
        }
        "magnitude" => magnitude(a),
        "min_magnitude" => by_magnitude(MIN),
        "max_magnitude" => by_magnitude(MAX),
        "sign" => match compare(a, zero) {
            Some(Ordering::Less) => ty.value(-1.0),
            Some(Ordering::Greater) => one,
            _ => a,
        },
        "add_min" => MIN.pick(sum(), c),
        "add_max" => MAX.pick(sum(), c),
        _ => return None,
    })
}

/// Ascending, with -0 before +0 and NaN last.
pub fn sorted<const N: usize>(mut values: [Value; N]) -> [Value; N] {
    values.sort_by(|&a, &b| match (a, b) {
        (Float(x), Float(y)) if !x.is_nan() && !y.is_nan() => x.total_cmp(&y),
        _ => compare(a, b).unwrap_or(is_nan(a).cmp(&is_nan(b))),
    });
    values
}

/// A saturating conversion of an `f32` or an `i32`.
pub fn narrow(value: Value, to: Type) -> Value {
    let x = match value {
        Integer(x) => x as f64,
        Float(x) => x,
    };
    let within = |limit: f64| x.clamp(-limit, limit) as f32;
    let range = 1i128 << (8 * to.size());
    match to {
        Type::Signed(_) => Integer((x.round_ties_even() as i128).clamp(-range / 2, range / 2 - 1)),
        Type::Unsigned(_) => Integer((x.round_ties_even() as i128).clamp(0, range - 1)),
        Type::F16 => Float(f16::from_f32(within(f16::MAX.to_f64())).to_f64()),
        Type::Bf16 => Float(bf16::from_f32(within(bf16::MAX.to_f64())).to_f64()),
        Type::F32 | Type::F64 => panic!("nothing narrows to {to:?}"),
    }
}

/// The offset of each element of a view with these sizes and strides, in row-major order.
pub fn list_offsets(axes: impl IntoIterator<Item = (usize, usize)>) -> Vec<usize> {
    axes.into_iter().fold(vec![0], |starts, (size, stride)| {
        starts
            .iter()
            .flat_map(|start| (0..size).map(move |position| start + position * stride))
            .collect()
    })
}
