"""Min and max reductions, scans, filters, clamp and top-k for PyTorch, CuPy and JAX arrays."""

from cuda_minmax._dispatch import synchronize
from cuda_minmax._filters import maximum_filter, minimum_filter
from cuda_minmax._functions import amax, amin, aminmax, argmax, argmin, clamp, topk
from cuda_minmax._results import IndexedMinMax, IndexedValues, MinMax, TopK
from cuda_minmax._scans import cummax, cummin
from cuda_minmax._scatter import scatter_reduce
from cuda_minmax._segments import segment_reduce

__all__ = [
    "IndexedMinMax",
    "IndexedValues",
    "MinMax",
    "TopK",
    "amax",
    "amin",
    "aminmax",
    "argmax",
    "argmin",
    "clamp",
    "cummax",
    "cummin",
    "maximum_filter",
    "minimum_filter",
    "scatter_reduce",
    "segment_reduce",
    "synchronize",
    "topk",
]
