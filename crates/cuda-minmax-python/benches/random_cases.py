"""Times seeded random segments, scatters, scans and filters beside PyTorch's and CuPy's own.

It prints the columns of `front_end.py`. A time is that of a call through Python, with its kernels.
"""

import argparse
import math
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cupy
import cupyx.scipy.ndimage
import torch

import cuda_minmax
from csv_rows import CSV_HEADER, format_row

DEVICE = "cuda"
MIN_ELEMENTS, MAX_ELEMENTS = 1 << 12, 1 << 25
ROUNDS = 3
# A round makes as many calls as fit in this time, within the limit.
ROUND_NS, MAX_CALLS = 1e6, 20
# A call that takes longer is timed only once.
SLOW_CALL_NS = 10e6
# On a longer group or axis, a peer that gives it to one thread would take most of a second.
MAX_SERIAL_LENGTH = 1 << 19
# PyTorch's scatter retries a compare-and-swap, which is slow where many elements share a group.
MAX_CONTENDED_ELEMENTS = 1 << 22
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
DISTRIBUTIONS = ["uniform", "power_law", "one_group"]


class Case(NamedTuple):
    dtype: str
    setting: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]


def draw_log_uniform(generator: random.Random, low: int, high: int) -> int:
    return round(math.exp(generator.uniform(math.log(low), math.log(max(low, high)))))


