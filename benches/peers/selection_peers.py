"""Times PyTorch and CuPy on selection cases, each in its fastest mode.

Reads one `function,type,set_count,shape,argument...` a line, with `x` between a list's numbers.
Writes `line_number,peer,median_us`. Names a peer that fails on standard error, and goes on.
"""

from __future__ import annotations

import argparse
import math
import statistics
import sys
from functools import partial

# Imports PyTorch, in the order that Inductor's cache needs.
import torch_peers
from selection_calls import CUPY, MODE_LISTERS, Case, Mode
from torch_timing import time_within_budget_us, wait_for_gpu

MIN_CALL_COUNT = 8


def parse_case(line: str) -> Case:
    function, type_name, set_count, *lists = line.strip().split(",")
    shape, *arguments = ([int(number) for number in text.split("x")] for text in lists)
    return Case(function, type_name, int(set_count), shape, arguments)


def cache_kernels(case: Case, peer: str) -> None:
    """Runs in a worker, and fills the peer's cache of compiled kernels on disk."""
    for mode in MODE_LISTERS[case.function](case, peer):
        function = mode.function
        if peer == torch_peers.COMPILED:
            function = torch_peers.compile_function(function, torch_peers.compile_but_run_eagerly)
        function(case.create_input())
    wait_for_gpu()


def time_mode_us(mode: Mode, peer: str, inputs: list[object]) -> float:
    function = mode.function
    if peer == torch_peers.COMPILED:
        function = torch_peers.compile_function(function)
    calls = [partial(function, tensor) for tensor in inputs]
    return statistics.median(time_within_budget_us(calls, mode.is_capturable))


def time_fastest_mode_us(case: Case, peer: str, inputs: list[object]) -> float | None:
    times = []
    try:
        for mode in MODE_LISTERS[case.function](case, peer):
            try:
                times.append(time_mode_us(mode, peer, inputs))
            except RuntimeError as error:
                torch_peers.report(case, peer, f"a mode was skipped: {error}")
    except Exception as error:
        torch_peers.report(case, peer, f"skipped: {error!r}")
    # Raises if a failure broke the context, which no later case could use.
    wait_for_gpu()
    return min(times, default=None)


def create_inputs(case: Case) -> list[object]:
    """The input of each call of a graph."""
    is_small = case.matrix.size_bytes < torch_peers.SMALL_INPUT_BYTES
    call_count = torch_peers.MIN_CALLS_ON_SMALL_INPUT if is_small else MIN_CALL_COUNT
    sets: list[object] = [case.create_input() for _ in range(case.set_count)]
    return sets * math.ceil(call_count / case.set_count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [torch_peers.EAGER, torch_peers.COMPILED, CUPY]
    parser.add_argument("--peer", action="append", choices=names, required=True)
    peers = list(dict.fromkeys(parser.parse_args().peer))
    cases = [parse_case(line) for line in sys.stdin]

    compiled_runs = [
        (case, peer)
        for case in cases
        for peer in peers
        if peer != torch_peers.EAGER and case.is_run_by(peer)
    ]
    torch_peers.warm_compile_cache(cache_kernels, compiled_runs)
    for line_number, case in enumerate(cases):
        case_peers = list(filter(case.is_run_by, peers))
        inputs = create_inputs(case) if case_peers else []
        for peer in case_peers:
            if (time_us := time_fastest_mode_us(case, peer, inputs)) is not None:
                print(f"{line_number},{peer},{time_us:.3f}", flush=True)


if __name__ == "__main__":
    main()
