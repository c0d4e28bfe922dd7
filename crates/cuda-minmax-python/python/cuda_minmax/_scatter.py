"""Extremes of groups that an unsorted index assigns, with PyTorch's arguments."""

from collections.abc import Sequence
from typing import Any

from cuda_minmax._dispatch import check_array, get_framework
from cuda_minmax._framework import Arguments, Array, Framework
from cuda_minmax._results import IndexedValues
from cuda_minmax._shapes import Shape, normalize_dim

_NAME = "scatter_reduce"
_OPERATIONS = {
    "amax": "scatter_amax",
    "max": "scatter_amax",
    "amin": "scatter_amin",
    "min": "scatter_amin",
}


def _resolve_source_shape(input: Shape, axis: int, index: Shape, src: Shape) -> Shape:
    """From the arguments' shapes, that of the part of `src` that `index` covers."""
    shape = [*src[:axis], index[0], *src[axis + 1 :]] if len(index) == 1 else list(index)
    if len(input) == len(src) == len(shape):
        limits = [size if n == axis else min(size, input[n]) for n, size in enumerate(src)]
        if all([size <= limit for size, limit in zip(shape, limits, strict=True)]):
            return shape
    raise RuntimeError(
        f"{_NAME}(): index of shape {tuple(index)} must fit in src of shape {tuple(src)}, and"
        f" apart from dim {axis} in input of shape {tuple(input)}"
    )


def _pack_index(framework: Framework, index: Array, axis: int) -> Array:
    """Contiguous, with `axis` first. It is 1-D if it is expanded along every other axis."""
    shape = index.shape
    if len(shape) == 1:
        return framework.make_contiguous(index)
    strides = framework.get_strides(index)
    for n, size in enumerate(shape):
        if n != axis and size != 1 and (size == 0 or strides is None or strides[n] != 0):
            return framework.make_contiguous(framework.move_axis(index, axis, 0))
    first_lane: list[Any] = [0] * len(shape)
    first_lane[axis] = slice(None)
    return framework.make_contiguous(index[tuple(first_lane)])


def _slice_axis(array: Array, axis: int, positions: slice) -> Array:
    return array[(*[slice(None)] * axis, positions, ...)]


def _scatter(
    framework: Framework, name: str, out: Any, input: Array, index: Array, arguments: Arguments
) -> Sequence[Array]:
    """`arguments` are those after `index`, starting with `src`. Any shapes that PyTorch accepts."""
    src, axis = arguments[:2]
    shape, source_shape, index_shape = list(input.shape), list(src.shape), list(index.shape)
    if shape and len(shape) == len(source_shape):
        group_count, shape[axis] = shape[axis], source_shape[axis]
        if shape == source_shape and index_shape in ([shape[axis]], shape):
            shape = [group_count, *shape[:axis], *shape[axis + 1 :]]
            arguments = (input, _pack_index(framework, index, axis), *arguments)
            return framework.compute_and_move(out, name, shape, arguments, 0, axis)
    with framework.select_device(input):
        results = _scatter_mismatched_shapes(framework, name, input, index, arguments)
    return framework.copy_into(out, name, results)


def _scatter_mismatched_shapes(
    framework: Framework, name: str, input: Array, index: Array, arguments: Arguments
) -> Sequence[Array]:
    """Removes one difference between the shapes, and calls `_scatter` again."""
    src, axis = arguments[:2]
    if 0 in (input.ndim, index.ndim, src.ndim):
        # A 0-d array stands for one element.
        vector, index, src = [it if it.ndim else it[None] for it in (input, index, src)]
        results = _scatter(framework, name, None, vector, index, (src, *arguments[1:]))
        return results if input.ndim else [result[0, ...] for result in results]
    source_shape = _resolve_source_shape(input.shape, axis, index.shape, src.shape)
    if source_shape != list(src.shape):
        src = src[tuple([slice(size) for size in source_shape])]
        return _scatter(framework, name, None, input, index, (src, *arguments[1:]))
    # The part of `input` that `src` does not span keeps its values.
    cut_axis = [n for n in range(src.ndim) if n != axis and src.shape[n] < input.shape[n]][0]
    spanned = _slice_axis(input, cut_axis, slice(None, src.shape[cut_axis]))
    rests = [_slice_axis(input, cut_axis, slice(src.shape[cut_axis], None))]
    results = _scatter(framework, name, None, spanned, index, arguments)
    if len(results) == 2:
        rests.append(framework.get_namespace(input).full_like(rests[0], -1, dtype=results[1].dtype))
    return [framework.concatenate(pair, cut_axis) for pair in zip(results, rests, strict=True)]


def scatter_reduce(
    input: Array,
    dim: int,
    index: Array,
    src: Array,
    reduce: str,
    *,
    include_self: bool = True,
    return_indices: bool = False,
    ignore_nan: bool = False,
    out: Any = None,
) -> Any:
    """`input`, with each element of `src` reduced into the position along `dim` that `index` gives.

    `reduce` is "amax" or "amin". A 1-D `index` lies along `dim`, and stands for its expansion to
    the other dimensions of `src`. `out=input` works in place.

    With `return_indices` the result is `(values, indices)`. An index is the first position in `src`
    along `dim` that holds the value, or -1 if only `input` does.

    An out-of-range `index` makes a later call on the stream raise: see `synchronize`.
    """
    framework = get_framework(input)
    if reduce not in _OPERATIONS:
        raise NotImplementedError(f"{_NAME}(): reduce is {reduce!r}, expected 'amax' or 'amin'")
    name = _OPERATIONS[reduce]
    check_array(_NAME, "index", index, framework)
    check_array(_NAME, "src", src, framework)
    if src.dtype != input.dtype:
        raise RuntimeError(f"{_NAME}(): src has dtype {src.dtype}, expected {input.dtype}")
    axis = normalize_dim(_NAME, dim, input.ndim)
    if return_indices:
        name += "_indexed"
    elif out is not None:
        out = [out]
    results = _scatter(framework, name, out, input, index, (src, axis, include_self, ignore_nan))
    return IndexedValues(*results) if return_indices else results[0]
