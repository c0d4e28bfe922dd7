//! From [`Outputs`](crate::Outputs) to the sides that the kernels of segments, scatter, scans and
//! windows take.

use cuda_minmax_kernels::common::DeviceAddress;
use cuda_minmax_kernels::common::order::{KeyOrder, get_identity_bits, repeat_bits};
use cuda_minmax_kernels::common::ranking::ScoreKind;
use cuda_minmax_kernels::common::side::{Side, Sides};

use super::outputs::{GREATEST, OutputSpans};
use crate::error::Result;
use crate::runtime::{Target, make_grid};
use crate::{DType, Nan};

/// What the outputs must hold.
pub struct Results {
    pub dtype: DType,
    pub nan: Nan,
    /// Elements in each output.
    pub count: u64,
    /// The positions that an index counts.
    pub axis_length: u64,
    /// The positions that a score must tell apart.
    pub position_count: u64,
}

/// The sides that share launches: both, unless only one has an index output.
pub struct SideGroup {
    pub kind: ScoreKind,
    pub sides: Sides,
}

impl SideGroup {
    /// Validates `outputs`. The lowest position wins a tie, and `fill` is the identity of a propagating
    /// operator. Any forced strategy selects wide indices.
    pub fn list(target: Target, outputs: &OutputSpans, results: Results) -> Result<Vec<Self>> {
        let Results { dtype, nan, count, axis_length, position_count } = results;
        outputs.check_not_empty()?;
        let is_wide = dtype.size() == 8
            || position_count > u32::MAX.into()
            || target.forced_strategy.is_some();
        let mut groups = Vec::<Self>::new();
        for side in outputs.iter_sides() {
            let (values, indices) = outputs.validate_side(side, dtype, count, axis_length)?;
            let is_largest = side == GREATEST;
            let (kind, order) = match outputs.indices[side] {
                None => (ScoreKind::Value, KeyOrder::new_invertible(dtype, is_largest, nan)),
                Some(_) if is_wide => (ScoreKind::WideIndex, KeyOrder::new(dtype, is_largest, nan)),
                Some(_) => (ScoreKind::Index, KeyOrder::new(dtype, is_largest, nan)),
            };
            let side = Side {
                order,
                values,
                indices: indices.address,
                has_wide_indices: indices.is_wide,
                rank_sign: -1,
                fill: repeat_bits(dtype, get_identity_bits(dtype, is_largest, Nan::Propagate)),
                temporary: DeviceAddress::default(),
            };
            match groups.last_mut() {
                Some(group) if group.kind == kind => {
                    (group.sides.sides[1], group.sides.log2_count) = (side, 1)
                }
                _ => groups.push(Self { kind, sides: Sides { sides: [side; 2], log2_count: 0 } }),
            }
        }
        Ok(groups)
    }

    pub fn count_sides(&self) -> u64 {
        1 << self.sides.log2_count
    }

    pub fn iter_sides(&mut self) -> impl Iterator<Item = &mut Side> {
        self.sides.sides.iter_mut().take(1 << self.sides.log2_count)
    }

    /// Whether `input` and every output can be accessed in 16-byte vectors.
    pub fn is_aligned_with(&self, input: DeviceAddress) -> bool {
        let outputs = self.sides.sides.iter().flat_map(|side| [side.values, side.indices]);
        outputs.chain([input]).all(DeviceAddress::is_vector_aligned)
    }

    /// Gives each side its own `bytes` of the workspace that `allocate` reserves.
    pub fn allocate_temporaries(
        &mut self,
        bytes: u64,
        allocate: impl FnOnce(u64) -> Result<DeviceAddress>,
    ) -> Result<()> {
        let stride = bytes.min(1 << 60).next_multiple_of(256);
        let first = allocate(stride * self.count_sides())?;
        for (side, index) in self.iter_sides().zip(0..) {
            side.temporary = first.add_bytes(index * stride);
        }
        Ok(())
    }

    /// A grid with `block_count` blocks for each side. An error names `shape`.
    pub fn make_grid(&self, block_count: u64, shape: &[usize]) -> Result<[u32; 3]> {
        make_grid(block_count.saturating_mul(self.count_sides()), shape)
    }
}
