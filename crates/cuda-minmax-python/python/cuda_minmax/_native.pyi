from collections.abc import Sequence
from typing import TypeAlias

_Arrays: TypeAlias = Sequence[object]
_Stream: TypeAlias = tuple[int, object] | None

def amax(
    outputs: _Arrays, stream: _Stream, input: object, axes: Sequence[int], ignore_nan: bool
) -> bool: ...

amin = amax
aminmax = amax
argmax = amax
argmin = amax

def clamp(
    outputs: _Arrays,
    stream: _Stream,
    input: object,
    min_array: object,
    max_array: object,
    min_number: float | None,
    max_number: float | None,
    ignore_nan: bool,
) -> bool: ...
def topk(
    outputs: _Arrays,
    stream: _Stream,
    input: object,
    k: int,
    axis: int,
    largest: bool,
    ignore_nan: bool,
) -> bool: ...
def cummax(
    outputs: _Arrays, stream: _Stream, input: object, axis: int, ignore_nan: bool
) -> bool: ...

cummin = cummax

def maximum_filter(
    outputs: _Arrays,
    stream: _Stream,
    input: object,
    axes: Sequence[int],
    sizes: Sequence[int],
    origins: Sequence[int],
    ignore_nan: bool,
) -> bool: ...

minimum_filter = maximum_filter

def segment_amax(
    outputs: _Arrays, stream: _Stream, input: object, offsets: object, axis: int, ignore_nan: bool
) -> bool: ...

segment_amin = segment_amax
segment_aminmax = segment_amax
segment_amax_indexed = segment_amax
segment_amin_indexed = segment_amax
segment_aminmax_indexed = segment_amax

def scatter_amax(
    outputs: _Arrays,
    stream: _Stream,
    input: object,
    index: object,
    source: object,
    axis: int,
    include_self: bool,
    ignore_nan: bool,
) -> bool: ...

scatter_amin = scatter_amax
scatter_amax_indexed = scatter_amax
scatter_amin_indexed = scatter_amax

def synchronize(stream: _Stream, array: object) -> None: ...
