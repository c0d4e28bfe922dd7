//! Runs a reduction, and compares every output with the oracle.

use cuda_minmax_host::{AnyScalar, DType, Nan, Outputs, Reduction};
use cuda_minmax_testkit::oracle::{self, Rule};
use cuda_minmax_testkit::value::{ELEMENTS, Type, Value};
use fastrand::Rng;

use crate::backend::{Backend, Overrides, parse_dtype};

/// All of a call but its shape.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub ty: &'static str,
    /// Elements between an aligned address and the input.
    pub skip: usize,
    pub nan: Nan,
    pub by_magnitude: bool,
    /// For the least, then the greatest: whether to ask for values, and for indices.
    pub requested: [[bool; 2]; 2],
    pub index_types: [DType; 2],
    pub overrides: Overrides,
}

impl Options {
    pub fn plain(ty: &'static str, requested: [[bool; 2]; 2]) -> Self {
        let (nan, overrides) = Default::default();
        Self {
            ty,
            skip: 0,
            nan,
            by_magnitude: false,
            requested,
            index_types: [DType::U64; 2],
            overrides,
        }
    }

    pub fn random(rng: &mut Rng) -> Self {
        let (outputs, values_alone) = (rng.u32(1..16), rng.bool());
        let outputs = if values_alone { [1, 4, 5][rng.usize(..3)] } else { outputs };
        Self {
            ty: ELEMENTS[rng.usize(..12)],
            skip: if rng.bool() { 0 } else { rng.usize(..17) },
            nan: if rng.bool() { Nan::Propagate } else { Nan::Ignore },
            by_magnitude: rng.u32(..3) == 0,
            requested: [0, 2].map(|side| [0, 1].map(|kind| outputs >> (side + kind) & 1 == 1)),
            index_types: [(); 2]
                .map(|()| [DType::U32, DType::I32, DType::U64, DType::I64][rng.usize(..4)]),
            overrides: Overrides::random(rng, 3),
        }
    }

    /// Result `r` must come from the elements at `output_offsets[r]` plus each of `position_offsets`.
    /// Returns the first result of each output.
    pub fn check(
        &self,
        backend: &mut Backend,
        reduction: Reduction,
        [output_offsets, position_offsets]: [&[usize]; 2],
        bits: Vec<u64>,
    ) -> Vec<Value> {
        let (ty, dtype) = (Type::named(self.ty), parse_dtype(self.ty));
        let (bytes, result_dtype) =
            (ty.bytes(bits), if self.by_magnitude { dtype.to_magnitude() } else { dtype });
        let input = backend.upload(dtype, &bytes, self.skip * ty.size());
        let dtypes = self.index_types.map(|index_type| [result_dtype, index_type]);
        let mut arrays = [0, 1].map(|side| {
            [0, 1].map(|kind| {
                self.requested[side][kind]
                    .then(|| backend.create_output(dtypes[side][kind], output_offsets.len()))
            })
        });

        let [[min, argmin], [max, argmax]] = &mut arrays;
        let outputs = min.iter_mut().fold(Outputs::<AnyScalar, _>::new(), Outputs::min);
        let outputs = max.iter_mut().fold(outputs, Outputs::max);
        let outputs = argmin.iter_mut().fold(outputs, Outputs::argmin::<AnyScalar>);
        let outputs = argmax.iter_mut().fold(outputs, Outputs::argmax::<AnyScalar>);
        let (queue, reduction) = (backend.configure(self.overrides), reduction.nan(self.nan));
        match self.by_magnitude {
            true => queue.reduce_magnitude::<AnyScalar>(&input, reduction.clone(), outputs),
            false => queue.reduce(&input, reduction.clone(), outputs),
        }
        .unwrap_or_else(|error| panic!("{error}: {reduction:?} with {self:?}"));

        let mut values = ty.read_all(&bytes);
        if self.by_magnitude {
            values = values.into_iter().map(oracle::magnitude).collect();
        }
        let mut first_results = Vec::new();
        for (side, kind) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let Some(array) = &arrays[side][kind] else { continue };
            let rule = Rule { greatest: side == 1, nan_wins: self.nan == Nan::Propagate };
            let found = Type::named(dtypes[side][kind].name()).read_all(&array.download());
            for (output, (start, &found)) in output_offsets.iter().zip(&found).enumerate() {
                let run = position_offsets.iter().map(|offset| values[start + offset]);
                let expected = match (kind, self.requested[side][1]) {
                    (0, false) => rule.reduce(run),
                    (0, true) => rule.arg_reduce(run.zip(0..)).0,
                    _ => Value::Integer(rule.arg_reduce(run.zip(0..)).1.into()),
                };
                assert_eq!(
                    found, expected,
                    "result {output} of side {side}: {reduction:?} with {self:?}"
                );
            }
            first_results.push(found[0]);
        }
        first_results
    }
}
