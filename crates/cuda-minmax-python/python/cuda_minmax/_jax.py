"""JAX: a buffer callback launches on XLA's stream and into XLA's buffers, under `jit` too."""

from collections.abc import Sequence
from typing import Any

import jax
from jax.experimental.buffer_callback import buffer_callback

from cuda_minmax import _native
from cuda_minmax._framework import Arguments, Array, DType, Framework
from cuda_minmax._shapes import Shape


def _call(name: str, shape: Shape, constants: Arguments, arrays: Arguments) -> Any:
    """Each argument is in `constants` or in `arrays`, with `None` in the other."""

    def launch(context: Any, outputs: Sequence[Array], *buffers: Array) -> None:
        arguments = [c if b is None else b for c, b in zip(constants, buffers, strict=True)]
        if not getattr(_native, name)(outputs, (context.stream, None), *arguments):
            raise RuntimeError(f"{name}(): XLA's output buffer overlaps an argument")

    results = [jax.ShapeDtypeStruct(shape, it) for it in FRAMEWORK.list_dtypes(name, arrays[0])]
    return buffer_callback(launch, results, vmap_method="sequential")(*arrays)


def _synchronize(array: Array) -> Array:
    """Only a callback can see XLA's stream. The result serves only to wait for it."""

    def wait(context: Any, output: Array, _: Array) -> None:
        _native.synchronize((context.stream, None), output)

    return buffer_callback(wait, jax.ShapeDtypeStruct((1,), "int32"))(array)


_compiled_call = jax.jit(_call, static_argnums=(0, 1, 2))
_compiled_synchronize = jax.jit(_synchronize)


class Jax(Framework):
    def get_namespace(self, array: Array) -> Any:
        return jax.numpy

    def get_index_dtype(self, input: Array) -> DType:
        return jax.dtypes.canonicalize_dtype("int64")

    def compute(self, name: str, shape: Shape, arguments: Arguments) -> Sequence[Array]:
        input = arguments[0]
        # An error in the callback would surface later, as XLA's.
        if input.dtype.name.startswith(("complex", "float8")):
            raise NotImplementedError(f"input has dtype {input.dtype}, which no kernel takes")
        if not isinstance(input, jax.core.Tracer) and [*input.devices()][0].platform == "cpu":
            raise RuntimeError("input is on the CPU, expected a CUDA device")
        arrays = tuple(it if isinstance(it, jax.Array) else None for it in arguments)
        constants = tuple(
            None if isinstance(it, jax.Array) else tuple(it) if isinstance(it, list) else it
            for it in arguments
        )
        results: Sequence[Array] = _compiled_call(name, tuple(shape), constants, arrays)
        return results

    def synchronize(self, array: Array) -> None:
        _compiled_synchronize(array).block_until_ready()

    def make_contiguous(self, array: Array) -> Array:
        return array

    def prepare_out(
        self, out: Sequence[Array], name: str, shape: Shape, dtypes: Sequence[DType]
    ) -> None:
        raise TypeError(f"{name}(): JAX arrays are immutable, so out must be None")

    def promote(self, arrays: Sequence[Array], numbers: Sequence[float | None]) -> Arguments:
        # As a constant, each new number would compile the call again.
        input, *bounds = super().promote(arrays, numbers)[:3]
        for side, number in enumerate(numbers):
            if number is not None:
                bounds[side] = jax.numpy.asarray(number, input.dtype)
        return (input, *bounds, None, None)


FRAMEWORK = Jax()
