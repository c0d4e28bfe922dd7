//! Many shards' results, combined by the greatest key as an all-reduce does.

use std::ops::Range;

use cuda_minmax_host::op::Op;
use cuda_minmax_host::*;
use cuda_minmax_kernels::shard_keys::params::MAX_POSITIONS;
use cuda_minmax_testkit::oracle::Rule;
use cuda_minmax_testkit::value::Type;
use fastrand::Rng;

use crate::backend::{Backend, Overrides};

crate::emulated_and_on_gpu!(shards_combine_as_one_axis, an_index_that_does_not_fit_shows);

const LIMIT: usize = MAX_POSITIONS as usize;

struct Arrays<T> {
    values: Vec<T>,
    indices: Vec<u64>,
    keys: Vec<u64>,
}

impl<T: KeyScalar> Arrays<T> {
    fn zeroed(len: usize) -> Self {
        Self { values: vec![T::zeroed(); len], indices: vec![0; len], keys: vec![0; len] }
    }

    /// Packs if there is a shard, and else unpacks.
    fn convert<O: Op>(
        &mut self,
        backend: &mut Backend,
        op: O,
        shard: Option<Range<usize>>,
    ) -> Result<(), Error> {
        let mut values = backend.upload_guarded(T::DTYPE, bytemuck::cast_slice(&self.values), 0);
        let [mut indices, mut keys] = [&self.indices, &self.keys]
            .map(|it| backend.upload_guarded(DType::U64, bytemuck::cast_slice(it), 0));
        let queue =
            backend.configure(Overrides { threads: Some(32), blocks: Some(1), strategy: None });
        match shard {
            Some(shard) => queue.pack_keys::<T, O>(op, &values, &indices, shard, &mut keys)?,
            None => queue.unpack_keys::<T, O>(op, &keys, &mut values, &mut indices)?,
        }
        bytemuck::cast_slice_mut(&mut self.values).copy_from_slice(&values.download());
        bytemuck::cast_slice_mut(&mut self.indices).copy_from_slice(&indices.download());
        bytemuck::cast_slice_mut(&mut self.keys).copy_from_slice(&keys.download());
        Ok(())
    }
}

fn check<T: KeyScalar, O: Op>(backend: &mut Backend, op: O, rng: &mut Rng) {
    let (ty, rows, len) = (Type::named(T::DTYPE.name()), 40, 60);
    let rule = Rule { greatest: O::GREATEST, nan_wins: O::PROPAGATES_NAN };
    let data = Vec::from_iter((0..rows).map(|_| ty.sample(rng, len)));
    let best = |row: usize, part: Range<usize>| {
        rule.arg_reduce(data[row][part].iter().map(|&bits| ty.of_bits(bits)).zip(0..))
    };
    for first in [0, (1 << 31) - len / 2, LIMIT - len] {
        let (mut all, mut start) = (Arrays::<T>::zeroed(rows), 0);
        while start < len {
            let (end, mut shard) = (len.min(start + rng.usize(1..8)), Arrays::<T>::zeroed(rows));
            shard.indices = (0..rows).map(|row| best(row, start..end).1).collect();
            let bits = (0..rows).map(|row| data[row][start + shard.indices[row] as usize]);
            bytemuck::cast_slice_mut(&mut shard.values).copy_from_slice(&ty.bytes(bits));
            shard.convert(backend, op, Some(first + start..first + end)).unwrap();
            all.keys.iter_mut().zip(shard.keys).for_each(|(key, new)| *key = new.max(*key));
            start = end;
        }
        all.convert(backend, op, None).unwrap();
        for (row, found) in ty.read_all(bytemuck::cast_slice(&all.values)).into_iter().enumerate() {
            let (value, index) = best(row, 0..len);
            let expected = (value, first as u64 + index);
            assert_eq!((found, all.indices[row]), expected, "{ty:?} {op:?} {:x?}", data[row]);
        }
    }
}

fn shards_combine_as_one_axis(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(1);
    macro_rules! types {
        ($($type:ty),*) => {$(
            check::<$type, _>(backend, op::Min, rng);
            check::<$type, _>(backend, op::Max, rng);
            check::<$type, _>(backend, op::Minimum, rng);
            check::<$type, _>(backend, op::Maximum, rng);
        )*};
    }
    types!(i8, u8, i16, u16, i32, u32, f16, bf16, f32);
}

fn an_index_that_does_not_fit_shows(backend: &mut Backend) {
    let mut arrays = Arrays::<u32>::zeroed(4);
    arrays.convert(backend, op::Max, None).unwrap();
    assert_eq!(arrays.indices, [NO_INDEX; 4], "no shard had a result");

    (arrays.values, arrays.indices) = (vec![u32::MAX, 0, 0, 0], vec![0, 9, 10, 1 << 32]);
    for (start, end) in [(0, LIMIT + 1), (1 << 32, (1 << 32) + 10), (5, 4)] {
        let refused = Err(Error::BadShard { start, end, limit: LIMIT });
        assert_eq!(arrays.convert(backend, op::Max, Some(start..end)), refused);
    }
    assert_eq!(arrays.convert(backend, op::Max, Some(3..3)), Err(Error::EmptyAxis));

    arrays.convert(backend, op::Max, Some(0..10)).unwrap();
    assert!(arrays.keys[2..].iter().all(|&bad| bad > arrays.keys[0]), "it beats the best key");
    arrays.convert(backend, op::Max, None).unwrap();
    assert_eq!(arrays.indices, [0, 9, NO_INDEX, NO_INDEX]);

    arrays.indices.pop();
    let short = Error::LengthMismatch { what: "the buffer of indices", expected: 4, found: 3 };
    assert_eq!(arrays.convert(backend, op::Max, None), Err(short));
}
