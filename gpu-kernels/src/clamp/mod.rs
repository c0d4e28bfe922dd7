//! Clamps each element. Min and max are clamps with one bound that never applies.

pub mod dense;
#[cfg(any(feature = "entries", not(target_arch = "nvptx64")))]
pub mod entries;
pub mod params;
pub mod strided;

use cuda_minmax::Operand;
use cuda_minmax::op::Op;

/// The device crate's clamp with the NaN policy of `O`.
#[inline(always)]
fn clamp_with_policy<O: Op, V: Operand>(x: V, lo: V, hi: V) -> V {
    if O::PROPAGATES_NAN {
        cuda_minmax::clamp(x, lo, hi)
    } else {
        cuda_minmax::clamp_number(x, lo, hi)
    }
}
