"""Extremes of a sliding window, with the arguments and exception types of `scipy.ndimage`."""

from collections.abc import Iterable, Sequence
from operator import index
from typing import Any

from cuda_minmax._dispatch import get_framework
from cuda_minmax._framework import Array
from cuda_minmax._results import ArrayT

_MODES = (
    "reflect", "grid-mirror", "mirror", "nearest", "constant", "grid-constant", "wrap", "grid-wrap"
)  # fmt: skip
# Under each reflecting mode, position -k holds element k - shift.
_REFLECTION_SHIFTS = {"reflect": 1, "grid-mirror": 1, "mirror": 0}


def _is_sequence(value: Any) -> bool:
    if isinstance(value, (int, str)):
        return False
    # A 0-d array has `__iter__`, which raises.
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def _resolve_axes(name: str, axes: Any, rank: int) -> list[int]:
    if axes is None:
        return list(range(rank))
    listed = [index(axis) for axis in (axes if _is_sequence(axes) else [axes])]
    if not all(-rank <= axis < rank for axis in listed):
        raise ValueError(f"{name}(): axes {axes} is out of range for {rank} dimensions")
    resolved = [axis % rank for axis in listed]
    if len(set(resolved)) < len(resolved):
        raise ValueError(f"{name}(): axes {axes} lists an axis twice")
    return resolved


def _list_per_axis(name: str, parameter: str, value: Any, axis_count: int) -> list[Any]:
    items = list(value) if _is_sequence(value) else [value] * axis_count
    if len(items) != axis_count:
        raise RuntimeError(
            f"{name}(): {parameter} has {len(items)} items, expected one for each of"
            f" {axis_count} axes"
        )
    return items


def _check_window(name: str, length: int, size: int, origin: int, mode: str) -> None:
    """Raises unless `mode` gives the result of "nearest", whatever the axis holds."""
    before = size // 2 + origin
    after = size - 1 - before
    if before < 0 or after < 0:
        limits = f"[{-(size // 2)}, {(size - 1) // 2}]"
        raise ValueError(f"{name}(): origin {origin} is out of range {limits} for size {size}")
    if mode == "nearest":
        return
    if mode not in _MODES:
        raise RuntimeError(f"{name}(): mode is {mode!r}, expected one of {_MODES}")
    # At an end of the axis, the shorter side of the window must cover the longer one's reflection.
    shorter, longer = min(before, after), max(before, after)
    if mode not in _REFLECTION_SHIFTS or (
        shorter < longer - _REFLECTION_SHIFTS[mode] and shorter < length - 1
    ):
        raise NotImplementedError(
            f"{name}(): mode {mode!r} with size {size} and origin {origin} can differ from mode"
            " 'nearest', the only border that the kernels compute"
        )


def _filter(
    name: str,
    input: Array,
    size: Any,
    footprint: object,
    output: Any,
    mode: Any,
    origin: Any,
    axes: Any,
    ignore_nan: bool,
) -> Any:
    framework = get_framework(input)
    if footprint is not None:
        raise NotImplementedError(f"{name}(): footprint is not supported: give a box's size")
    if size is None:
        raise RuntimeError(f"{name}(): size must not be None")
    shape = input.shape
    axes = _resolve_axes(name, axes, len(shape))
    sizes = _list_per_axis(name, "size", size, len(axes))
    origins = _list_per_axis(name, "origin", origin, len(axes))
    modes = _list_per_axis(name, "mode", mode, len(axes))
    # Like SciPy, this skips an axis whose size is 1 or less, whatever its origin and mode.
    windowed = [n for n in range(len(axes)) if sizes[n] > 1]
    axes = [axes[n] for n in windowed]
    sizes, origins = [index(sizes[n]) for n in windowed], [index(origins[n]) for n in windowed]
    for axis, size, origin, n in zip(axes, sizes, origins, windowed, strict=True):
        _check_window(name, shape[axis], size, origin, modes[n])
    is_new = not framework.is_array(output)
    if is_new and output is not None and input.dtype != output:
        raise TypeError(f"{name}(): output is {output}, expected an array or dtype {input.dtype}")
    arguments = (input, axes, sizes, origins, ignore_nan)
    return framework.compute_and_move(None if is_new else [output], name, shape, arguments)[0]


def maximum_filter(
    input: ArrayT,
    size: int | Sequence[int] | None = None,
    footprint: None = None,
    output: ArrayT | None = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: int | Sequence[int] | None = None,
    ignore_nan: bool = False,
) -> ArrayT:
    """The greatest value in a box of `size` around each element.

    Positions outside `input` take no part. A `mode` that could give another result is an error,
    so `cval` is never used.
    """
    result: ArrayT
    result = _filter(
        "maximum_filter", input, size, footprint, output, mode, origin, axes, ignore_nan
    )
    return result


def minimum_filter(
    input: ArrayT,
    size: int | Sequence[int] | None = None,
    footprint: None = None,
    output: ArrayT | None = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: int | Sequence[int] | None = None,
    ignore_nan: bool = False,
) -> ArrayT:
    """The least value in a box of `size` around each element. See `maximum_filter`."""
    result: ArrayT
    result = _filter(
        "minimum_filter", input, size, footprint, output, mode, origin, axes, ignore_nan
    )
    return result
