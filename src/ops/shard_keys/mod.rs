//! A shard's results as integers that one max all-reduce combines.

mod plan;

use std::ops::Range;

use cuda_minmax::op::Op;
use cuda_minmax::{bf16, f16};
use cuda_minmax_kernels::shard_keys::entries::Direction;
use plan::{INDICES, KEYS, VALUES, plan_conversion, validate_shard};

use crate::error::Result;
use crate::{Buffer, BufferMut, Queue, Scalar, Stream};

/// A [`Scalar`] of up to 32 bits, which leaves room in a key for an index.
///
/// ```compile_fail,E0277
/// fn keyed<T: cuda_minmax_host::KeyScalar>() {}
/// keyed::<f64>();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` leaves no room for an index in a 64-bit key",
    note = "all-gather the shards' values and indices, and reduce those instead"
)]
pub trait KeyScalar: Scalar {}

macro_rules! key_scalars {
    ($($type:ty),*) => {$(impl KeyScalar for $type {})*};
}

key_scalars!(i8, u8, i16, u16, i32, u32, f16, bf16, f32);

impl<S: Stream> Queue<S> {
    /// Turns a shard's results into keys. Of all shards' keys for one result, the **greatest** is
    /// that of the whole axis, for minima too. A rank with no positions supplies keys of 0.
    ///
    /// `op` is how `values` were found: [`Maximum`](crate::op::Maximum) or
    /// [`Minimum`](crate::op::Minimum), or with NaN ignored [`Max`](crate::op::Max) or
    /// [`Min`](crate::op::Min). `shard` is the positions of the whole axis that were reduced, which
    /// must end by 2^32 - 2, and `indices` count from its start. An index outside it makes that
    /// result [`NO_INDEX`](crate::NO_INDEX) on every rank. All three buffers have one length.
    pub fn pack_keys<T: KeyScalar, O: Op>(
        &mut self,
        _op: O,
        values: &impl Buffer<T, S>,
        indices: &impl Buffer<u64, S>,
        shard: Range<usize>,
        keys: &mut impl BufferMut<u64, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let spans =
            [call.read(values, VALUES)?, call.read(indices, INDICES)?, call.write(keys, KEYS)?];
        let plan = plan_conversion::<O>(
            call.target,
            Direction::Pack,
            T::DTYPE,
            spans,
            validate_shard(shard)?,
        )?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }

    /// Turns keys into values, and their indices on the whole axis. `op` and `T` are those of
    /// [`pack_keys`](Self::pack_keys). All three buffers have one length.
    pub fn unpack_keys<T: KeyScalar, O: Op>(
        &mut self,
        _op: O,
        keys: &impl Buffer<u64, S>,
        values: &mut impl BufferMut<T, S>,
        indices: &mut impl BufferMut<u64, S>,
    ) -> Result<()> {
        let mut call = self.begin_call()?;
        let spans =
            [call.write(values, VALUES)?, call.write(indices, INDICES)?, call.read(keys, KEYS)?];
        let plan = plan_conversion::<O>(call.target, Direction::Unpack, T::DTYPE, spans, 0..0)?;
        // SAFETY: the plan is over the call's buffers.
        unsafe { call.launch(plan) }
    }
}
