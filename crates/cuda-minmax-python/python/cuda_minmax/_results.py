"""The named tuples that the public functions return."""

from typing import Generic, NamedTuple, TypeVar

ArrayT = TypeVar("ArrayT")


class MinMax(NamedTuple, Generic[ArrayT]):
    """The result of `aminmax`."""

    min: ArrayT
    max: ArrayT


class TopK(NamedTuple, Generic[ArrayT]):
    """The result of `topk`."""

    values: ArrayT
    indices: ArrayT


class IndexedValues(NamedTuple, Generic[ArrayT]):
    """The result of `cummax` and `cummin`, and of `return_indices=True`."""

    values: ArrayT
    indices: ArrayT


class IndexedMinMax(NamedTuple, Generic[ArrayT]):
    """The result of `segment_reduce` for "minmax" with `return_indices=True`."""

    min: ArrayT
    argmin: ArrayT
    max: ArrayT
    argmax: ArrayT
