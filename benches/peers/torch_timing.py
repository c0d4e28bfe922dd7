"""Device time of PyTorch calls, from replays of a CUDA graph where they can be captured."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence
from functools import cache, partial

import torch

REPLAYS = 9
SLOW_REPLAY_MS = 50.0
SLOW_REPLAYS = 3
PREDECESSOR_CHAIN_LENGTH = 128
# `time_within_budget_us` makes only as many calls as take this long, and times a longer call once.
MAX_GRAPH_US = 3000.0
UNCAPTURED_REPEATS = 3
# About 0.2 ms, in which Python enqueues one call.
DELAY_CYCLES_PER_CALL = 400_000

Call = Callable[[], object]


def capture(calls: Sequence[Call]) -> torch.cuda.CUDAGraph:
    # Loading, compiling and autotuning happen on the first call, and cannot be captured.
    calls[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for call in calls:
            call()
    return graph


def time_replays_ms(graph: torch.cuda.CUDAGraph, count: int) -> list[float]:
    """Enqueues every replay before waiting, so that the GPU does not wait for Python."""
    spans = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
    for start, end in spans:
        start.record()
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in spans]


def time_calls_us(calls: Sequence[Call]) -> list[float]:
    """The time per call in each timed replay, back to back."""
    graph = capture(calls)
    [first_warm_up_ms] = time_replays_ms(graph, 1)
    replays = SLOW_REPLAYS if first_warm_up_ms > SLOW_REPLAY_MS else REPLAYS
    _second_warm_up_ms, *replays_ms = time_replays_ms(graph, 1 + replays)
    return [1000 * replay_ms / len(calls) for replay_ms in replays_ms]


def launch_ordinary_kernel() -> None:
    torch.cuda._sleep(0)


@cache
def get_ordinary_kernel_us() -> float:
    return statistics.median(time_calls_us([launch_ordinary_kernel] * PREDECESSOR_CHAIN_LENGTH))


def call_after_kernel(call: Call) -> None:
    launch_ordinary_kernel()
    call()


def time_after_kernel_us(calls: Sequence[Call]) -> list[float]:
    """The time that a call adds to a stream of empty kernels, in each timed replay."""
    pair_times = time_calls_us([partial(call_after_kernel, call) for call in calls])
    return [pair_time - get_ordinary_kernel_us() for pair_time in pair_times]


def wait_for_gpu() -> None:
    torch.cuda.synchronize()


def time_uncaptured_us(calls: Sequence[Call]) -> float:
    """The time per call. They are enqueued behind a delay, so that Python's time stays out."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(DELAY_CYCLES_PER_CALL * (1 + len(calls)))
    start.record()
    for call in calls:
        call()
    end.record()
    wait_for_gpu()
    return 1000 * float(start.elapsed_time(end)) / len(calls)


def time_within_budget_us(calls: Sequence[Call], is_capturable: bool) -> list[float]:
    """As `time_after_kernel_us`, with fewer calls the slower they are."""
    calls[0]()
    estimate_us = time_uncaptured_us(calls[-1:])
    calls = calls[: int(MAX_GRAPH_US / estimate_us)]
    if not calls:
        return [estimate_us]
    if is_capturable:
        return time_after_kernel_us(calls)
    return [time_uncaptured_us(calls) for _ in range(UNCAPTURED_REPEATS)]


def summarize(times: Sequence[float]) -> str:
    return f"{statistics.median(times):.3f},{min(times):.3f},{max(times):.3f}"
