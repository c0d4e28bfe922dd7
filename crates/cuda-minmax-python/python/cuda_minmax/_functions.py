"""Reductions, clamp and top-k. Each takes PyTorch's arguments, and `ignore_nan`."""

from collections.abc import Sequence
from numbers import Integral, Real
from operator import index
from typing import Any

from cuda_minmax._dispatch import get_framework, is_array_of
from cuda_minmax._framework import Array, Framework
from cuda_minmax._results import ArrayT, MinMax, TopK
from cuda_minmax._shapes import Dims, Shape, broadcast_shapes, normalize_dim, resolve_reduction


def _reduce(
    name: str, input: Array, dim: Dims, keepdim: bool, ignore_nan: bool, out: Sequence[Array] | None
) -> Sequence[Array]:
    framework = get_framework(input)
    axes, shape = resolve_reduction(name, input.shape, dim, keepdim)
    if out is None:
        return framework.compute(name, shape, (input, axes, ignore_nan))
    return framework.compute_into(out, name, shape, (input, axes, ignore_nan))


def _reduce_to_array(
    name: str, input: ArrayT, dim: Dims, keepdim: bool, ignore_nan: bool, out: ArrayT | None
) -> ArrayT:
    outputs: Sequence[ArrayT]
    outputs = _reduce(name, input, dim, keepdim, ignore_nan, None if out is None else [out])
    return outputs[0]


def amax(
    input: ArrayT,
    dim: Dims = (),
    keepdim: bool = False,
    *,
    ignore_nan: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """The greatest value along `dim`, which is one axis, several, or by default all."""
    return _reduce_to_array("amax", input, dim, keepdim, ignore_nan, out)


def amin(
    input: ArrayT,
    dim: Dims = (),
    keepdim: bool = False,
    *,
    ignore_nan: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """The least value along `dim`, which is one axis, several, or by default all."""
    return _reduce_to_array("amin", input, dim, keepdim, ignore_nan, out)


def aminmax(
    input: ArrayT,
    *,
    dim: Dims = None,
    keepdim: bool = False,
    ignore_nan: bool = False,
    out: Sequence[ArrayT] | None = None,
) -> MinMax[ArrayT]:
    """`amin` and `amax` in one pass."""
    return MinMax(*_reduce("aminmax", input, dim, keepdim, ignore_nan, out))


def argmax(
    input: ArrayT,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    ignore_nan: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """The first index of the greatest value. It counts row-major positions within `dim`."""
    return _reduce_to_array("argmax", input, dim, keepdim, ignore_nan, out)


def argmin(
    input: ArrayT,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    ignore_nan: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """The first index of the least value. It counts row-major positions within `dim`."""
    return _reduce_to_array("argmin", input, dim, keepdim, ignore_nan, out)


def _split_bound(name: str, bound: Any, framework: Framework) -> tuple[Array, float | None]:
    """The bound as an array or as a Python number. The other is `None`."""
    if bound is None or isinstance(bound, (int, float)):
        return None, bound
    if isinstance(bound, Real):
        return None, int(bound) if isinstance(bound, Integral) else float(bound)
    if is_array_of(framework, bound):
        return bound, None
    raise TypeError(
        f"clamp(): {name} has type {type(bound).__name__}, expected a real number or an array of"
        " input's library"
    )


def clamp(
    input: ArrayT,
    min: ArrayT | float | None = None,
    max: ArrayT | float | None = None,
    *,
    ignore_nan: bool = False,
    out: ArrayT | None = None,
) -> ArrayT:
    """`minimum(maximum(input, min), max)`, with broadcasting and type promotion.

    With `ignore_nan`, a NaN element gives `min`, and a NaN bound is no bound.
    """
    framework = get_framework(input)
    if min is None and max is None:
        raise RuntimeError("clamp(): at least one of min and max must not be None")
    min_array, min_number = _split_bound("min", min, framework)
    max_array, max_number = _split_bound("max", max, framework)
    operands = framework.promote((input, min_array, max_array), (min_number, max_number))
    shape: Shape = operands[0].shape
    for bound in operands[1:3]:
        if bound is not None:
            shape = broadcast_shapes(shape, bound.shape)
    outputs: Sequence[ArrayT]
    if out is None:
        outputs = framework.compute("clamp", shape, (*operands, ignore_nan))
    else:
        outputs = framework.compute_into([out], "clamp", shape, (*operands, ignore_nan))
    return outputs[0]


def topk(
    input: ArrayT,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    ignore_nan: bool = False,
    out: Sequence[ArrayT] | None = None,
) -> TopK[ArrayT]:
    """The first `k` of a stable sort along `dim`, in order whatever `sorted` is.

    NaN is greater than every number. With `ignore_nan` it ranks last.
    """
    framework = get_framework(input)
    shape = list(input.shape)  # type: ignore[attr-defined]
    k, axis = index(k), normalize_dim("topk", dim, len(shape))
    size = shape.pop(axis) if shape else None
    if not 0 <= k <= (1 if size is None else size):
        raise RuntimeError(f"topk(): k = {k} is out of range for dim {dim} of size {size or 0}")
    last_axis = len(shape)
    # The kernels put each row's results last. PyTorch gives a 0-d input's element for k = 0 too.
    if size is None:
        k = 1
    else:
        shape.append(k)
    arguments = (input, k, axis, largest, ignore_nan)
    return TopK(*framework.compute_and_move(out, "topk", shape, arguments, last_axis, axis))
