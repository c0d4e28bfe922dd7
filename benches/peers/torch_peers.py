"""Times PyTorch on the cases read from standard input, one `op,type,rows,cols` a line.

Writes `op,type,rows,cols,peer` and then `median_us,min_us,max_us` twice, after an ordinary kernel
and back to back, for each case that a peer supports. Names the others on standard error.
Exits with 3 if PyTorch or a GPU is missing.

torch.compile runs in its default mode. TORCHINDUCTOR_COORDINATE_DESCENT_TUNING=1 makes it search
further, one kernel at a time, which takes much longer.
"""

from __future__ import annotations

import argparse
import importlib
import math
import multiprocessing
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Protocol, TypeVar

# Inductor's own pool of compilers would start up while kernels are being timed.
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

# Stays below `import multiprocessing`: Inductor's cache keys depend on the order of the two, and
# the workers always have this one.
try:
    import torch
    from torch_timing import summarize, time_after_kernel_us, time_calls_us
except (ImportError, OSError) as import_error:
    TORCH_IMPORT_ERROR: str | None = str(import_error)
else:
    TORCH_IMPORT_ERROR = None

EAGER = "torch"
COMPILED = "torch.compile"
DEVICE = "cuda"
EXIT_UNAVAILABLE = 3

MIB = 1 << 20
ROTATED_BYTES = 512 * MIB
MIN_SETS, MAX_SETS = 4, 64
SMALL_INPUT_BYTES = 32 * MIB
MIN_CALLS_ON_SMALL_INPUT = 64
WORKER_CONTEXT_BYTES = 1024 * MIB

DTYPES = {
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
}
REDUCTIONS = {
    "min": "amin",
    "max": "amax",
    "minmax": "aminmax",
    "argmin": "argmin",
    "argmax": "argmax",
}
REDUCED_DIMS = {"row": 1, "col": 0}


@dataclass(frozen=True)
class Matrix:
    """The type and shape of an input."""

    type: str
    rows: int
    cols: int

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, DTYPES[self.type])

    @property
    def size_bytes(self) -> int:
        return self.rows * self.cols * int(self.dtype.itemsize)

    def allocate(self) -> torch.Tensor:
        return torch.empty(self.rows, self.cols, dtype=self.dtype, device=DEVICE)


@dataclass(frozen=True)
class Case:
    """An operation on a matrix."""

    op: str
    matrix: Matrix

    def __str__(self) -> str:
        return f"{self.op},{self.matrix.type},{self.matrix.rows},{self.matrix.cols}"

    @property
    def reduced_dim(self) -> int | None:
        return REDUCED_DIMS.get(self.op[:3])

    @property
    def torch_reduction(self) -> str | None:
        return REDUCTIONS.get(self.op if self.reduced_dim is None else self.op[3:])

    def is_run_by(self, peer: str) -> bool:
        if self.matrix.type not in DTYPES or (peer == COMPILED and self.reduced_dim is None):
            return False
        return self.op == "clamp" or self.torch_reduction is not None


class HasMatrix(Protocol):
    @property
    def matrix(self) -> Matrix: ...


AnyCase = TypeVar("AnyCase", bound=HasMatrix)


def parse_case(line: str) -> Case:
    fields = re.fullmatch(r"(\w+),(\w+),([1-9][0-9]*),([1-9][0-9]*)", line)
    if fields is None:
        raise ValueError(f"expected op,type,rows,cols with a non-empty shape, got {line!r}")
    return Case(fields[1], Matrix(fields[2], int(fields[3]), int(fields[4])))


def report(case: object, peer: str, message: str) -> None:
    print(f"{case},{peer}: {' '.join(message.split())[:300]}", file=sys.stderr, flush=True)


def random_input(matrix: Matrix) -> torch.Tensor:
    tensor = matrix.allocate()
    if matrix.dtype.is_floating_point:
        tensor.normal_()
    else:
        # Random bytes are uniform over any integer type, even those that `random_` lacks.
        tensor.view(torch.uint8).random_(0, 256)
    return tensor


