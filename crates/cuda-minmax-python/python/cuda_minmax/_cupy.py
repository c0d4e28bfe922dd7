"""CuPy: its memory pool, and its current stream on the array's device."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy

from cuda_minmax import _native
from cuda_minmax._framework import Arguments, Array, Framework
from cuda_minmax._shapes import Shape


def _needs_copy(value: Any) -> bool:
    """Whether it has a stride that is negative, or that DLPack cannot express in elements."""
    return (
        isinstance(value, cupy.ndarray)
        and not value.flags.c_contiguous
        and any(stride < 0 or stride % value.itemsize for stride in value.strides)
    )


def _get_current_stream() -> tuple[int, object]:
    """Its handle, and its owner."""
    stream = cupy.cuda.get_current_stream()
    # Only this class destroys its stream, and so keeps it alive.
    return stream.ptr, stream if type(stream) is cupy.cuda.Stream and stream.ptr > 2 else None


class CuPy(Framework):
    def get_namespace(self, array: Array) -> Any:
        return cupy

    def is_array(self, value: object) -> bool:
        return isinstance(value, cupy.ndarray)

    def allocate_outputs(self, name: str, shape: Shape, input: Array) -> list[Array]:
        with input.device:
            return [cupy.empty(shape, dtype) for dtype in self.list_dtypes(name, input)]

    def launch(self, name: str, outputs: Sequence[Array], arguments: Arguments) -> bool:
        if any(map(_needs_copy, outputs)):
            return False
        with arguments[0].device:
            exportable = [value.copy() if _needs_copy(value) else value for value in arguments]
            is_written: bool = getattr(_native, name)(outputs, _get_current_stream(), *exportable)
        return is_written

    def synchronize(self, array: Array) -> None:
        with array.device:
            # `array` itself may have strides that DLPack cannot express.
            _native.synchronize(_get_current_stream(), cupy.empty(1))

    def promote(self, arrays: Sequence[Array], numbers: Sequence[float | None]) -> Arguments:
        dtypes = [array.dtype for array in arrays if array is not None]
        dtype = numpy.result_type(*dtypes, *[number for number in numbers if number is not None])
        with arrays[0].device:
            return (
                *[it if it is None else it.astype(dtype, copy=False) for it in arrays],
                *numbers,
            )

    def get_strides(self, array: Array) -> Sequence[int]:
        strides: Sequence[int] = array.strides
        return strides

    def make_contiguous(self, array: Array) -> Array:
        if array.flags.c_contiguous:
            return array
        with array.device:
            return cupy.ascontiguousarray(array)

    def concatenate(self, arrays: Sequence[Array], axis: int) -> Array:
        return cupy.concatenate(arrays, axis)

    def compute_prefix_sums(self, vector: Array) -> Array:
        return vector.cumsum()

    def select_device(self, array: Array) -> AbstractContextManager[object]:
        device: AbstractContextManager[object] = array.device
        return device


FRAMEWORK = CuPy()
