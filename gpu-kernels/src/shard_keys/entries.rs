//! The entry points.

use cuda_minmax::{bf16, f16};

use super::params::ShardKeysParams;
use super::{pack, unpack};
use crate::common::{DType, Kernel, KernelAttributes};
use crate::{entry, entry_table};

/// Which of the two kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From results to keys.
    Pack,
    /// From keys to results.
    Unpack,
}

/// The kernel for a `dtype` of up to 32 bits.
pub fn select_kernel(direction: Direction, dtype: DType) -> &'static Kernel {
    find_kernel(dtype, &[direction as u8])
}

const ATTRIBUTES: KernelAttributes =
    KernelAttributes { uses_dependent_launch: true, ..KernelAttributes::DEFAULT };

macro_rules! both_directions {
    ($($type:ident)*) => {
        &[$(&[
            entry!("shard_keys", [Direction::Pack], $type, ATTRIBUTES, ShardKeysParams, pack::<$type>),
            entry!("shard_keys", [Direction::Unpack], $type, ATTRIBUTES, ShardKeysParams, unpack::<$type>),
        ]),*]
    };
}

entry_table![both_directions!(i8 u8 i16 u16 i32 u32 f16 bf16 f32)];