@lru_cache(maxsize=1)
def input_sets(matrix: Matrix) -> list[torch.Tensor]:
    count = min(max(ROTATED_BYTES // matrix.size_bytes, MIN_SETS), MAX_SETS)
    return [random_input(matrix) for _ in range(count)]


def eager_reduction(case: Case) -> Callable[[torch.Tensor], object]:
    function = getattr(torch, str(case.torch_reduction))
    dim = case.reduced_dim
    return lambda tensor: function(tensor) if dim is None else function(tensor, dim=dim)


def compile_function(
    function: Callable[[torch.Tensor], object], backend: str | Callable[..., object] = "inductor"
) -> Callable[[torch.Tensor], object]:
    # Cases share code objects, so without a reset they would reach the recompile limit.
    torch.compiler.reset()
    compiled: Callable[[torch.Tensor], object] = torch.compile(
        function, backend=backend, dynamic=False, fullgraph=True
    )
    return compiled


def compile_but_run_eagerly(graph: torch.fx.GraphModule, inputs: list[torch.Tensor]) -> object:
    """A backend that fills Inductor's cache and never runs its kernels.

    They autotune on their first run and cache the choice, which a shared GPU would spoil.
    """
    torch._dynamo.lookup_backend("inductor")(graph, inputs)
    return graph.forward


def cache_kernels(case: Case, peer: str) -> None:
    compile_function(eager_reduction(case), compile_but_run_eagerly)(case.matrix.allocate())


def warm_compile_cache(
    compile_run: Callable[[AnyCase, str], None], runs: Sequence[tuple[AnyCase, str]]
) -> None:
    """Compiles in parallel, and returns once every worker has left the GPU."""
    if len(runs) < 2:
        return
    free_bytes, _ = torch.cuda.mem_get_info()
    # The input, the output, and intermediate results.
    worker_bytes = WORKER_CONTEXT_BYTES + 4 * max(case.matrix.size_bytes for case, _ in runs)
    workers = max(1, min(len(runs), len(os.sched_getaffinity(0)), free_bytes // worker_bytes))
    # A forked process cannot use CUDA once its parent has.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        jobs = [(case, peer, pool.submit(compile_run, case, peer)) for case, peer in runs]
        # Takes seconds, which this process would otherwise spend after the workers end.
        importlib.import_module("torch._inductor.compile_fx")
        for case, peer, job in jobs:
            if (error := job.exception()) is not None:
                report(case, peer, f"not compiled ahead: {error}")


def calls_on_each_set(case: Case, peer: str) -> list[Callable[[], object]]:
    inputs = input_sets(case.matrix)
    if case.op == "clamp":
        low = -1 if case.matrix.dtype.is_signed else 0
        return [partial(torch.clamp, x, low, 1, out=case.matrix.allocate()) for x in inputs]
    reduction = eager_reduction(case)
    if peer == COMPILED:
        reduction = compile_function(reduction)
    return [partial(reduction, x) for x in inputs]


def measure(case: Case, peer: str) -> None:
    try:
        calls = calls_on_each_set(case, peer)
        if case.matrix.size_bytes < SMALL_INPUT_BYTES:
            calls *= math.ceil(MIN_CALLS_ON_SMALL_INPUT / len(calls))
        summaries = [summarize(time_after_kernel_us(calls)), summarize(time_calls_us(calls))]
    except RuntimeError as error:
        report(case, peer, f"skipped: {error}")
        # Raises if the failure broke the context, which no later case could use.
        torch.cuda.synchronize()
        return
    print(case, peer, *summaries, sep=",", flush=True)


def plan_runs(cases: Iterable[Case], peers: Sequence[str]) -> list[tuple[Case, str]]:
    """The supported runs, with those on the same matrix together so that they share its data."""
    runs: dict[Matrix, list[tuple[Case, str]]] = {}
    for case in cases:
        for peer in peers:
            if case.is_run_by(peer):
                runs.setdefault(case.matrix, []).append((case, peer))
            else:
                report(case, peer, "skipped: not supported")
    return [run for runs_on_matrix in runs.values() for run in runs_on_matrix]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--peer", action="append", choices=[EAGER, COMPILED], required=True, help="may be repeated"
    )
    peers = list(dict.fromkeys(parser.parse_args().peer))
    try:
        cases = [parse_case(line.strip()) for line in sys.stdin if line.strip()]
    except ValueError as error:
        parser.error(str(error))
    if TORCH_IMPORT_ERROR is not None:
        print(f"PyTorch is missing: {TORCH_IMPORT_ERROR}", file=sys.stderr)
        return EXIT_UNAVAILABLE
    if not torch.cuda.is_available():
        print("PyTorch finds no GPU", file=sys.stderr)
        return EXIT_UNAVAILABLE

    runs = plan_runs(cases, peers)
    warm_compile_cache(cache_kernels, [(case, peer) for case, peer in runs if peer == COMPILED])
    for case, peer in runs:
        measure(case, peer)
    return 0


if __name__ == "__main__":
    sys.exit(main())
