//! Validates a window reduction, and splits it into passes.
//!
//! A rectangle is a window along each of its axes in turn, and one pass can take the last two. A window
//! too long for a tile is a shorter one, followed by a window over every `stride`-th of those results:
//! a pass along y, with `stride` times the pitch.

use cuda_minmax_kernels::common::order::{get_identity_bits, repeat_bits};
use cuda_minmax_kernels::common::{Divisor, SmallDivisor};
use cuda_minmax_kernels::window::entries::select_kernel;
use cuda_minmax_kernels::window::params::{Params, count_planes};

use super::Window;
use super::tiling::{Pass, Reach, Tiler, Tiling};
use crate::error::{Error, Result};
use crate::ops::dense::InputView;
use crate::ops::outputs::{GREATEST, INDEX_NAMES, OutputSpans};
use crate::ops::sides::{Results, SideGroup};
use crate::runtime::{Launch, Plan, Target, make_grid};
use crate::{DeviceSpan, Reduction};

/// The cost of a word in a pass along both axes, relative to a pass along one.
const FUSED_COST: f64 = 1.2;
/// The longest window in one pass, if a test forces a strategy.
const FORCED_SIZE_LIMIT: u64 = 16;

pub fn plan_window(
    target: Target,
    input: DeviceSpan,
    reduction: &Reduction,
    windows: &[Window],
    outputs: &OutputSpans,
) -> Result<Plan> {
    reduction.check_nonempty_axes()?;
    let view = InputView::new(input, reduction, windows.len())?;
    let (dtype, nan, count) = (view.dtype(), reduction.nan, view.count_elements());
    let mut axes = Vec::new();
    for (&axis, window) in view.axes.iter().zip(windows) {
        axes.push((axis, window.get_reach(view.shape()[axis])?));
    }
    if let Some(side) = outputs.indices.iter().position(Option::is_some) {
        return Err(Error::UnsupportedOutput { what: INDEX_NAMES[side] });
    }
    let results = Results { dtype, nan, count, axis_length: 0, position_count: 0 };
    let (mut group, mut plan) =
        (SideGroup::list(target, outputs, results)?.remove(0), Plan::default());
    if count == 0 {
        return Ok(plan);
    }
    let input = view.make_dense(&mut plan)?;
    let is_aligned = group.is_aligned_with(input);
    axes.retain(|(_, reach)| reach.size() > 1);
    axes.sort_by_key(|&(axis, _)| std::cmp::Reverse(axis));
    let tiler = Tiler::new(target, dtype);
    let passes = list_passes(&view, &axes, &tiler, target.forced_strategy.is_some());

    // Passes alternate between a temporary array and the output, and end in the output.
    if passes.len() > 1 {
        let bytes = count * dtype.size() as u64;
        group.allocate_temporaries(bytes, |bytes| Ok(plan.allocate(bytes)))?;
    }
    let (arrays, side_names) = (group.sides.sides, outputs.iter_sides());
    for (side, name) in group.iter_sides().zip(side_names) {
        side.fill = repeat_bits(dtype, get_identity_bits(dtype, name == GREATEST, nan));
        side.values = input;
    }
    for (passes_left, (pass, tiling)) in (0..passes.len()).rev().zip(passes) {
        for (side, arrays) in group.iter_sides().zip(arrays) {
            let target = if passes_left % 2 == 0 { arrays.values } else { arrays.temporary };
            (side.temporary, side.values) = (side.values, target);
        }
        let Tiling {
            thread_count, tile_shape: [width, height], result_shape, tiles_per_slab, ..
        } = tiling;
        let (group_words, [reach_x, reach_y]) = (tiler.group_words, pass.reach);
        let halo_x = reach_x.before.next_multiple_of(group_words);
        let [tile_count, ..] = make_grid(
            pass.slab_count.div_ceil(tiling.stacked_slabs) * tiles_per_slab[0] * tiles_per_slab[1],
            view.shape(),
        )?;
        let has_whole_groups =
            pass.pitch.is_multiple_of(group_words) && pass.slab_length.is_multiple_of(group_words);
        let params = Params {
            sides: group.sides,
            slab_length: pass.slab_length,
            pitch: pass.pitch,
            element_count: count,
            stack_length: tiling.stacked_slabs * pass.slab_length,
            tiles_per_slab: tiles_per_slab.map(Divisor::new),
            tile_count,
            window: pass.reach.map(|reach| reach.size() as u32),
            halo: [halo_x as u32, reach_y.before as u32],
            shift: (halo_x - reach_x.before) as u32,
            tile_width: SmallDivisor::new(width as u32),
            groups_per_row: SmallDivisor::new((width / group_words) as u32),
            slab_period: SmallDivisor::new(tiling.slab_period as u32),
            tile_height: height as u32,
            result_shape: result_shape.map(|it| it as u32),
            result_groups_per_row: SmallDivisor::new((result_shape[0] / group_words) as u32),
            is_vectorized: (is_aligned && has_whole_groups).into(),
        };
        let grid = group.make_grid(
            tile_count.div_ceil(count_planes(dtype.size()) as u32).into(),
            view.shape(),
        )?;
        let shared_bytes = params.count_shared_words(thread_count) * tiler.word_bytes;
        plan.launches.push(Launch::new(
            select_kernel(dtype),
            grid,
            [thread_count, 1, 1],
            shared_bytes,
            params,
        ));
    }
    Ok(plan)
}

