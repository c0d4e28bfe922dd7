"""What the functions need of an array library, and how any that follows the array API gives it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

from cuda_minmax import _native
from cuda_minmax._operations import OPERATIONS
from cuda_minmax._shapes import Shape

Array: TypeAlias = Any
DType: TypeAlias = Any
# Those of a `_native` function, after its outputs and stream. The first is the input.
Arguments: TypeAlias = tuple[Any, ...]

LEGACY_STREAM = (1, None)


class Framework:
    """An array library. `name` is always a key of `OPERATIONS`."""

    def get_namespace(self, array: Array) -> Any:
        return array.__array_namespace__()

    def get_index_dtype(self, input: Array) -> DType:
        return self.get_namespace(input).int64

    def list_dtypes(self, name: str, input: Array) -> list[DType]:
        is_index = OPERATIONS[name].is_index
        return [self.get_index_dtype(input) if it else input.dtype for it in is_index]

    def allocate_outputs(self, name: str, shape: Shape, input: Array) -> list[Array]:
        empty = self.get_namespace(input).empty
        dtypes = self.list_dtypes(name, input)
        return [empty(tuple(shape), dtype=dtype, device=input.device) for dtype in dtypes]

    def launch(self, name: str, outputs: Sequence[Array], arguments: Arguments) -> bool:
        """Returns `False`, with `arguments` unchanged, if a kernel cannot write `outputs`."""
        is_written: bool = getattr(_native, name)(outputs, LEGACY_STREAM, *arguments)
        # DLPack has no way to order an unknown library's later work after the kernel.
        self.synchronize(arguments[0])
        return is_written

    def synchronize(self, array: Array) -> None:
        _native.synchronize(LEGACY_STREAM, array)

    def compute(self, name: str, shape: Shape, arguments: Arguments) -> Sequence[Array]:
        """The results, in new arrays."""
        outputs = self.allocate_outputs(name, shape, arguments[0])
        if not self.launch(name, outputs, arguments):
            raise RuntimeError(f"{name}(): a new output is not dense, or overlaps an argument")
        return outputs

    def compute_into(
        self, out: Sequence[Array], name: str, shape: Shape, arguments: Arguments
    ) -> Sequence[Array]:
        """The results, in `out`. One that is strided or overlaps an argument gets a copy."""
        self.prepare_out(out, name, shape, self.list_dtypes(name, arguments[0]))
        if self.launch(name, out, arguments):
            return out
        return self.copy_into(out, name, self.compute(name, shape, arguments))

    def compute_and_move(
        self,
        out: Sequence[Array] | None,
        name: str,
        shape: Shape,
        arguments: Arguments,
        source: int = 0,
        destination: int = 0,
    ) -> Sequence[Array]:
        """The results, in `out` if given, with axis `source` of `shape` moved to `destination`."""
        if source == destination and out is not None:
            return self.compute_into(out, name, shape, arguments)
        results = self.compute(name, shape, arguments)
        if source != destination:
            results = [self.move_axis(result, source, destination) for result in results]
        return self.copy_into(out, name, results)

    def copy_into(
        self, out: Sequence[Array] | None, name: str, results: Sequence[Array]
    ) -> Sequence[Array]:
        if out is None:
            return results
        self.prepare_out(out, name, results[0].shape, [result.dtype for result in results])
        for array, result in zip(out, results, strict=True):
            array[...] = result
        return out

    def prepare_out(
        self, out: Sequence[Array], name: str, shape: Shape, dtypes: Sequence[DType]
    ) -> None:
        """Raises unless `out` can take results with this shape and these dtypes."""
        if not isinstance(out, (tuple, list)) or len(out) != len(dtypes):
            raise TypeError(f"{name}(): out must be a tuple of {len(dtypes)} arrays")
        for array, dtype in zip(out, dtypes, strict=True):
            if not self.is_array(array):
                found = type(array).__name__
                raise TypeError(f"{name}(): out has type {found}, expected input's array type")
            if array.dtype != dtype or tuple(array.shape) != tuple(shape):
                raise RuntimeError(
                    f"{name}(): out has dtype {array.dtype} and shape {tuple(array.shape)},"
                    f" expected {dtype} and {tuple(shape)}"
                )

    def is_array(self, value: object) -> bool:
        return hasattr(value, "__dlpack__")

    def promote(self, arrays: Sequence[Array], numbers: Sequence[float | None]) -> Arguments:
        """`arrays` in the dtype of a result of all operands, then `numbers`. Any may be `None`."""
        namespace = self.get_namespace(arrays[0])
        dtype = namespace.result_type(*[it for it in (*arrays, *numbers) if it is not None])
        converted = [
            array if array is None or array.dtype == dtype else namespace.astype(array, dtype)
            for array in arrays
        ]
        return (*converted, *numbers)

    def move_axis(self, array: Array, source: int, destination: int) -> Array:
        return self.get_namespace(array).moveaxis(array, source, destination)

    def get_strides(self, array: Array) -> Sequence[int] | None:
        """In any unit. `None` if the library does not give them."""
        return None

    def make_contiguous(self, array: Array) -> Array:
        """The elements in row-major order with no gaps, possibly flattened."""
        namespace = self.get_namespace(array)
        return namespace.asarray(namespace.reshape(array, (-1,)), copy=True)

    def concatenate(self, arrays: Sequence[Array], axis: int) -> Array:
        return self.get_namespace(arrays[0]).concat(arrays, axis=axis)

    def compute_prefix_sums(self, vector: Array) -> Array:
        return self.get_namespace(vector).cumulative_sum(vector)

    def select_device(self, array: Array) -> AbstractContextManager[object]:
        """A context in which the library's own functions run on the device of `array`."""
        return nullcontext()


FRAMEWORK = Framework()
