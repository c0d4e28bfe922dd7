use std::ops::Range;

use cuda_minmax::op::Op;
use cuda_minmax_kernels::shard_keys::entries::{Direction, select_kernel};
use cuda_minmax_kernels::shard_keys::params::{MAX_POSITIONS, ShardKeysParams};

use crate::error::{Error, Result};
use crate::runtime::{Launch, Plan, Target};
use crate::{DType, DeviceSpan};

pub const VALUES: &str = "the buffer of values";
pub const INDICES: &str = "the buffer of indices";
pub const KEYS: &str = "the buffer of keys";

const THREADS: u32 = 256;

pub fn validate_shard(Range { start, end }: Range<usize>) -> Result<Range<u32>> {
    let limit = MAX_POSITIONS as usize;
    if start > end || end > limit {
        return Err(Error::BadShard { start, end, limit });
    }
    if start == end { Err(Error::EmptyAxis) } else { Ok(start as u32..end as u32) }
}

/// Unpacking ignores `shard`.
pub fn plan_conversion<O: Op>(
    target: Target,
    direction: Direction,
    dtype: DType,
    [values, indices, keys]: [DeviceSpan; 3],
    shard: Range<u32>,
) -> Result<Plan> {
    let count = if direction == Direction::Pack { values.len } else { keys.len };
    let validate = |span: DeviceSpan, what, dtype| {
        span.check_dtype(what, dtype)?.check_exact_length(what, count)
    };
    let params = ShardKeysParams {
        values: validate(values, VALUES, dtype)?.as_pointer(),
        indices: validate(indices, INDICES, DType::U64)?.as_pointer(),
        keys: validate(keys, KEYS, DType::U64)?.as_pointer(),
        count: count as u64,
        shard_start: shard.start,
        shard_len: shard.end - shard.start,
        greatest: O::GREATEST.into(),
        propagates_nan: O::PROPAGATES_NAN.into(),
    };
    if count == 0 {
        return Ok(Plan::default());
    }
    let threads = target.tuning.threads.unwrap_or(THREADS);
    let grid = [target.limit_blocks(params.count.div_ceil(threads.into())), 1, 1];
    Ok(Launch::new(select_kernel(direction, dtype), grid, [threads, 1, 1], 0, params).into())
}
