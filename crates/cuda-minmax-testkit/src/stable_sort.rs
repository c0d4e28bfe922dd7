//! The oracle for top-k and for sorting with indices. It shares no code with the product.

use std::cmp::Ordering;

use crate::oracle::Rule;
use crate::value::Type;
use crate::value::Value::{self, Float, Integer};

/// `Less` if `a` ranks before `b`. The zeros are equal, and so are all NaNs.
fn compare_ranks(rule: Rule, a: Value, b: Value) -> Ordering {
    let ascending = match (a, b) {
        (Float(a), Float(b)) if a.is_nan() || b.is_nan() => {
            let nan_last = a.is_nan().cmp(&b.is_nan());
            return if rule.nan_wins { nan_last.reverse() } else { nan_last };
        }
        (Float(a), Float(b)) => a.partial_cmp(&b).expect("neither is NaN"),
        (Integer(a), Integer(b)) => a.cmp(&b),
        _ => panic!("{a:?} and {b:?} are of different types"),
    };
    if rule.greatest { ascending.reverse() } else { ascending }
}

/// The values and their indices, best first. Equal values are in the order of their indices.
pub fn sort_best_first(
    rule: Rule,
    entries: impl IntoIterator<Item = (Value, u64)>,
) -> Vec<(Value, u64)> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by(|a, b| compare_ranks(rule, a.0, b.0).then(a.1.cmp(&b.1)));
    entries
}

/// The value of `ty` that ranks last.
pub fn get_identity(rule: Rule, ty: Type) -> Value {
    let edges = ty.edges().into_iter().map(|bits| ty.of_bits(bits));
    edges.max_by(|&a, &b| compare_ranks(rule, a, b)).expect("every type has edge values")
}
