//! The oracle for 8-bit floats: a search among all their values.

/// An 8-bit float format, as the list of its finite values from +0 up. A value's position is its
/// encoding.
pub struct Fp8 {
    values: Vec<f64>,
    has_infinity: bool,
}

impl Fp8 {
    /// `e4m3` or `e5m2`; `None` for another name.
    pub fn from_name(name: &str) -> Option<Self> {
        let (mantissa_count, bias, finite_count) = match name {
            "e4m3" => (8, 7, 0x7f),
            "e5m2" => (4, 15, 0x7c),
            _ => return None,
        };
        let decode = |code: i32| {
            let fraction = f64::from(code % mantissa_count) / f64::from(mantissa_count);
            match code / mantissa_count {
                0 => fraction * 2f64.powi(1 - bias),
                exponent => (1.0 + fraction) * 2f64.powi(exponent - bias),
            }
        };
        Some(Self { values: (0..finite_count).map(decode).collect(), has_infinity: name == "e5m2" })
    }

    /// The finite values from +0 up.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The value of these bits.
    pub fn decode(&self, bits: u8) -> f64 {
        let code = usize::from(bits % 128);
        let magnitude = match self.values.get(code) {
            Some(&value) => value,
            None if self.has_infinity && code == self.values.len() => f64::INFINITY,
            None => f64::NAN,
        };
        if bits < 128 { magnitude } else { -magnitude }
    }

    /// The finite value nearest to `x`, with the even encoding in a tie. NaN stays NaN.
    pub fn round(&self, x: f64) -> f64 {
        if x.is_nan() {
            return x;
        }
        let magnitude = x.abs().min(self.values[self.values.len() - 1]);
        let rank = |code: usize| ((self.values[code] - magnitude).abs(), code % 2);
        let nearest =
            (0..self.values.len()).min_by(|&a, &b| rank(a).partial_cmp(&rank(b)).unwrap());
        self.values[nearest.unwrap()].copysign(x)
    }
}
