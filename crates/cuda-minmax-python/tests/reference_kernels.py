"""The native module's functions for CPU tensors, on stable sorts and NumPy's NaN rules."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Any

import torch

from cuda_minmax._operations import OPERATIONS

Tensor = Any


def sort_indices(rows: Tensor, largest: bool, is_nan_first: bool) -> Tensor:
    """The order of the last axis, best first."""
    order = rows.argsort(dim=-1, descending=largest, stable=True)
    is_later = rows.gather(-1, order).isnan() != is_nan_first
    return order.gather(-1, is_later.argsort(dim=-1, stable=True))


def store(outputs: Sequence[Tensor], results: Sequence[Tensor]) -> bool:
    for output, result in zip(outputs, results, strict=True):
        assert output.dtype == result.dtype
        # Like a kernel, `data` leaves the version counter alone.
        output.data.copy_(result.reshape(output.shape))
    return True


def list_sides(name: str) -> list[bool]:
    """For each extreme of the operation, whether it is the largest."""
    return [False, True] if "minmax" in name else ["max" in name]


def reduce(
    name: str, outputs: Sequence[Tensor], _: None, input: Tensor, axes: list[int], ignore_nan: bool
) -> bool:
    kept = [axis for axis in range(input.ndim) if axis not in axes]
    rows = torch.atleast_1d(input.detach().permute(kept + axes)).flatten(len(kept))
    indices = [sort_indices(rows, largest, not ignore_nan)[..., :1] for largest in list_sides(name)]
    is_dense = all(output.is_contiguous() for output in outputs)
    results = indices if name.startswith("arg") else [rows.gather(-1, it) for it in indices]
    return is_dense and store(outputs, results)


def clamp(outputs: Sequence[Tensor], _: None, input: Tensor, *arguments: Any) -> bool:
    *bounds, ignore_nan = arguments
    functions = [torch.fmax, torch.fmin] if ignore_nan else [torch.maximum, torch.minimum]
    for function, array, number in zip(functions, bounds[:2], bounds[2:], strict=True):
        if array is not None or number is not None:
            bound = input.new_full((), number) if array is None else array
            assert bound.dtype == input.dtype
            input = function(input, bound)
    return store(outputs, [input.detach()])


def topk(outputs: Sequence[Tensor], _: None, input: Tensor, *arguments: Any) -> bool:
    k, axis, largest, ignore_nan = arguments
    rows = torch.atleast_1d(input.detach()).movedim(axis, -1)
    indices = sort_indices(rows, largest, largest and not ignore_nan)[..., :k]
    return store(outputs, [rows.gather(-1, indices), indices])


def scan(
    name: str, outputs: Sequence[Tensor], _: None, input: Tensor, axis: int, ignore_nan: bool
) -> bool:
    rows = torch.atleast_1d(input.detach()).movedim(axis, 0)
    values, indices = rows.clone(), torch.zeros_like(rows, dtype=torch.int64)
    for position in range(1, len(rows)):
        best, row = values[position - 1], rows[position]
        is_new = row >= best if name == "cummax" else row <= best
        is_new |= (best if ignore_nan else row).isnan()
        values[position] = row.where(is_new, best)
        indices[position] = torch.where(is_new, position, indices[position - 1])
    return store(outputs, [it.movedim(0, axis) for it in (values, indices)])


def reduce_window(
    name: str, outputs: Sequence[Tensor], _: None, input: Tensor, *arguments: Any
) -> bool:
    *windows, ignore_nan = arguments
    functions = [torch.fmin, torch.fmax] if ignore_nan else [torch.minimum, torch.maximum]
    result = input.detach()
    for axis, size, origin in zip(*windows, strict=True):
        source, length = result, input.shape[axis]
        for shift in range(-(size // 2) - origin, size - size // 2 - origin):
            positions = (torch.arange(length) + shift).clamp(0, length - 1)
            result = functions["max" in name](result, source.index_select(axis, positions))
    return store(outputs, [result])


def find_extreme(rows: Tensor, is_member: Tensor, largest: bool, ignore_nan: bool) -> Tensor:
    """The value and index of the best member of each row. The last column is the fallback."""
    order = sort_indices(rows, largest, not ignore_nan)
    first = is_member.expand(rows.shape).gather(-1, order).byte().argmax(-1, keepdim=True)
    index = order.gather(-1, first).where(is_member.any(-1, keepdim=True), rows.shape[-1] - 1)
    return rows.gather(-1, index), index.where(index < rows.shape[-1] - 1, -1)


def reduce_segments(
    name: str, outputs: Sequence[Tensor], _: None, input: Tensor, *arguments: Any
) -> bool:
    offsets, axis, ignore_nan = arguments
    assert offsets.is_contiguous()
    rows = input.detach().movedim(axis, -1)
    if offsets[0] < 0 or offsets[-1] > rows.shape[-1] or (offsets.diff() < 0).any():
        raise RuntimeError("out-of-range Offset")
    limits = torch.iinfo(input.dtype) if not input.is_floating_point() else None
    positions, results = torch.arange(rows.shape[-1] + 1), []
    is_member = (offsets[:-1, None] <= positions) & (positions < offsets[1:, None])
    is_member = is_member.reshape(len(is_member), *[1] * (rows.ndim - 1), len(positions))
    for largest in list_sides(name):
        identity = ((limits.max, limits.min) if limits else (inf, -inf))[largest]
        padded = torch.cat([rows, rows.new_full((*rows.shape[:-1], 1), identity)], -1)
        padded = padded.expand(len(is_member), *padded.shape)
        results += find_extreme(padded, is_member, largest, ignore_nan)[: 1 + ("indexed" in name)]
    return store(outputs, results)


def scatter(name: str, outputs: Sequence[Tensor], _: None, input: Tensor, *arguments: Any) -> bool:
    index, source, axis, include_self, ignore_nan = arguments
    assert index.is_contiguous()
    old, rows = input.detach().movedim(axis, 0)[..., None], source.detach().movedim(axis, -1)
    if ((index < 0) | (index >= len(old))).any():
        raise RuntimeError("out-of-range ScatterIndex")
    shape = (len(old), *rows.shape)
    groups = torch.arange(len(old)).reshape(-1, *[1] * rows.ndim)
    is_member = (index.movedim(0, -1) == groups).expand(shape)
    is_member = torch.cat([is_member, torch.full(old.shape, include_self)], -1)
    rows = torch.cat([rows.expand(shape), old], -1)
    return store(outputs, find_extreme(rows, is_member, "max" in name, ignore_nan)[: len(outputs)])


_KERNELS_BY_PREFIX: dict[tuple[str, ...], Callable[..., bool]] = {
    ("amax", "amin", "arg"): reduce,
    ("cum",): scan,
    ("maximum_filter", "minimum_filter"): reduce_window,
    ("segment",): reduce_segments,
    ("scatter",): scatter,
}
KERNELS: dict[str, Callable[..., object]] = {
    "clamp": clamp,
    "topk": topk,
    "synchronize": lambda stream, array: None,
    **{
        name: partial(kernel, name)
        for prefixes, kernel in _KERNELS_BY_PREFIX.items()
        for name in OPERATIONS
        if name.startswith(prefixes)
    },
}
