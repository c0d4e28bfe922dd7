"""The functions of `_native`, each of which is also a PyTorch operator."""

from typing import NamedTuple


class Operation(NamedTuple):
    # For each output, whether it holds indices.
    is_index: tuple[bool, ...]
    # Those between `input` and `ignore_nan`, in PyTorch's schema language.
    parameters: str
    # How many of the first arguments may be arrays.
    array_count: int = 1


_VALUES, _INDICES = (False,), (True,)
_REDUCTION = "int[] axes"
_CLAMP = "Tensor? min, Tensor? max, Scalar? min_number, Scalar? max_number"
_FILTER = "int[] axes, SymInt[] sizes, SymInt[] origins"
_SEGMENTS = "Tensor offsets, int axis"
_SCATTER = "Tensor index, Tensor src, int axis, bool include_self"

OPERATIONS = {
    "amax": Operation(_VALUES, _REDUCTION),
    "amin": Operation(_VALUES, _REDUCTION),
    "aminmax": Operation(_VALUES * 2, _REDUCTION),
    "argmax": Operation(_INDICES, _REDUCTION),
    "argmin": Operation(_INDICES, _REDUCTION),
    "clamp": Operation(_VALUES, _CLAMP, 3),
    "topk": Operation(_VALUES + _INDICES, "SymInt k, int axis, bool largest"),
    "cummax": Operation(_VALUES + _INDICES, "int axis"),
    "cummin": Operation(_VALUES + _INDICES, "int axis"),
    "maximum_filter": Operation(_VALUES, _FILTER),
    "minimum_filter": Operation(_VALUES, _FILTER),
    "segment_amax": Operation(_VALUES, _SEGMENTS, 2),
    "segment_amin": Operation(_VALUES, _SEGMENTS, 2),
    "segment_aminmax": Operation(_VALUES * 2, _SEGMENTS, 2),
    "segment_amax_indexed": Operation(_VALUES + _INDICES, _SEGMENTS, 2),
    "segment_amin_indexed": Operation(_VALUES + _INDICES, _SEGMENTS, 2),
    "segment_aminmax_indexed": Operation((_VALUES + _INDICES) * 2, _SEGMENTS, 2),
    "scatter_amax": Operation(_VALUES, _SCATTER, 3),
    "scatter_amin": Operation(_VALUES, _SCATTER, 3),
    "scatter_amax_indexed": Operation(_VALUES + _INDICES, _SCATTER, 3),
    "scatter_amin_indexed": Operation(_VALUES + _INDICES, _SCATTER, 3),
}
