"""Result shapes and `dim` arguments, by PyTorch's rules and with its exception types."""

from collections.abc import Sequence
from operator import index
from typing import TypeAlias

Shape: TypeAlias = Sequence[int]
Dims: TypeAlias = int | Sequence[int] | None


def normalize_dim(name: str, dim: int, rank: int) -> int:
    """An axis from 0. A 0-d array accepts the dims of a 1-d one."""
    dim, limit = index(dim), rank or 1
    if not -limit <= dim < limit:
        raise IndexError(f"{name}(): dim {dim} is out of range [{-limit}, {limit - 1}]")
    return dim % limit


def resolve_reduction(name: str, shape: Shape, dim: Dims, keepdim: bool) -> tuple[list[int], Shape]:
    """The axes to reduce, and the shape of the result."""
    rank = len(shape)
    if type(dim) is int and -rank <= dim < rank:
        axes = [dim % rank]
    elif isinstance(dim, (tuple, list)):
        axes = [normalize_dim(name, item, rank) for item in dim]
        if len(set(axes)) < len(axes):
            raise RuntimeError(f"{name}(): dim {dim} lists an axis twice")
        axes.sort()
    else:
        axes = [] if dim is None else [normalize_dim(name, dim, rank)]  # type: ignore[arg-type]
    if not axes or not rank:
        if 0 in shape:
            error = IndexError if name.startswith("arg") else RuntimeError
            raise error(f"{name}(): input of shape {tuple(shape)} is empty, so dim is required")
        return list(range(rank)), [1] * rank if keepdim else []
    result = [*shape]
    for axis in reversed(axes):
        if result[axis] == 0:
            raise IndexError(f"{name}(): dim {axis} of shape {tuple(shape)} has size 0")
        if keepdim:
            result[axis] = 1
        else:
            del result[axis]
    return axes, result


def broadcast_shapes(first: Shape, second: Shape) -> Shape:
    """The shape of an elementwise result."""
    longer, shorter = (first, second) if len(first) >= len(second) else (second, first)
    result = list(longer)
    for axis in range(-len(shorter), 0):
        if result[axis] == 1:
            result[axis] = shorter[axis]
        elif shorter[axis] != 1 and shorter[axis] != result[axis]:
            raise RuntimeError(f"shapes {tuple(first)} and {tuple(second)} do not broadcast")
    return result
