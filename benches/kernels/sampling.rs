//! Random elements and sizes.

use cuda_minmax_testkit::value::Type;
use fastrand::Rng;

/// The bits of a standard normal float, or of a uniform integer.
pub fn sample_element(rng: &mut Rng, element: Type) -> u64 {
    if !element.is_float() {
        return rng.u64(..);
    }
    let radius = (-2.0 * (1.0 - rng.f64()).ln()).sqrt();
    element.bits_of(radius * (std::f64::consts::TAU * rng.f64()).cos())
}

/// In `min..=max`, uniform in the logarithm.
pub fn sample_size(rng: &mut Rng, min: usize, max: usize) -> usize {
    (min as f64 * (max as f64 / min as f64).powf(rng.f64())).round() as usize
}
