"""Bad arguments. Only the last test needs a GPU."""

import ctypes
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy
import pytest
import torch

from cuda_minmax import (
    _native,
    amax,
    aminmax,
    argmax,
    clamp,
    cummax,
    maximum_filter,
    scatter_reduce,
    segment_reduce,
    synchronize,
    topk,
)

DLPACK_CUDA = 2
MATRIX, EMPTY = torch.ones(2, 3), torch.ones(0, 3)
OFFSETS, INDEX = torch.tensor([0, 2]), torch.tensor([1, 0])
CASES: list[tuple[Callable[[], Any], type[Exception], str]] = [
    (lambda: amax(MATRIX), RuntimeError, "input is on the CPU, expected a CUDA device"),
    (lambda: amax(numpy.ones(3)), RuntimeError, "input is on the CPU"),
    (lambda: amax([1, 2]), TypeError, "input has type list"),
    (lambda: amax(MATRIX, 2), IndexError, r"dim 2 is out of range \[-2, 1\]"),
    (lambda: amax(MATRIX, (1, -1)), RuntimeError, "lists an axis twice"),
    (lambda: amax(EMPTY), RuntimeError, "is empty, so dim is required"),
    (lambda: argmax(EMPTY), IndexError, "is empty, so dim is required"),
    (lambda: argmax(EMPTY, 0), IndexError, r"dim 0 of shape \(0, 3\) has size 0"),
    (lambda: amax(MATRIX, 0, out=torch.ones(2)), RuntimeError, r"shape \(2,\), expected .*\(3,\)"),
    (lambda: argmax(MATRIX, 0, out=torch.ones(3)), RuntimeError, "expected torch.int64"),
    (lambda: aminmax(MATRIX, out=[MATRIX]), TypeError, "a tuple of 2 arrays"),
    (lambda: clamp(MATRIX), RuntimeError, "at least one of min and max"),
    (lambda: clamp(MATRIX, numpy.ones(3)), TypeError, "min has type ndarray"),
    (lambda: clamp(MATRIX, torch.ones(2)), RuntimeError, "do not broadcast"),
    (lambda: topk(MATRIX, 4), RuntimeError, "k = 4 is out of range for dim -1 of size 3"),
    (lambda: cummax(MATRIX, -3), IndexError, "dim -3 is out of range"),
    (lambda: synchronize(MATRIX), RuntimeError, "input is on the CPU"),
    (lambda: segment_reduce(MATRIX, "sum", offsets=OFFSETS), NotImplementedError, "is 'sum'"),
    (lambda: segment_reduce(MATRIX, "max"), RuntimeError, "one of lengths and offsets"),
    (lambda: segment_reduce(MATRIX, "max", offsets=OFFSETS[:0]), RuntimeError, "offsets is empty"),
    (lambda: segment_reduce(MATRIX, "max", lengths=OFFSETS[:0]), RuntimeError, "a sum of 2"),
    (lambda: segment_reduce(MATRIX, "max", lengths=[2]), TypeError, "lengths has type list"),
    (lambda: segment_reduce(MATRIX, "max", offsets=OFFSETS[None]), NotImplementedError, "1, 2"),
    (lambda: segment_reduce(MATRIX[0, 0], "max", offsets=OFFSETS), RuntimeError, "data is 0-d"),
    (lambda: segment_reduce(MATRIX, "max", initial=MATRIX), TypeError, "initial has type Tensor"),
    (lambda: scatter_reduce(MATRIX, 0, INDEX, MATRIX, "sum"), NotImplementedError, "is 'sum'"),
    (lambda: scatter_reduce(MATRIX, 0, INDEX, 1.0, "amax"), TypeError, "src has type float"),
    (lambda: scatter_reduce(MATRIX, 0, INDEX, MATRIX.int(), "amax"), RuntimeError, "src has dtype"),
    (lambda: scatter_reduce(MATRIX, 0, INDEX, MATRIX[:1], "amax"), RuntimeError, "must fit in"),
    (lambda: scatter_reduce(MATRIX, 0, INDEX, MATRIX[0], "amax"), RuntimeError, "must fit in"),
    (lambda: scatter_reduce(MATRIX.T, 0, INDEX, MATRIX, "amax"), RuntimeError, "must fit in"),
    (lambda: maximum_filter(MATRIX), RuntimeError, "size must not be None"),
    (lambda: maximum_filter(MATRIX, footprint=MATRIX), NotImplementedError, "footprint"),
    (lambda: maximum_filter(MATRIX, [3]), RuntimeError, "size has 1 items"),
    (lambda: maximum_filter(MATRIX, 3, axes=2), ValueError, "axes 2 is out of range"),
    (lambda: maximum_filter(MATRIX, 3, axes=(1, -1)), ValueError, "lists an axis twice"),
    (lambda: maximum_filter(MATRIX, 4, origin=2), ValueError, r"out of range \[-2, 1\]"),
    (lambda: maximum_filter(MATRIX, 3, mode="edge"), RuntimeError, "mode is 'edge'"),
    (lambda: maximum_filter(MATRIX, 3, mode="constant"), NotImplementedError, "mode 'constant'"),
    (lambda: maximum_filter(MATRIX, 3, output=torch.int8), TypeError, "output is torch.int8"),
]


