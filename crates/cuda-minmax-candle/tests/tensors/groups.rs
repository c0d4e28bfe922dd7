//! Scans, segments, scatter and filters, which candle lacks. Each output is the extreme of a group of
//! positions along an axis, and a naive oracle searches that group.

use std::cell::Cell;

use candle_core::{DType, Device, Result, Tensor};
use cuda_minmax_candle::{MinMaxExt, Nan, OldValues, Window};

use crate::support::{NAN, assert_equal, for_each_view, list_elements};

const NO_INDEX: f64 = u32::MAX as f64;
/// Multiplies the values, so that the oracle always looks for a maximum.
const SIGNS: [f64; 2] = [1.0, -1.0];

/// The elements along `dim`, for each position in the other dimensions.
fn list_lanes(tensor: &Tensor, dim: usize) -> Result<Vec<Vec<f64>>> {
    let elements = list_elements(&tensor.to_device(&Device::Cpu)?.transpose(dim, 2)?)?;
    Ok(elements.chunks(tensor.dim(dim)?).map(Vec::from).collect())
}

/// The extreme of `positions` in `lane`, with its first index.
fn find_extreme(
    lane: &[f64],
    positions: impl Iterator<Item = usize>,
    sign: f64,
) -> Option<(f64, f64)> {
    let candidates = positions.map(|position| (lane[position], position as f64));
    candidates.reduce(|best, next| if sign * next.0 > sign * best.0 { next } else { best })
}

/// `expected` gives the value and the index for a lane and a position along `dim`.
fn check_results(
    (values, indices): (Tensor, Tensor),
    (input, dim, len): (&Tensor, usize, usize),
    expected: impl Fn(usize, usize) -> (f64, f64),
) -> Result<()> {
    let mut shape = input.dims().to_vec();
    shape[dim] = len;
    assert_eq!((values.dims(), values.dtype()), (&shape[..], input.dtype()));
    assert_eq!((indices.dims(), indices.dtype()), (&shape[..], DType::U32));
    let (values, indices) = (list_lanes(&values, dim)?, list_lanes(&indices, dim)?);
    for (lane, position) in (0..values.len()).flat_map(|it| (0..len).map(move |n| (it, n))) {
        let actual = (values[lane][position], indices[lane][position]);
        assert_eq!(actual, expected(lane, position), "dim {dim}, lane {lane}, position {position}");
    }
    Ok(())
}

/// Calls `check` for each view on the GPU and each sign, with a `dim` that rotates and its lanes.
fn for_each_axis(check: impl Fn(&Tensor, usize, f64, &[Vec<f64>]) -> Result<()>) -> Result<()> {
    let next_dim = Cell::new(0);
    for_each_view(|on_gpu, on_cpu| {
        let dim = next_dim.replace((next_dim.get() + 1) % 3);
        let lanes = list_lanes(on_cpu, dim)?;
        SIGNS.into_iter().try_for_each(|sign| check(on_gpu, dim, sign, &lanes))
    })
}

#[test]
#[ignore = "needs a GPU"]
fn scans_match() -> Result<()> {
    for_each_axis(|input, dim, sign, lanes| {
        let results =
            if sign > 0.0 { input.cuda_cummax(dim, NAN) } else { input.cuda_cummin(dim, NAN) }?;
        check_results(results, (input, dim, input.dim(dim)?), |lane, position| {
            find_extreme(&lanes[lane], 0..position + 1, sign).unwrap()
        })
    })
}

#[test]
#[ignore = "needs a GPU"]
fn segments_match() -> Result<()> {
    for_each_axis(|input, dim, sign, lanes| {
        let len = input.dim(dim)?;
        let bounds = [0, 0, 1, len / 2, len / 2, len];
        // The narrowed tensor starts inside its storage.
        let offsets = Tensor::new(&bounds.map(|it| it as i64), input.device())?.narrow(0, 1, 5)?;
        let results = if sign > 0.0 {
            input.cuda_segment_max(&offsets, dim, NAN)
        } else {
            input.cuda_segment_min(&offsets, dim, NAN)
        }?;
        // A cast to an integer saturates.
        let identity = Tensor::new(&[-sign * f64::INFINITY], &Device::Cpu)?;
        let identity = list_elements(&identity.to_dtype(input.dtype())?)?[0];
        check_results(results, (input, dim, 4), |lane, segment| {
            let positions = bounds[segment + 1]..bounds[segment + 2];
            find_extreme(&lanes[lane], positions, sign).unwrap_or((identity, NO_INDEX))
        })
    })
}

