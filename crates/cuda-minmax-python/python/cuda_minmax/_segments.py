"""Extremes of ragged segments, with PyTorch's arguments."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from cuda_minmax._dispatch import check_array, get_framework
from cuda_minmax._framework import Array, Framework
from cuda_minmax._functions import clamp
from cuda_minmax._results import IndexedMinMax, IndexedValues, MinMax
from cuda_minmax._shapes import normalize_dim

_NAME = "segment_reduce"
# For each `reduce`, its operation and, for each extreme, the bound of `clamp` that `initial` is.
_REDUCTIONS = {
    "max": ("segment_amax", ["min"]),
    "amax": ("segment_amax", ["min"]),
    "min": ("segment_amin", ["max"]),
    "amin": ("segment_amin", ["max"]),
    "minmax": ("segment_aminmax", ["max", "min"]),
    "aminmax": ("segment_aminmax", ["max", "min"]),
}


def _check_vector(parameter: str, vector: Array, framework: Framework) -> None:
    check_array(_NAME, parameter, vector, framework)
    if vector.ndim != 1:
        raise NotImplementedError(
            f"{_NAME}(): {parameter} has shape {tuple(vector.shape)}, expected one dimension"
        )


def _convert_lengths(framework: Framework, lengths: Array, size: int, unsafe: bool) -> Array:
    """The offsets of segments with these `lengths`, on an axis of `size`."""
    if lengths.shape[0] == 0 and size and not unsafe:
        raise RuntimeError(f"{_NAME}(): lengths is empty, expected a sum of {size}")
    namespace = framework.get_namespace(lengths)
    with framework.select_device(lengths):
        if lengths.shape[0] == 0:
            # The sum is a 0 on the right device.
            return namespace.reshape(namespace.sum(lengths), (1,))
        ends = framework.compute_prefix_sums(lengths)
        # The difference is 0 for the right sum. A smaller sum makes it negative, which the kernel
        # reports, so the host need not wait for the sum.
        start = namespace.zeros_like(ends[:1]) if unsafe else ends[-1:] - size
        return framework.concatenate([start, ends], 0)


def _apply_initial(
    framework: Framework, results: Sequence[Array], bound: dict[str, Any], ignore_nan: bool
) -> list[Array]:
    """`results` is one extreme, with or without indices. Where `initial` wins there is no index."""
    values = results[0]
    clamped = clamp(values, **bound, ignore_nan=ignore_nan)
    if clamped.dtype != values.dtype:
        [initial] = bound.values()
        raise RuntimeError(f"{_NAME}(): initial = {initial} does not have dtype {values.dtype}")
    if len(results) == 1:
        return [clamped]
    namespace = framework.get_namespace(values)
    with framework.select_device(values):
        is_kept = clamped == values
        if not ignore_nan:
            is_kept = is_kept | namespace.isnan(values)
        return [clamped, namespace.where(is_kept, results[1], -1)]


def segment_reduce(
    data: Array,
    reduce: str,
    *,
    lengths: Array = None,
    offsets: Array = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
    return_indices: bool = False,
    ignore_nan: bool = False,
    out: Any = None,
) -> Any:
    """The "max", "min" or "minmax" of each segment along `axis`.

    `initial` takes part in every segment. Without it an empty segment gives the identity: -inf or
    the least integer for "max". `lengths` must sum to the size of `axis` unless `unsafe` is set.

    With `return_indices`, each extreme is followed by its first index along `axis`, which is -1 if
    no element gave it. `out` is an array, or a tuple if the result is one.

    A bad offset or length makes a later call on the stream raise: see `synchronize`.
    """
    framework = get_framework(data)
    if reduce not in _REDUCTIONS:
        raise NotImplementedError(
            f"{_NAME}(): reduce is {reduce!r}, expected 'max', 'min' or 'minmax'"
        )
    name, bound_names = _REDUCTIONS[reduce]
    shape = list(data.shape)
    if not shape:
        raise RuntimeError(f"{_NAME}(): data is 0-d, so it has no axis")
    if initial is not None and not isinstance(initial, (int, float, Real)):
        raise TypeError(f"{_NAME}(): initial has type {type(initial).__name__}, expected a number")
    axis = normalize_dim(_NAME, axis, len(shape))
    size = shape.pop(axis)
    # As in PyTorch, `offsets` wins if both are given.
    if offsets is not None:
        _check_vector("offsets", offsets, framework)
        if offsets.shape[0] == 0:
            raise RuntimeError(f"{_NAME}(): offsets is empty, expected one more than the segments")
        offsets = framework.make_contiguous(offsets)
    elif lengths is not None:
        _check_vector("lengths", lengths, framework)
        offsets = _convert_lengths(framework, lengths, size, unsafe)
    else:
        raise RuntimeError(f"{_NAME}(): one of lengths and offsets must not be None")

    shape.insert(0, offsets.shape[0] - 1)
    arguments = (data, offsets, axis, ignore_nan)
    if return_indices:
        name += "_indexed"
    elif out is not None and len(bound_names) == 1:
        out = [out]
    if initial is None:
        results = framework.compute_and_move(out, name, shape, arguments, 0, axis)
    else:
        extremes = list(framework.compute_and_move(None, name, shape, arguments, 0, axis))
        step, applied = 2 if return_indices else 1, []
        for side, bound_name in enumerate(bound_names):
            extreme = extremes[side * step : (side + 1) * step]
            applied += _apply_initial(framework, extreme, {bound_name: initial}, ignore_nan)
        results = framework.copy_into(out, name, applied)

    if len(bound_names) == 2:
        return IndexedMinMax(*results) if return_indices else MinMax(*results)
    return IndexedValues(*results) if return_indices else results[0]
