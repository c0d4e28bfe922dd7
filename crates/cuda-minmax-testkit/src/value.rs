//! Elements of any type as plain numbers, so that one oracle and one test serve all types.

use fastrand::Rng;
use half::{bf16, f16};

/// An element's exact value.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Value {
    Integer(i128),
    Float(f64),
}

/// Equal as the contract counts results: any NaN equals any other, and the zeros differ.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => {
                a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
            }
            _ => false,
        }
    }
}

/// An element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    Signed(usize),
    Unsigned(usize),
    F16,
    Bf16,
    F32,
    F64,
}

/// The twelve element types, by name.
pub const ELEMENTS: [&str; 12] =
    ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64"];

impl Type {
    /// From a scalar's name in Rust.
    pub fn named(name: &str) -> Self {
        let bytes = || name[1..].parse().map_or(size_of::<usize>(), |bits: usize| bits / 8);
        match name {
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ if name.starts_with('i') => Self::Signed(bytes()),
            _ if name.starts_with('u') => Self::Unsigned(bytes()),
            _ => panic!("no type is named {name}"),
        }
    }

    /// The lane type and lane count of a probe's type: `f16`, `f16x2` or `f16_a8`.
    pub fn with_lanes(name: &str) -> (Self, usize) {
        let (lane, count) = name.split_once("_a").or(name.split_once('x')).unwrap_or((name, "1"));
        (Self::named(lane), count.parse().expect("a lane count"))
    }

    /// In bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Whether it has NaN.
    pub fn is_float(self) -> bool {
        !matches!(self, Self::Signed(_) | Self::Unsigned(_))
    }

    /// The type of its absolute values.
    pub fn magnitude(self) -> Self {
        if self.is_float() { self } else { Self::Unsigned(self.size()) }
    }

    /// The value of the low bits.
    pub fn of_bits(self, bits: u64) -> Value {
        let unused = 64 - 8 * self.size();
        match self {
            Self::Signed(_) => Value::Integer((((bits << unused) as i64) >> unused).into()),
            Self::Unsigned(_) => Value::Integer((bits << unused >> unused).into()),
            Self::F16 => Value::Float(f16::from_bits(bits as u16).to_f64()),
            Self::Bf16 => Value::Float(bf16::from_bits(bits as u16).to_f64()),
            Self::F32 => Value::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Value::Float(f64::from_bits(bits)),
        }
    }

    /// The bits of the nearest value; an integer wraps.
    pub fn bits_of(self, number: f64) -> u64 {
        match self {
            Self::Signed(_) | Self::Unsigned(_) => number as i128 as u64,
            Self::F16 => f16::from_f64(number).to_bits().into(),
            Self::Bf16 => bf16::from_f64(number).to_bits().into(),
            Self::F32 => (number as f32).to_bits().into(),
            Self::F64 => number.to_bits(),
        }
    }

    /// The value nearest to `number`.
    pub fn value(self, number: f64) -> Value {
        self.of_bits(self.bits_of(number))
    }

    /// The element at the start of `bytes`.
    pub fn read(self, bytes: &[u8]) -> Value {
        let mut word = [0; 8];
        word[..self.size()].copy_from_slice(&bytes[..self.size()]);
        self.of_bits(u64::from_le_bytes(word))
    }

    /// All the elements in `bytes`.
    pub fn read_all(self, bytes: &[u8]) -> Vec<Value> {
        bytes.chunks_exact(self.size()).map(|element| self.read(element)).collect()
    }

    /// Elements with these bits, as they lie in memory.
    pub fn bytes(self, bits: impl IntoIterator<Item = u64>) -> Vec<u8> {
        bits.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(self.size())).collect()
    }

    /// The bits of the values where mistakes live: zeros, limits, subnormals, infinities, and quiet
    /// and signalling NaNs, each with both signs.
    pub fn edges(self) -> Vec<u64> {
        let (sign, one) = (1 << (8 * self.size() - 1), self.bits_of(1.0));
        let mut positive = vec![0, 1, one - 1, one, one + 1, sign - 2, sign - 1];
        if self.is_float() {
            let infinity = self.bits_of(f64::INFINITY);
            let least_normal = 1 << infinity.trailing_zeros();
            let quiet_nan = infinity | least_normal >> 1;
            positive.extend([
                least_normal - 1,
                least_normal,
                infinity - 1,
                infinity,
                infinity + 1,
                quiet_nan,
            ]);
        }
        positive.iter().flat_map(|bits| [*bits, bits | sign]).collect()
    }

    /// `count` elements' bits, in a style that is itself random: ties, zeros and NaNs are often
    /// everywhere, and often nowhere.
    pub fn sample(self, rng: &mut Rng, count: usize) -> Vec<u64> {
        let edges = self.edges();
        let edge = |rng: &mut Rng| edges[rng.usize(..edges.len())];
        let (few, style) = ([edge(rng), edge(rng), edge(rng)], rng.u32(..7));
        let rare = rng.usize(..count.max(1));
        let side = if rng.bool() { 1.0 } else { -1.0 };
        (0..count)
            .map(|index| match style {
                0 => rng.u64(..),
                1 => edge(rng),
                2 => few[rng.usize(..3)],
                3 => few[usize::from(index == rare)],
                4 => self.bits_of([0.0, -0.0, side, side][rng.usize(..4)]),
                5 if index == rare => edge(rng),
                _ => self.bits_of(rng.f64() * 200.0 - 100.0),
            })
            .collect()
    }
}

/// Evaluates `$body` with `$alias` as the element type whose name is `$name`.
#[macro_export]
macro_rules! with_element {
    ($name:expr, $alias:ident => $body:expr) => {
        $crate::with_element!(@ $name, $alias, $body, i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64)
    };
    (@ $name:expr, $alias:ident, $body:expr, $($type:ident)*) => {{
        use ::cuda_minmax::{bf16, f16};
        match $name {
            $(stringify!($type) => {
                type $alias = $type;
                $body
            })*
            other => panic!("no element type is named {other}"),
        }
    }};
}