#[test]
#[ignore = "needs a GPU"]
fn scatters_match() -> Result<()> {
    const GROUP_COUNT: usize = 3;
    for_each_axis(|source, dim, sign, lanes| {
        let (len, mut random) = (source.dim(dim)?, fastrand::Rng::with_seed(0));
        // The last group stays empty.
        let groups = (0..source.elem_count()).map(|_| random.i32(0..GROUP_COUNT as i32 - 1));
        let per_element = Tensor::from_vec(groups.collect(), source.dims(), source.device())?;
        let per_position = per_element.flatten_all()?.narrow(0, 0, len)?;
        let old = source.narrow(dim, 1, GROUP_COUNT)?;
        let old_lanes = list_lanes(&old, dim)?;
        let cases = [
            (&per_position, vec![list_elements(&per_position)?; lanes.len()], OldValues::Include),
            (&per_element, list_lanes(&per_element, dim)?, OldValues::Exclude),
        ];
        cases.into_iter().try_for_each(|(index, groups, old_values)| {
            let results = if sign > 0.0 {
                old.cuda_scatter_max(index, source, dim, old_values, NAN)
            } else {
                old.cuda_scatter_min(index, source, dim, old_values, NAN)
            }?;
            check_results(results, (source, dim, GROUP_COUNT), |lane, group| {
                let old = old_lanes[lane][group];
                let positions = (0..len).filter(|&it| groups[lane][it] == group as f64);
                find_extreme(&lanes[lane], positions, sign)
                    .filter(|it| old_values == OldValues::Exclude || sign * it.0 >= sign * old)
                    .unwrap_or((old, NO_INDEX))
            })
        })
    })
}

#[test]
#[ignore = "needs a GPU"]
fn filters_match() -> Result<()> {
    for_each_axis(|input, dim, sign, lanes| {
        let filter = |input: &Tensor, dims: &[usize], windows: &[Window]| {
            if sign > 0.0 {
                input.cuda_max_filter(dims, windows, NAN)
            } else {
                input.cuda_min_filter(dims, windows, NAN)
            }
        };
        let (window, len) = (Window::centered(4), input.dim(dim)?);
        let filtered = filter(input, &[dim], &[window])?;
        let expected = lanes.iter().map(|lane| {
            let cover = |it: usize| it.saturating_sub(2)..len.min(it + 2);
            Vec::from_iter((0..len).map(|it| find_extreme(lane, cover(it), sign).unwrap().0))
        });
        assert_eq!(list_lanes(&filtered, dim)?, Vec::from_iter(expected));
        // A box is one window after the other.
        let (other_dim, other_window) = ((dim + 1) % 3, Window::trailing(3));
        let expected = filter(&filtered, &[other_dim], &[other_window])?;
        assert_equal(&filter(input, &[dim, other_dim], &[window, other_window])?, &expected)
    })
}

#[test]
#[ignore = "needs a GPU"]
fn nan_can_be_ignored_and_an_axis_can_be_empty() -> Result<()> {
    let values = Tensor::new(&[2.0, 2.0, 7.0, f32::NAN, 9.0], &Device::new_cuda(0)?)?;
    assert_eq!(values.cuda_cummax(0, NAN)?.1.to_vec1::<u32>()?, [0, 0, 2, 3, 3]);
    assert_eq!(values.cuda_cummax(0, Nan::Ignore)?.1.to_vec1::<u32>()?, [0, 0, 2, 2, 4]);
    let empty = values.narrow(0, 0, 0)?;
    assert_eq!(empty.cuda_cummin(0, NAN)?.0.dims(), [0]);
    assert_eq!(empty.cuda_max_filter(0, &[Window::centered(3)], NAN)?.dims(), [0]);
    let (max, _) = empty.cuda_segment_max(&Tensor::new(&[0u32, 0], values.device())?, 0, NAN)?;
    assert_eq!(max.to_vec1::<f32>()?, [f32::NEG_INFINITY]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn bad_offsets_and_indices_are_errors() -> Result<()> {
    let device = Device::new_cuda(0)?;
    let values = Tensor::new(&[4f32, 8.0, 6.0], &device)?;
    let make = |elements: &[i64]| Tensor::new(elements, &device);
    let reduce = |offsets: &Tensor| {
        values.cuda_segment_max(offsets, 0, NAN).and_then(|_| values.cuda_synchronize())
    };
    let scatter = |index: &Tensor| {
        let results = values.cuda_scatter_max(index, &values, 0, OldValues::Include, NAN);
        results.and_then(|_| values.cuda_synchronize())
    };
    for (result, cause) in [
        (reduce(&make(&[0, 9])?), "9 at position 1"),
        (scatter(&make(&[0, 1, -100])?), "-100 at position 2"),
        (reduce(&make(&[0, 3])?.unsqueeze(0)?), "offsets has shape [1, 2]"),
        (reduce(&values), "unsupported dtype F32"),
        (reduce(&Tensor::new(&[0i64, 3], &Device::Cpu)?), "device mismatch"),
        (scatter(&make(&[0, 1])?), "index has shape [2], expected [3]"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} lacks {cause:?}");
    }
    values.cuda_synchronize()
}
