"""The calls of PyTorch and CuPy for each selection operation, in every mode that can be fastest."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch_peers import COMPILED, DEVICE, DTYPES, EAGER, Matrix, random_input

CUPY = "cupy"

# One thread for each segment cannot win on longer ones, and would take seconds.
MAX_SERIAL_SEGMENT_LENGTH = 1 << 13
# Two passes win on a larger window.
MAX_WHOLE_WINDOW_AREA = 25


@dataclass(frozen=True)
class Mode:
    """One way to run a case. The peer torch.compile compiles `function` first."""

    function: Callable[[torch.Tensor], object]
    is_capturable: bool = True


@dataclass(frozen=True)
class Case:
    """A function of `MODE_LISTERS`, on a dense array of `shape`."""

    function: str
    type: str
    set_count: int
    shape: list[int]
    arguments: list[list[int]]

    @property
    def matrix(self) -> Matrix:
        return Matrix(self.type, 1, math.prod(self.shape))

    @property
    def is_view(self) -> bool:
        return self.function in ("amax", "argmax")

    def is_run_by(self, peer: str) -> bool:
        if self.function != "window":
            return peer == EAGER or (peer == COMPILED and self.is_view)
        if peer == CUPY:
            return self.type != "bf16"
        is_float = "float" in DTYPES[self.type]
        return is_float and (peer == EAGER or self.arguments == [[3, 3]])

    def create_input(self) -> torch.Tensor:
        dense = random_input(self.matrix).view(self.shape)
        if not self.is_view:
            return dense
        [offset], shape, strides, _ = self.arguments
        return dense.as_strided(shape, strides, offset)


def list_amax_modes(case: Case, peer: str) -> Iterator[Mode]:
    *_, axes = case.arguments
    yield Mode(lambda view: torch.amax(view, axes))


def list_argmax_modes(case: Case, peer: str) -> Iterator[Mode]:
    _, shape, _, axes = case.arguments
    axis = None if len(axes) == len(shape) else axes[0]
    yield Mode(lambda view: torch.argmax(view, axis))


def list_top_k_modes(case: Case, peer: str) -> Iterator[Mode]:
    [[k]] = case.arguments
    yield Mode(partial(torch.topk, k=k, sorted=False))


def list_scan_modes(case: Case, peer: str) -> Iterator[Mode]:
    [[axis]] = case.arguments
    yield Mode(partial(torch.cummax, dim=axis))


def create_groups(row_count: int, group_count: int, exponent: int) -> torch.Tensor:
    uniform = torch.rand(row_count, dtype=torch.float64, device=DEVICE)
    return uniform.pow_(exponent).mul_(group_count).int().clamp_(max=group_count - 1)


def list_segment_modes(case: Case, peer: str) -> Iterator[Mode]:
    (row_count, width), ([group_count], [exponent]) = case.shape, case.arguments
    groups = create_groups(row_count, group_count, exponent).sort().values
    bounds = torch.arange(group_count + 1, dtype=torch.int32, device=DEVICE)
    offsets = torch.searchsorted(groups, bounds, out_int32=True)
    reduce = partial(torch.segment_reduce, reduce="max", offsets=offsets, unsafe=True)
    # PyTorch gives a vector to CUB, and each result of a matrix to one thread.
    if width == 1:
        yield Mode(lambda rows: reduce(rows.view(-1)), is_capturable=False)
    if width > 1 or offsets.diff().max() <= MAX_SERIAL_SEGMENT_LENGTH:
        yield Mode(reduce, is_capturable=False)


def list_scatter_modes(case: Case, peer: str) -> Iterator[Mode]:
    """A fill is faster than `include_self=False`, which scatters the identity first."""
    (row_count, width), ([group_count], [exponent]) = case.shape, case.arguments
    groups = create_groups(row_count, group_count, exponent)
    output = Matrix(case.type, group_count, width).allocate()

    def scatter_rows(index: torch.Tensor, rows: torch.Tensor) -> object:
        return output.fill_(-math.inf).scatter_reduce_(0, index, rows, "amax")

    for index in (groups, groups.long()):
        yield Mode(partial(scatter_rows, index[:, None].expand(row_count, width)))
    yield Mode(lambda rows: output.fill_(-math.inf).index_reduce_(0, groups, rows, "amax"))


def pool_image(image: torch.Tensor, height: int, width: int) -> torch.Tensor:
    """Both sizes of the window are odd."""
    padding = (height // 2, width // 2)
    return torch.nn.functional.max_pool2d(image[None], (height, width), 1, padding)[0]


def create_cupy_filter(case: Case) -> Mode:
    # Only this peer needs CuPy.
    cupy, ndimage = map(importlib.import_module, ["cupy", "cupyx.scipy.ndimage"])

    [window] = case.arguments
    output = cupy.empty(case.shape, DTYPES[case.type])

    # Both libraries enqueue on the default stream.
    def filter_image(image: torch.Tensor) -> object:
        array = cupy.from_dlpack(image)
        return ndimage.maximum_filter(array, tuple(window), output=output, mode="nearest")

    return Mode(filter_image, is_capturable=False)


def list_window_modes(case: Case, peer: str) -> Iterator[Mode]:
    if peer == CUPY:
        yield create_cupy_filter(case)
        return
    [[height, width]] = case.arguments
    if height == 1 or height * width <= MAX_WHOLE_WINDOW_AREA:
        yield Mode(lambda image: pool_image(image, height, width))
    if height > 1 and peer == EAGER:
        yield Mode(lambda image: pool_image(pool_image(image, 1, width), height, 1))


MODE_LISTERS: dict[str, Callable[[Case, str], Iterator[Mode]]] = {
    "amax": list_amax_modes,
    "argmax": list_argmax_modes,
    "topk": list_top_k_modes,
    "scan": list_scan_modes,
    "segments": list_segment_modes,
    "scatter": list_scatter_modes,
    "window": list_window_modes,
}
