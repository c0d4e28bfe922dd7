"""Times each function beside PyTorch's, CuPy's and JAX's own, and prints `front-ends.csv`."""

import os
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import cupy
import cupyx.scipy.ndimage
import jax
import torch

import cuda_minmax
from csv_rows import CSV_HEADER, format_row

SMALL, LARGE = (32, 1024), (4096, 32768)
K = 8
GROUP_SIZE = 8
WINDOW_SIZE = 5
ROUNDS = 9
# Each setting's name, shape, calls in a round, and whether the time includes the wait for the GPU.
SETTINGS = [("host", SMALL, 100, False), ("total", SMALL, 100, True), ("total", LARGE, 20, True)]

Function = Callable[[Any], Any]


@cache
def make_groups(shape: tuple[int, int]) -> tuple[Any, Any, Any]:
    """Groups of `GROUP_SIZE` rows: their offsets, an unsorted index, and zeros for the result."""
    offsets = torch.arange(0, shape[0] + 1, GROUP_SIZE, device="cuda")
    index = torch.randperm(shape[0], device="cuda") // GROUP_SIZE
    zeros = torch.zeros(shape[0] // GROUP_SIZE, shape[1], device="cuda")
    return offsets, index[:, None].expand(shape), zeros


def reduce_segments(module: Any, array: Any) -> Any:
    return module.segment_reduce(array, "max", offsets=make_groups(array.shape)[0])


def scatter_rows(module: Any, array: Any) -> Any:
    _, index, zeros = make_groups(array.shape)
    return module.scatter_reduce(zeros, 0, index, array, "amax")


OURS: dict[str, Function] = {
    "amax": lambda x: cuda_minmax.amax(x, 1),
    "aminmax": lambda x: cuda_minmax.aminmax(x, dim=1),
    "argmax": lambda x: cuda_minmax.argmax(x, 1),
    "clamp": lambda x: cuda_minmax.clamp(x, -1.0, 1.0),
    "topk": lambda x: cuda_minmax.topk(x, K),
    "cummax": lambda x: cuda_minmax.cummax(x, 1),
    "segment_reduce": lambda x: reduce_segments(cuda_minmax, x),
    "scatter_reduce": lambda x: scatter_rows(cuda_minmax, x),
    "maximum_filter": lambda x: cuda_minmax.maximum_filter(x, WINDOW_SIZE),
}
NUMPY_STYLE: dict[str, Function] = {
    "amax": lambda x: x.max(1),
    "argmax": lambda x: x.argmax(1),
    "clamp": lambda x: x.clip(-1.0, 1.0),
}
FRAMEWORKS: dict[str, dict[str, Function]] = {
    "torch": {
        "amax": lambda x: torch.amax(x, 1),
        "aminmax": lambda x: torch.aminmax(x, dim=1),
        "argmax": lambda x: torch.argmax(x, 1),
        "clamp": lambda x: torch.clamp(x, -1.0, 1.0),
        "topk": lambda x: torch.topk(x, K),
        "cummax": lambda x: torch.cummax(x, 1),
        "segment_reduce": lambda x: reduce_segments(torch, x),
        "scatter_reduce": lambda x: scatter_rows(torch, x),
        "maximum_filter": lambda x: torch.max_pool2d(x[None], WINDOW_SIZE, 1, WINDOW_SIZE // 2),
    },
    "cupy": {
        **NUMPY_STYLE,
        "maximum_filter": lambda x: cupyx.scipy.ndimage.maximum_filter(x, WINDOW_SIZE),
    },
    "jax": {**NUMPY_STYLE, "topk": lambda x: jax.lax.top_k(x, K)},
}


def time_round_ns(function: Function, array: Any, call_count: int, includes_wait: bool) -> float:
    start = time.perf_counter_ns()
    for _ in range(call_count):
        result = function(array)
    enqueued = time.perf_counter_ns()
    if isinstance(array, jax.Array):
        jax.block_until_ready(result)
    torch.cuda.synchronize()
    return ((time.perf_counter_ns() if includes_wait else enqueued) - start) / call_count


def measure(library: str, convert: Function) -> Iterator[str]:
    for setting, shape, call_count, includes_wait in SETTINGS:
        array = convert(torch.rand(shape, device="cuda") * 4 - 2)
        for job, theirs in FRAMEWORKS[library].items():
            forms = {"cuda_minmax": OURS[job], "framework": theirs}
            if library == "jax":
                forms = {form: jax.jit(function) for form, function in forms.items()}
            # The forms alternate, and the first round is a warm-up.
            rounds = [
                [time_round_ns(it, array, call_count, includes_wait) for it in forms.values()]
                for _ in range(1 + ROUNDS)
            ]
            for form, times in zip(forms, zip(*rounds[1:], strict=True), strict=True):
                yield format_row(
                    f"{library} {job}", "f32", f"{setting} {shape[0]}x{shape[1]}", form, times
                )


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    converters = {"torch": torch.clone, "cupy": cupy.from_dlpack, "jax": jax.numpy.from_dlpack}
    print(CSV_HEADER)
    for library, convert in converters.items():
        for row in measure(library, convert):
            print(row, flush=True)


if __name__ == "__main__":
    main()
