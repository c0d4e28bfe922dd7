//! From elements to unsigned keys of the same width, of which the greatest ranks first.

use bytemuck::cast;
use cuda_minmax::{Element, U16x2, add_min, horizontal_max, max, select, unroll};

use super::{DType, Nan};

/// Sixteen bytes of elements or keys.
pub type Vector = [u32; 4];

/// The run-time masks that define a ranking. The two zeros share a key, and so do all NaNs.
///
/// ```text
/// bits = element ^ input_flip ^ (all ones if it is a negative float)
/// key  = min(bits + the bias for its sign, limit) ^ output_flip
/// ```
///
/// For a float the wrapping sum is the bits of infinity plus or minus its magnitude. That puts the
/// numbers in `0..limit`, and a NaN of either sign at or above `limit`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct KeyOrder {
    /// The bits that flip in one negative float; 0 for an integer.
    negative_flip: u64,
    // Each of these repeats its pattern to fill 64 bits.
    input_flip: u64,
    positive_bias: u64,
    negative_bias: u64,
    limit: u64,
    output_flip: u64,
}

impl KeyOrder {
    /// The ranking of a real `dtype`.
    pub fn new(dtype: DType, is_largest: bool, nan: Nan) -> Self {
        let (sign, all_ones) = (dtype.sign_bit(), get_all_ones(dtype));
        let repeat = |pattern| repeat_bits(dtype, pattern);
        let flip_if = |condition: bool| if condition { u64::MAX } else { 0 };
        let Some(infinity) = get_infinity_bits(dtype) else {
            let sign_flip = if dtype.is_signed() { repeat(sign) } else { 0 };
            return Self {
                negative_flip: 0,
                input_flip: sign_flip ^ flip_if(!is_largest),
                positive_bias: 0,
                negative_bias: 0,
                limit: u64::MAX,
                output_flip: 0,
            };
        };
        // An ignored NaN ranks last: that is the reverse of the opposite direction with NaN first.
        let is_reversed = nan == Nan::Ignore;
        let is_negated = is_largest == is_reversed;
        Self {
            negative_flip: all_ones,
            input_flip: flip_if(is_negated),
            positive_bias: repeat(infinity + u64::from(is_negated)),
            negative_bias: repeat(infinity + sign + u64::from(!is_negated)),
            limit: repeat(2 * infinity + 1),
            output_flip: flip_if(is_reversed),
        }
    }

    /// The order of the functions, in which -0 is below +0, for results that have no index. No two
    /// elements share a key, so a key can be decoded.
    ///
    /// `positive_bias` rotates IEEE 754's total order until the NaNs of both signs lie at one end, and
    /// `negative_bias` rotates it back.
    pub fn new_invertible(dtype: DType, is_largest: bool, nan: Nan) -> Self {
        let order = Self::new(dtype, is_largest, nan);
        let Some(infinity) = get_infinity_bits(dtype) else { return order };
        let magnitude_mask = dtype.sign_bit() - 1;
        let nan_count = magnitude_mask - infinity;
        let bias = match nan {
            Nan::Propagate => dtype.sign_bit() - nan_count,
            Nan::Ignore => dtype.sign_bit() + nan_count,
        };
        Self {
            negative_flip: magnitude_mask,
            input_flip: if is_largest { 0 } else { u64::MAX },
            positive_bias: repeat_bits(dtype, bias),
            negative_bias: repeat_bits(dtype, bias.wrapping_neg()),
            ..order
        }
    }
}

/// The bits of the value of a real `dtype` that ranks last.
pub fn get_identity_bits(dtype: DType, is_largest: bool, nan: Nan) -> u64 {
    let sign = if dtype.is_signed() { dtype.sign_bit() } else { 0 };
    match (get_infinity_bits(dtype), nan, is_largest) {
        (Some(infinity), Nan::Propagate, true) => infinity | sign,
        (Some(infinity), Nan::Propagate, false) => infinity,
        (None, _, true) => sign,
        (Some(_), Nan::Ignore, _) | (None, _, false) => get_all_ones(dtype) ^ sign,
    }
}

/// The low bits of `pattern`, as each `dtype` of 64 bits.
pub fn repeat_bits(dtype: DType, pattern: u64) -> u64 {
    (pattern & get_all_ones(dtype)) * (u64::MAX / get_all_ones(dtype))
}

fn get_all_ones(dtype: DType) -> u64 {
    u64::MAX >> (64 - 8 * dtype.size())
}

fn get_infinity_bits(dtype: DType) -> Option<u64> {
    match dtype {
        DType::F16 => Some(cuda_minmax::f16::INFINITY.to_bits().into()),
        DType::Bf16 => Some(cuda_minmax::bf16::INFINITY.to_bits().into()),
        DType::F32 => Some(f32::INFINITY.to_bits().into()),
        DType::F64 => Some(f64::INFINITY.to_bits()),
        _ => None,
    }
}

/// An unsigned integer that stands for every element type of its width.
pub trait Width: Element + Into<u64> {
    /// Elements in a [`Vector`].
    const LANES: u32 = 16 / size_of::<Self>() as u32;
    /// A key as it lies in registers.
    type Key: Element + Ord + Into<u64>;

