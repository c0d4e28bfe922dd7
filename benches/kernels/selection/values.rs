//! Input values on the host, where the expected results are computed from them.

use cuda_minmax_host::DType;
use cuda_minmax_testkit::value::{Type, Value};
use fastrand::Rng;

use super::parallel::map_in_parallel;
use crate::sampling::sample_element;

/// Each chunk has its own seed, so the data does not depend on the number of cores.
const CHUNK_LENGTH: usize = 1 << 17;
/// Lets `get_key` load a whole word at any element.
const PADDING_BYTES: usize = size_of::<u64>();

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// Standard normal floats, or uniform integers.
    Random,
    Ascending,
    Descending,
    Constant,
    /// All but one in a hundred are -inf.
    Masked,
    /// Uniform in [1, 1.01).
    Narrow,
}

impl Pattern {
    pub const ALL: [Self; 6] = [
        Self::Random,
        Self::Ascending,
        Self::Descending,
        Self::Constant,
        Self::Masked,
        Self::Narrow,
    ];

    pub fn format_name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The bits of the element that lies `fraction` of the way along a period.
    fn create_bits(self, rng: &mut Rng, element: Type, fraction: f64) -> u64 {
        let scale = match element {
            Type::Unsigned(size) => (u64::MAX >> (64 - 8 * size)) as f64,
            Type::Signed(size) => (i64::MAX >> (64 - 8 * size)) as f64,
            _ => 1.0,
        };
        match self {
            Self::Masked if rng.u32(..100) != 0 => element.bits_of(f64::NEG_INFINITY),
            Self::Random | Self::Masked => sample_element(rng, element),
            Self::Ascending => element.bits_of(scale * fraction),
            Self::Descending => element.bits_of(scale * (1.0 - fraction)),
            Self::Constant => element.bits_of(1.0),
            Self::Narrow => element.bits_of(1.0 + 0.01 * rng.f64()),
        }
    }
}

/// Identifies an array of values.
#[derive(Clone, Copy, PartialEq)]
pub struct Contents {
    pub dtype: DType,
    pub pattern: Pattern,
    /// The device's copy repeats after this many elements.
    pub period: usize,
}

/// The least and the greatest of some elements, each with its position.
pub type Extremes = [(Value, usize); 2];

/// One period. It has no NaN and no -0.
pub struct Values {
    pub contents: Contents,
    element: Type,
    bytes: Vec<u8>,
}

impl Values {
    pub fn generate(contents: Contents) -> Self {
        let (element, size) = (Type::named(contents.dtype.name()), contents.dtype.size());
        let mut bytes = vec![0; contents.period * size + PADDING_BYTES];
        let chunks = bytes[..contents.period * size].chunks_mut(CHUNK_LENGTH * size);
        map_in_parallel(chunks.enumerate(), |(number, chunk)| {
            let rng = &mut Rng::with_seed(number as u64);
            for (target, index) in chunk.chunks_exact_mut(size).zip(number * CHUNK_LENGTH..) {
                let fraction = index as f64 / contents.period as f64;
                let bits = contents.pattern.create_bits(rng, element, fraction);
                target.copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        });
        Self { contents, element, bytes }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - PADDING_BYTES]
    }

    /// An integer that has the element's order, and compares many times faster than a `Value`.
    pub fn get_key(&self, index: usize) -> u64 {
        const SIGN: u64 = 1 << 63;
        let size = self.contents.dtype.size();
        let word = self.bytes[index * size..].first_chunk().expect("index is within the period");
        let bits = u64::from_le_bytes(*word) << (64 - 8 * size);
        match self.element {
            Type::Unsigned(_) => bits,
            Type::Signed(_) => bits ^ SIGN,
            _ => bits ^ ((bits as i64 >> 63) as u64 | SIGN),
        }
    }

    /// `members` are pairs of an index into the values and a position. The first among equals wins.
    pub fn find_extremes(
        &self,
        members: impl IntoIterator<Item = (usize, usize)>,
    ) -> Option<Extremes> {
        let mut keyed = members.into_iter().map(|member| (self.get_key(member.0), member));
        let mut least = keyed.next()?;
        let mut greatest = least;
        keyed.for_each(|entry| {
            if entry.0 < least.0 {
                least = entry;
            } else if entry.0 > greatest.0 {
                greatest = entry;
            }
        });
        Some([least, greatest].map(|(_, (index, position))| {
            (self.element.read(&self.bytes[index * self.element.size()..]), position)
        }))
    }
}