impl Window {
    /// What it covers of an axis of `length`, which is at least 1.
    fn get_reach(self, length: usize) -> Result<Reach> {
        let Self { size, origin } = self;
        let before = (size / 2).checked_add_signed(origin).filter(|&before| before < size);
        let before = before.ok_or(Error::BadWindow { size, origin })?;
        let [before, after] = [before, size - 1 - before].map(|reach| reach.min(length - 1) as u64);
        Ok(Reach { before, after })
    }
}

/// At least one pass. `axes` are innermost first.
fn list_passes(
    view: &InputView,
    axes: &[(usize, Reach)],
    tiler: &Tiler,
    is_forced: bool,
) -> Vec<(Pass, Tiling)> {
    let (count, none) = (view.count_elements(), Reach::default());
    let tile =
        |pass: Pass| (pass, tiler.choose_tiling(&pass).expect("a window within the size limit"));
    let mut passes = Vec::new();
    for &(axis, mut reach) in axes {
        let [outer, length, mut pitch] = view.split_at_axis(axis);
        let slab_length = length * pitch;
        while reach != none {
            let limit = tiler.get_size_limit((pitch > 1).then_some(pitch));
            let limit = if is_forced { limit.min(FORCED_SIZE_LIMIT) } else { limit };
            let stride = 1 << (limit / 4).ilog2();
            // The first window keeps `stride - 1` on each side that the second extends. So the second's
            // outermost position within the axis covers all that lies beyond.
            let [before, after] =
                [reach.before, reach.after].map(|reach| ((reach + 1) / stride).saturating_sub(1));
            let second = if reach.size() <= limit { none } else { Reach { before, after } };
            let first = Reach {
                before: reach.before - second.before * stride,
                after: reach.after - second.after * stride,
            };
            passes.push(tile(match pitch {
                1 => {
                    Pass { slab_count: 1, slab_length: count, pitch: length, reach: [first, none] }
                }
                _ => Pass { slab_count: outer, slab_length, pitch, reach: [none, first] },
            }));
            (reach, pitch) = (second, pitch.saturating_mul(stride));
        }
    }
    if let [(along_x, x_tiling), (along_y, y_tiling), ..] = passes[..]
        && along_x.reach[0] != none
        && along_y.pitch == along_x.pitch
    {
        let fused = Pass { reach: [along_x.reach[0], along_y.reach[1]], ..along_y };
        if let Some(tiling) = tiler
            .choose_tiling(&fused)
            .filter(|it| FUSED_COST * it.cost < x_tiling.cost + y_tiling.cost)
        {
            passes.splice(..2, [(fused, tiling)]);
        }
    }
    if passes.is_empty() {
        passes.push(tile(Pass {
            slab_count: 1,
            slab_length: count,
            pitch: count,
            reach: [none; 2],
        }));
    }
    passes
}