    /// Calls `body` for each lane of a [`Vector`], unrolled.
    fn for_each_lane(body: impl FnMut(u32));
    /// The keys of `elements`.
    fn encode(elements: Vector, order: &KeyOrder) -> Vector;
    /// The keys of `elements` in an [invertible](KeyOrder::new_invertible) order.
    fn encode_invertibly(elements: Vector, order: &KeyOrder) -> Vector;
    /// The inverse of [`encode_invertibly`](Self::encode_invertibly).
    fn decode(keys: Vector, order: &KeyOrder) -> Vector;
    /// The greater key in each lane.
    fn merge_keys(a: Vector, b: Vector) -> Vector;
    /// The greatest of `keys`.
    fn find_max_key(keys: Vector) -> Self::Key;
    /// The key in `lane`, which need not be a constant.
    fn extract_key(keys: Vector, lane: u32) -> Self::Key;
    /// The low bits of `bits`.
    fn from_low_bits(bits: u64) -> Self;
    /// The same number as a [`Key`](Self::Key).
    fn to_key(self) -> Self::Key;
}

/// Bytes are integers, so one mask encodes and decodes them. Wider types use `$formula`.
macro_rules! by_width {
    ($formula:ident, $vector:ident, $order:ident, $lane:ty) => {
        unroll::map($vector, |word| word ^ $order.input_flip as u32)
    };
    ($formula:ident, $vector:ident, $order:ident, $lane:ty, $word:ty, $operand:ty) => {{
        // `negative_flip` in each lane whose sign bit is set.
        let flip_negative = |word: $word| {
            let signs = word >> (<$lane>::BITS - 1) & (<$word>::MAX / <$lane>::MAX as $word);
            signs.wrapping_mul($order.negative_flip as $word)
        };
        let add_min = |word: $word, bias: $word, limit: $word| -> $word {
            cast(add_min::<$operand>(cast(word), cast(bias), cast(limit)))
        };
        let words: [$word; 16 / size_of::<$word>()] = cast($vector);
        cast(unroll::map(
            words,
            #[inline(always)]
            |word| $formula!(word, $order, flip_negative, add_min, $word),
        ))
    }};
}

macro_rules! encode_words {
    ($x:ident, $order:ident, $flip_negative:ident, $add_min:ident, $word:ty) => {{
        let negative = $flip_negative($x);
        let bias =
            negative & $order.negative_bias as $word | !negative & $order.positive_bias as $word;
        $add_min($x ^ negative ^ $order.input_flip as $word, bias, $order.limit as $word)
            ^ $order.output_flip as $word
    }};
}

macro_rules! encode_words_invertibly {
    ($x:ident, $order:ident, $flip_negative:ident, $add_min:ident, $word:ty) => {{
        let bits = $x ^ $flip_negative($x) ^ $order.input_flip as $word;
        $add_min(bits, $order.positive_bias as $word, <$word>::MAX)
    }};
}

macro_rules! decode_words {
    ($x:ident, $order:ident, $flip_negative:ident, $add_min:ident, $word:ty) => {{
        let sum = $add_min($x, $order.negative_bias as $word, <$word>::MAX);
        let bits = sum ^ $order.input_flip as $word;
        bits ^ $flip_negative(bits)
    }};
}

macro_rules! widths {
    ($($type:ty: $key:ty $(, $word:ty, $operand:ty)?;)*) => {$(
        impl Width for $type {
            type Key = $key;

            #[inline(always)]
            fn for_each_lane(mut body: impl FnMut(u32)) {
                unroll::for_each::<{ Self::LANES as usize }>(#[inline(always)] |lane| body(lane as u32));
            }

            #[inline(always)]
            fn encode(elements: Vector, order: &KeyOrder) -> Vector {
                by_width!(encode_words, elements, order, $type $(, $word, $operand)?)
            }

            #[inline(always)]
            fn encode_invertibly(elements: Vector, order: &KeyOrder) -> Vector {
                by_width!(encode_words_invertibly, elements, order, $type $(, $word, $operand)?)
            }

            #[inline(always)]
            fn decode(keys: Vector, order: &KeyOrder) -> Vector {
                by_width!(decode_words, keys, order, $type $(, $word, $operand)?)
            }

            #[inline(always)]
            fn merge_keys(a: Vector, b: Vector) -> Vector {
                cast(max::<[Self; Self::LANES as usize]>(cast(a), cast(b)))
            }

            #[inline(always)]
            fn find_max_key(keys: Vector) -> $key {
                horizontal_max(cast::<_, [Self; Self::LANES as usize]>(keys)).into()
            }

            #[inline(always)]
            fn extract_key(keys: Vector, lane: u32) -> $key {
                let [low, high]: [u64; 2] = cast(keys);
                let half = select(lane < Self::LANES / 2, low, high);
                Self::from_low_bits(half >> (lane * Self::BITS % 64)).into()
            }

            #[inline(always)]
            fn from_low_bits(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn to_key(self) -> $key {
                self.into()
            }
        }
    )*};
}

widths! {
    u8: u32;
    u16: u32, u32, U16x2;
    u32: u32, u32, u32;
    u64: u64, u64, u64;
}
