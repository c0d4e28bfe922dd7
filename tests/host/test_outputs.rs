//! Any subset of min, max, argmin and argmax, and its comparison with expected results.
//!
//! Arrays of two items have one for each side: the least, then the greatest.

use cuda_minmax_host::{AnyScalar, DType, Nan, Outputs, RawStream};
use cuda_minmax_testkit::oracle::Rule;
use cuda_minmax_testkit::value::{Type, Value};
use fastrand::Rng;

use crate::backend::{Backend, DeviceArray, UNTOUCHED, get_type};

pub const INDEX_TYPES: [DType; 4] = [DType::U32, DType::I32, DType::U64, DType::I64];
/// "No index". It loses a tie with any position.
pub const MISSING_INDEX: u64 = u64::MAX;

/// A value and its index.
pub type Entry = (Value, u64);

pub fn pick_index_type(rng: &mut Rng) -> DType {
    INDEX_TYPES[rng.usize(..INDEX_TYPES.len())]
}

/// What decides the results of one side.
#[derive(Clone, Copy)]
pub struct Side {
    pub rule: Rule,
    pub has_index: bool,
}

impl Side {
    /// With an index output the zeros are equal, and the lowest index wins. Without one, -0 is less
    /// than +0.
    pub fn pick_entry(self, a: Entry, b: Entry) -> Entry {
        if self.has_index {
            self.rule.arg_reduce([a, b].into_iter())
        } else {
            (self.rule.pick(a.0, b.0), MISSING_INDEX)
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct OutputSelection {
    pub has_values: [bool; 2],
    pub has_indices: [bool; 2],
    pub index_types: [DType; 2],
    /// Whether each of min, max, argmin and argmax is aligned to 16 bytes.
    pub is_aligned: [bool; 4],
}

impl OutputSelection {
    pub fn new(has_values: [bool; 2], has_indices: [bool; 2]) -> Self {
        Self { has_values, has_indices, index_types: [DType::U32; 2], is_aligned: [false; 4] }
    }

    /// At least one output.
    pub fn random(rng: &mut Rng) -> Self {
        let mask = [0b0001, 0b0010, 0b0101, 0b1010].get(rng.usize(..8)).copied();
        let mask = mask.unwrap_or_else(|| rng.u8(1..16));
        let [min, max, argmin, argmax] = std::array::from_fn(|output| mask >> output & 1 == 1);
        Self {
            has_values: [min, max],
            has_indices: [argmin, argmax],
            index_types: [pick_index_type(rng), pick_index_type(rng)],
            is_aligned: std::array::from_fn(|_| rng.bool()),
        }
    }

    /// Guarded arrays of `length` elements.
    pub fn allocate(self, backend: &Backend, dtype: DType, length: usize) -> OutputArrays {
        let allocate = |dtype: DType, is_aligned| match is_aligned {
            true => backend.upload_guarded(dtype, &vec![UNTOUCHED; length * dtype.size()], 0),
            false => backend.create_output(dtype, length),
        };
        OutputArrays {
            ty: get_type(dtype),
            index_types: self.index_types,
            values: [0, 1]
                .map(|side| self.has_values[side].then(|| allocate(dtype, self.is_aligned[side]))),
            indices: [0, 1].map(|side| {
                self.has_indices[side]
                    .then(|| allocate(self.index_types[side], self.is_aligned[2 + side]))
            }),
        }
    }
}

pub struct OutputArrays {
    ty: Type,
    index_types: [DType; 2],
    values: [Option<DeviceArray>; 2],
    indices: [Option<DeviceArray>; 2],
}

impl OutputArrays {
    pub fn as_outputs(&mut self) -> Outputs<'_, AnyScalar, RawStream> {
        let ([min, max], [argmin, argmax]) = (&mut self.values, &mut self.indices);
        let outputs = min.iter_mut().fold(Outputs::new(), Outputs::min);
        let outputs = max.iter_mut().fold(outputs, Outputs::max);
        let outputs = argmin.iter_mut().fold(outputs, Outputs::argmin::<AnyScalar>);
        argmax.iter_mut().fold(outputs, Outputs::argmax::<AnyScalar>)
    }

    /// Sets the elements of each side's value output, where there is one.
    pub fn overwrite_values(&mut self, bits: &[Vec<u64>; 2]) {
        for (array, bits) in self.values.iter_mut().zip(bits) {
            if let Some(array) = array {
                array.overwrite(&self.ty.bytes(bits.iter().copied()));
            }
        }
    }

    pub fn assert_guards_intact(&self) {
        for array in self.values.iter().chain(&self.indices).flatten() {
            array.download();
        }
    }

    /// Compares every output with the oracle's entries for its side, and returns those of the last.
    pub fn assert_matches(&self, nan: Nan, oracle: impl Fn(Side) -> Vec<Entry>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (side, [value_name, index_name]) in
            [["min", "argmin"], ["max", "argmax"]].into_iter().enumerate()
        {
            let (values, indices) = (&self.values[side], &self.indices[side]);
            if values.is_none() && indices.is_none() {
                continue;
            }
            let rule = Rule { greatest: side == 1, nan_wins: nan == Nan::Propagate };
            entries = oracle(Side { rule, has_index: indices.is_some() });
            if let Some(array) = indices {
                let ty = get_type(self.index_types[side]);
                assert_elements(index_name, ty, array, &entries, |entry| ty.of_bits(entry.1));
            }
            if let Some(array) = values {
                assert_elements(value_name, self.ty, array, &entries, |entry| entry.0);
            }
        }
        entries
    }
}

fn assert_elements(
    name: &str,
    ty: Type,
    array: &DeviceArray,
    entries: &[Entry],
    get_expected: impl Fn(&Entry) -> Value,
) {
    let bytes = array.download();
    assert_eq!(bytes.len(), entries.len() * ty.size(), "the byte length of {name}");
    let found = bytes.chunks_exact(ty.size()).map(|element| ty.read(element));
    let mut mismatches =
        found.zip(entries).enumerate().filter(|(_, (found, entry))| *found != get_expected(entry));
    if let Some((index, (found, entry))) = mismatches.next() {
        panic!(
            "{name}[{index}] is {found:?}, expected {:?} of entry {entry:?}; {} of {} elements differ",
            get_expected(entry),
            mismatches.count() + 1,
            entries.len()
        );
    }
}
