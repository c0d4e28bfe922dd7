"""Finds the library that an array belongs to."""

import sys

from cuda_minmax._framework import FRAMEWORK, Array, Framework


def get_framework(input: Array) -> Framework:
    """Imports no library: one that made `input` is loaded. `torch.compile` traces these imports."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(input, torch.Tensor):
        import cuda_minmax._torch

        return cuda_minmax._torch.FRAMEWORK
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(input, cupy.ndarray):
        import cuda_minmax._cupy

        return cuda_minmax._cupy.FRAMEWORK
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(input, jax.Array):
        import cuda_minmax._jax

        return cuda_minmax._jax.FRAMEWORK
    if hasattr(input, "__dlpack__") and hasattr(input, "__array_namespace__"):
        return FRAMEWORK
    raise TypeError(
        f"input has type {type(input).__name__}, expected an array with __dlpack__ and"
        " __array_namespace__"
    )


def is_array_of(framework: Framework, value: object) -> bool:
    return hasattr(value, "shape") and get_framework(value) is framework


def check_array(name: str, parameter: str, value: object, framework: Framework) -> None:
    if not is_array_of(framework, value):
        found = type(value).__name__
        raise TypeError(
            f"{name}(): {parameter} has type {found}, expected an array of the input's library"
        )


def synchronize(array: Array) -> None:
    """Waits for the stream on which a call on `array` would run now.

    Raises `RuntimeError` if a kernel on that stream found an out-of-range offset or index.
    """
    get_framework(array).synchronize(array)
