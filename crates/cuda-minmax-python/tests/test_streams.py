"""Streams, graphs and threads. The inputs are long, so that blocks share the queue's scratch."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import torch

import cuda_minmax
from support import assert_equal

pytestmark = pytest.mark.usefixtures("gpu")

LENGTH = 1 << 22
DELAY_CYCLES = 1 << 29


def test_a_call_follows_its_side_stream_and_does_not_wait() -> None:
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        values = torch.zeros(LENGTH, device="cuda")
        # Loading a kernel may wait, so each runs once before the delay.
        values[5:6].fill_(1)
        cuda_minmax.argmax(values)
        torch.cuda._sleep(DELAY_CYCLES)
        values[12345:12346].fill_(2)
        index = cuda_minmax.argmax(values)
        assert not stream.query()
        assert index.item() == 12345


def check_graph(call: Callable[[Any, Any], Any]) -> None:
    """`call` takes `cuda_minmax` or `torch`, and the values."""
    values = torch.zeros(LENGTH, device="cuda", dtype=torch.float64)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.Stream()):
        result = call(cuda_minmax, values)
    for _ in range(3):
        values.normal_()
        graph.replay()
        assert_equal(result, call(torch, values))


@pytest.mark.parametrize("name", ["argmax", "aminmax", "clamp", "topk", "cummax"])
def test_a_graph_replays_on_new_data(name: str) -> None:
    arguments = {"clamp": [0.5], "topk": [10], "cummax": [0]}.get(name, [])
    check_graph(lambda module, values: getattr(module, name)(values, *arguments))


def test_a_graph_replays_segments_scatter_and_filters() -> None:
    lengths = torch.tensor([5, 0, LENGTH - 1005, 1000], device="cuda")
    index = torch.randint(1000, (LENGTH,), device="cuda")
    check_graph(lambda module, x: module.segment_reduce(x, "max", lengths=lengths, initial=0.5))
    check_graph(lambda module, x: module.scatter_reduce(x[:1000], 0, index, x, "amin"))

    def filter_image(module: Any, values: Any) -> Any:
        image = values.view(1, 1024, -1)
        if module is torch:
            return torch.max_pool2d(image, 5, stride=1, padding=2)
        return module.maximum_filter(image, (1, 5, 5))

    check_graph(filter_image)


def test_a_graph_reports_bad_offsets_to_the_stream_that_captured_it() -> None:
    values, offsets = torch.zeros(3, device="cuda"), torch.tensor([0, 9], device="cuda")
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.graph(graph, stream=stream):
        cuda_minmax.segment_reduce(values, "max", offsets=offsets)
    with torch.cuda.stream(stream):
        graph.replay()
        with pytest.raises(RuntimeError, match="9 at position 1"):
            cuda_minmax.synchronize(values)


def test_segments_and_scatter_do_not_wait() -> None:
    values, lengths = torch.zeros(6, 4, device="cuda"), torch.tensor([1, 5], device="cuda")

    def enqueue_calls() -> None:
        cuda_minmax.segment_reduce(values, "max", lengths=lengths, initial=0, return_indices=True)
        cuda_minmax.scatter_reduce(values, 0, lengths, values[:2], "amax")

    # Loading a kernel may wait, so each runs once before the delay.
    enqueue_calls()
    torch.cuda._sleep(DELAY_CYCLES)
    enqueue_calls()
    assert not torch.cuda.current_stream().query()
    cuda_minmax.synchronize(values)
    assert torch.cuda.current_stream().query()


@pytest.mark.parametrize("stream_kind", ["default", "shared", "separate"])
def test_eight_threads_get_their_own_results(stream_kind: str) -> None:
    inputs = torch.randn(8, LENGTH, device="cuda")
    shared = torch.cuda.Stream() if stream_kind == "shared" else torch.cuda.default_stream()
    torch.cuda.synchronize()

    def find_peaks(values: Any) -> set[int]:
        with torch.cuda.stream(torch.cuda.Stream() if stream_kind == "separate" else shared):
            return set(torch.stack([cuda_minmax.argmax(values) for _ in range(200)]).tolist())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(find_peaks, inputs)) == [{it} for it in inputs.argmax(1).tolist()]
