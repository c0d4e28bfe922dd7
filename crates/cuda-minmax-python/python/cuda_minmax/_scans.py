"""Running extremes, with PyTorch's arguments."""

from collections.abc import Sequence

from cuda_minmax._dispatch import get_framework
from cuda_minmax._framework import Array
from cuda_minmax._results import ArrayT, IndexedValues
from cuda_minmax._shapes import normalize_dim


def _scan(
    name: str, input: Array, dim: int, ignore_nan: bool, out: Sequence[Array] | None
) -> IndexedValues[Array]:
    framework = get_framework(input)
    shape = input.shape
    arguments = (input, normalize_dim(name, dim, len(shape)), ignore_nan)
    return IndexedValues(*framework.compute_and_move(out, name, shape, arguments))


def cummax(
    input: ArrayT, dim: int, *, ignore_nan: bool = False, out: Sequence[ArrayT] | None = None
) -> IndexedValues[ArrayT]:
    """The greatest value so far along `dim`, and its index: the last among equals or NaNs."""
    return _scan("cummax", input, dim, ignore_nan, out)


def cummin(
    input: ArrayT, dim: int, *, ignore_nan: bool = False, out: Sequence[ArrayT] | None = None
) -> IndexedValues[ArrayT]:
    """The least value so far along `dim`, and its index: the last among equals or NaNs."""
    return _scan("cummin", input, dim, ignore_nan, out)