def draw_shape(generator: random.Random) -> list[int]:
    """One to three axes, in which any may be the long one."""
    remaining, shape = draw_log_uniform(generator, MIN_ELEMENTS, MAX_ELEMENTS), []
    for _ in range(generator.randint(0, 2)):
        shape.append(draw_log_uniform(generator, 2, remaining // 4))
        remaining //= shape[-1]
    shape.append(remaining)
    generator.shuffle(shape)
    return shape


def format_shape(shape: Any) -> str:
    return "x".join(map(str, shape))


def draw_values(generator: random.Random, shape: list[int], axis: int) -> tuple[str, str, Any]:
    """The dtype's name, a description, and values that are random or ascend along `axis`."""
    dtype = generator.choice(["f32", *DTYPES])
    order = generator.choice(["random", "random", "ascending"])
    values = torch.rand(shape, device=DEVICE)
    if order == "ascending":
        ramp = torch.arange(shape[axis], device=DEVICE).view(-1, *[1] * (len(shape) - 1 - axis))
        values = (values + ramp) / shape[axis]
    return dtype, f"{format_shape(shape)} {order}", values.to(DTYPES[dtype])


def draw_groups(
    generator: random.Random, max_skewed_elements: int
) -> tuple[str, str, Any, Any, int]:
    """As `draw_values` for rows, then an unsorted group for each row, and the number of groups."""
    distribution = generator.choice(DISTRIBUTIONS)
    width = generator.choice([1, draw_log_uniform(generator, 2, 512)])
    max_elements = MAX_ELEMENTS if distribution == "uniform" else max_skewed_elements
    row_count = draw_log_uniform(generator, MIN_ELEMENTS, max_elements) // width
    group_count = draw_log_uniform(generator, 2, row_count)
    if distribution == "uniform":
        group_count = max(group_count, 2 * row_count // MAX_SERIAL_LENGTH)
        index = torch.randint(group_count, (row_count,), device=DEVICE)
    elif distribution == "power_law":
        row_count = min(row_count, 4 * MAX_SERIAL_LENGTH)
        # Group n gets a share of about 1 / n.
        ranks = (group_count + 1) ** torch.rand(row_count, device=DEVICE)
        index = (ranks.long() - 1).clamp(max=group_count - 1)
    else:
        row_count = min(row_count, MAX_SERIAL_LENGTH)
        index = torch.full((row_count,), generator.randrange(group_count), device=DEVICE)
    shape = [row_count] if width == 1 else [row_count, width]
    dtype, setting, values = draw_values(generator, shape, 0)
    return dtype, f"{setting} {group_count} groups {distribution}", values, index, group_count


def draw_segments(generator: random.Random) -> Case:
    dtype, setting, values, index, group_count = draw_groups(generator, MAX_ELEMENTS)
    offsets = torch.searchsorted(index.sort().values, torch.arange(group_count + 1, device=DEVICE))
    return Case(
        dtype,
        setting,
        lambda: cuda_minmax.segment_reduce(values, "max", offsets=offsets),
        lambda: torch.segment_reduce(values, "max", offsets=offsets),
    )


def draw_scatter(generator: random.Random) -> Case:
    dtype, setting, values, index, group_count = draw_groups(generator, MAX_CONTENDED_ELEMENTS)
    order = generator.choice(["sorted", "unsorted"])
    if order == "sorted":
        index = index.sort().values
    if values.ndim == 2:
        index = index[:, None].expand(values.shape)
    arguments = (values.new_zeros(group_count, *values.shape[1:]), 0, index, values, "amax")
    return Case(
        dtype,
        f"{setting} {order}",
        lambda: cuda_minmax.scatter_reduce(*arguments, include_self=False),
        lambda: torch.scatter_reduce(*arguments, include_self=False),
    )


def draw_scan(generator: random.Random) -> Case:
    shape = draw_shape(generator)
    axis = generator.randrange(len(shape))
    if axis < len(shape) - 1:
        shape[axis] = min(shape[axis], MAX_SERIAL_LENGTH)
    dtype, setting, values = draw_values(generator, shape, axis)
    return Case(
        dtype,
        f"{setting} axis {axis}",
        lambda: cuda_minmax.cummax(values, axis),
        lambda: torch.cummax(values, axis),
    )


def draw_filter(generator: random.Random) -> Case:
    shape = draw_shape(generator)
    sizes = [1] * len(shape)
    # CuPy compiles a kernel for each size, dtype, rank and axis, so these are few.
    size, dtype = generator.choice([(3, "f32"), (8, "u8"), (31, "f32"), (201, "u8")])
    for axis in generator.sample(range(len(shape)), generator.randint(1, len(shape))):
        sizes[axis] = size
    values = torch.rand(shape, device=DEVICE) * 256
    array = cupy.from_dlpack(values if dtype == "f32" else values.byte())
    return Case(
        dtype,
        f"{format_shape(shape)} window {format_shape(sizes)}",
        lambda: cuda_minmax.maximum_filter(array, sizes, mode="nearest"),
        lambda: cupyx.scipy.ndimage.maximum_filter(array, sizes, mode="nearest"),
    )


JOBS = {
    "torch segment_reduce": draw_segments,
    "torch scatter_reduce": draw_scatter,
    "torch cummax": draw_scan,
    "cupy maximum_filter": draw_filter,
}


def time_calls(function: Callable[[], Any], call_count: int) -> tuple[float, float, Any]:
    """The time of one call, the part of it before the wait for the GPU, and the result."""
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for _ in range(call_count):
        result = function()
    enqueued = time.perf_counter_ns()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / call_count, (enqueued - start) / call_count, result


def measure(function: Callable[[], Any]) -> tuple[list[float], list[Any]]:
    """The times of a call, and its results as tensors."""
    total_ns, host_ns, result = time_calls(function, 1)
    results = [torch.from_dlpack(it) for it in (result if isinstance(result, tuple) else [result])]
    # A first call may compile or allocate, which adds only to the host's time.
    call_ns = total_ns - host_ns
    if call_ns <= SLOW_CALL_NS:
        call_ns = time_calls(function, 1)[0]
    if call_ns > SLOW_CALL_NS:
        return [call_ns], results
    call_count = max(1, min(MAX_CALLS, int(ROUND_NS / call_ns)))
    return [time_calls(function, call_count)[0] for _ in range(ROUNDS)], results


def measure_job(job: str, seed: int, case_count: int, mismatches: list[str]) -> Iterator[str]:
    generator = random.Random(f"{job} {seed}")
    torch.manual_seed(seed)
    for number in range(case_count):
        case = JOBS[job](generator)
        setting = f"{number}: {case.setting}"
        (our_times, ours), (their_times, theirs) = measure(case.ours), measure(case.theirs)
        if not all(map(torch.equal, ours, theirs)):
            mismatches.append(f"{job} {case.dtype} {setting}")
        yield format_row(job, case.dtype, setting, "cuda_minmax", our_times)
        yield format_row(job, case.dtype, setting, "framework", their_times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--cases", type=int, default=100, help="how many for each function")
    parser.add_argument("--only", default="", help="a part of a function's name")
    arguments = parser.parse_args()
    mismatches: list[str] = []
    print(CSV_HEADER)
    for job in JOBS:
        if arguments.only in job:
            for row in measure_job(job, arguments.seed, arguments.cases, mismatches):
                print(row, flush=True)
    if mismatches:
        sys.exit("\n".join(["results differ from the framework's:", *mismatches]))


if __name__ == "__main__":
    main()