@pytest.mark.parametrize(("call", "error", "message"), CASES)
def test_an_error_names_its_cause(
    call: Callable[[], Any], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message):
        call()


class MislabelledArray:
    """A NumPy array whose DLPack capsule claims that it is on cuda:0."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, 0

    def __dlpack__(self, **_: object) -> object:
        capsule = self.array.__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        # The device type follows the data pointer.
        ctypes.c_int.from_address(address + 8).value = DLPACK_CUDA
        return capsule


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU would read the host's memory")
@pytest.mark.parametrize(
    ("array", "bound", "error", "message"),
    [
        (numpy.ones(3), 0, RuntimeError, "no NVIDIA driver|no GPU"),
        (numpy.ones(3, "complex64"), 0, NotImplementedError, "input has dtype complex64"),
        (numpy.ones(3)[::-1], 0, BufferError, r"input has negative strides \[-1\]"),
        (numpy.ones(3, "int8"), -129, RuntimeError, "min = -129 cannot be converted to i8"),
        (numpy.ones(3, "uint8"), 256, RuntimeError, "min = 256 cannot be converted to u8"),
        (numpy.ones(3, "float32"), 1e300, RuntimeError, "cannot be converted to f32"),
    ],
)
def test_the_native_module_names_the_cause(
    array: Any, bound: float, error: type[Exception], message: str
) -> None:
    input, output = MislabelledArray(array), MislabelledArray(array.copy())
    with pytest.raises(error, match=message):
        _native.clamp([output], (1, None), input, None, None, bound, None, False)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU would read the host's memory")
@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("cummin", [0], "no NVIDIA driver|no GPU"),
        ("minimum_filter", [[0], [4], [-2]], "no NVIDIA driver|no GPU"),
        ("segment_amax", [numpy.arange(8)[::2], 0], r"offsets has strides \[2\]"),
        ("scatter_amax", [numpy.arange(3), numpy.ones(3), 1, True], "no axis 1"),
    ],
)
def test_the_native_module_parses_each_argument(
    name: str, arguments: list[Any], message: str
) -> None:
    input, *outputs = [MislabelledArray(numpy.ones(3)) for _ in range(3 if name == "cummin" else 2)]
    arguments = [MislabelledArray(it) if hasattr(it, "shape") else it for it in arguments]
    with pytest.raises(RuntimeError, match=message):
        getattr(_native, name)(outputs, (1, None), input, *arguments, False)


def test_the_first_call_may_be_compiled_and_import_loads_no_framework() -> None:
    program = """
import sys, cuda_minmax
assert not {"torch", "cupy", "jax", "numpy"} & set(sys.modules)
import torch
compiled = torch.compile(lambda x: cuda_minmax.argmax(x, 1), fullgraph=True, backend="eager")
assert compiled(torch.empty(2, 3, device="meta")).shape == (2,)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.usefixtures("gpu")
def test_a_bad_gpu_argument_is_refused() -> None:
    values = MATRIX.cuda()
    with pytest.raises(NotImplementedError, match="input has dtype complex64"):
        amax(values.cfloat())
    with pytest.raises(RuntimeError, match="min is on the CPU"):
        clamp(values, MATRIX)
    with pytest.raises(RuntimeError, match="out is on the CPU"):
        amax(values, 0, out=torch.ones(3))
    with pytest.raises(NotImplementedError, match="data has dtype bool"):
        segment_reduce(values.bool(), "min", offsets=OFFSETS.cuda())
    with pytest.raises(RuntimeError, match="offsets is on the CPU"):
        segment_reduce(values, "min", offsets=OFFSETS)
    with pytest.raises(RuntimeError, match="index cannot have dtype f32"):
        scatter_reduce(values, 0, INDEX.cuda().float(), values, "amax")
    values.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="storage"):
        amax(values)
