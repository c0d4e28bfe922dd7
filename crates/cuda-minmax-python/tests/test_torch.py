"""Views, promotion, `out`, NaN, gradients and compilation, against PyTorch."""

import itertools
import random
from math import inf, nan
from typing import Any

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import cuda_minmax
from support import DTYPES, INTEGER_DTYPES, REDUCTIONS, assert_equal, make_random_view


@pytest.mark.parametrize("seed", range(8))
def test_random_views_match(seed: int, device: str) -> None:
    generator = random.Random(seed)
    for _ in range(15):
        view = make_random_view(generator, device)
        dim, keepdim = generator.choice([None, *range(view.ndim)]), generator.random() < 0.5
        for name in REDUCTIONS:
            actual = getattr(cuda_minmax, name)(view, dim=dim, keepdim=keepdim)
            assert_equal(actual, getattr(torch, name)(view, dim=dim, keepdim=keepdim))
        dims = generator.sample(range(view.ndim), generator.randint(1, view.ndim))
        assert_equal(cuda_minmax.amax(view, dims), view.amax(dims))
        assert_equal(cuda_minmax.clamp(view, 10, 30), view.clamp(10, 30))
        bound = view.select(0, 0)
        assert_equal(cuda_minmax.clamp(view, max=bound), view.clamp(max=bound))


@pytest.mark.parametrize("seed", range(4))
def test_topk_is_the_start_of_a_stable_sort(seed: int, device: str) -> None:
    generator = random.Random(seed)
    for _ in range(15):
        view = make_random_view(generator, device)
        dim, largest = generator.randrange(view.ndim), generator.random() < 0.5
        k = generator.randint(0, view.shape[dim])
        ordered = view.cpu().sort(dim=dim, descending=largest, stable=True)
        expected = [it.narrow(dim, 0, k).to(device) for it in ordered]
        actual = cuda_minmax.topk(view, k, dim, largest)
        assert_equal(actual, expected)
        assert actual.values.is_contiguous()
        out = [torch.zeros_like(it) for it in expected]
        cuda_minmax.topk(view, k, dim, largest, out=out)
        assert_equal(out, expected)


def test_topk_of_an_empty_axis_and_of_ignored_nan(device: str) -> None:
    empty = torch.empty(3, 0, device=device)
    assert_equal(cuda_minmax.topk(empty, 0), empty.topk(0))
    values = torch.tensor([-4, -nan, 9], device=device)
    assert cuda_minmax.topk(values, 2).indices.tolist() == [1, 2]
    assert cuda_minmax.topk(values, 2, ignore_nan=True).indices.tolist() == [2, 0]


def test_nan_can_be_ignored(device: str) -> None:
    values = torch.tensor([0, nan, 2], device=device, requires_grad=True)
    assert cuda_minmax.argmax(values).item() == 1
    assert cuda_minmax.argmax(values, ignore_nan=True).item() == 2
    assert [it.item() for it in cuda_minmax.aminmax(values, ignore_nan=True)] == [0, 2]
    lower = torch.tensor([nan, 1, 1], device=device, requires_grad=True)
    clamped = cuda_minmax.clamp(values, lower, 1.5, ignore_nan=True)
    assert clamped.tolist() == [0, 1, 1.5]
    gradients = torch.autograd.grad(clamped.sum(), [values, lower])
    assert [it.tolist() for it in gradients] == [[1, 0, 0], [0, 1, 0]]


def test_clamp_promotes_types(device: str) -> None:
    for first, second in itertools.product([torch.bool, *DTYPES], repeat=2):
        values = torch.arange(4, device=device).to(first)
        bounds = torch.tensor([2, 0, 1, 1], device=device).to(second)
        for input, bound in itertools.product([values, values[1]], [bounds, bounds[0], 2, 1.5]):
            assert_equal(cuda_minmax.clamp(input, bound), input.clamp(bound))
    assert_equal(cuda_minmax.clamp(values, torch.tensor(2.5)), values.clamp(2.5))


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_clamp_converts_numbers_as_pytorch_does(dtype: Any) -> None:
    values = torch.tensor([0, 1, 5, 127], device="cuda").to(dtype)
    bounds: list[float] = [-1, 128, -129, 255, -255, 256, -256, 2**31, 2**63 - 1, -(2**63)]
    if dtype not in INTEGER_DTYPES:
        bounds += [0.1, 1e10, 1e300, inf, -inf, nan]
    for bound, side in itertools.product(bounds, ["min", "max"]):
        arguments: dict[str, Any] = {side: bound}
        try:
            expected = values.clamp(**arguments)
        except RuntimeError:
            with pytest.raises(RuntimeError, match=f"{side} = .* without overflow"):
                cuda_minmax.clamp(values, **arguments)
        else:
            assert_equal(cuda_minmax.clamp(values, **arguments), expected)


def test_out_may_be_empty_strided_or_an_argument(device: str) -> None:
    values = torch.randn(6, 6, device=device)
    expected = values.amax(1)
    for out in [values.new_empty(6), values.new_empty(0), values.new_empty(12)[::2], values[0]]:
        assert cuda_minmax.amax(values, 1, out=out) is out
        assert_equal(out, expected)
    expected = values.clamp(-0.5, 0.5)
    for out in [values.double(), values.clone().t(), values]:
        assert_equal(cuda_minmax.clamp(values, -0.5, 0.5, out=out), expected.to(out.dtype))
    values = torch.arange(1000.0, device=device)
    expected = values[:-1].clamp(5)
    assert_equal(cuda_minmax.clamp(values[:-1], 5, out=values[1:]), expected)


def test_clamp_keeps_the_memory_format(device: str) -> None:
    images = torch.randn(2, 3, 4, 5, device=device).to(memory_format=torch.channels_last)
    assert cuda_minmax.clamp(images, 0).stride() == images.stride()


def test_a_lazy_negation_is_applied(device: str) -> None:
    values = torch.randn(9, dtype=torch.complex64, device=device).conj().imag
    assert values.is_neg()
    assert_equal(cuda_minmax.amax(values), values.amax())


def test_gradients_at_ties_match(device: str) -> None:
    operands = [torch.randint(3, (9, 9), device=device).float().requires_grad_() for _ in range(3)]

    def differentiate(module: Any) -> Any:
        input, lower, upper = operands
        results = [module.amax(input, 0), module.amin(input), module.clamp(input, lower, upper[0])]
        results += [module.clamp(input, lower), module.clamp(input, 1, 2)]
        return [torch.autograd.grad(it.sum(), operands, materialize_grads=True) for it in results]

    assert_equal(differentiate(cuda_minmax), differentiate(torch))
    input = operands[0]
    pairs = [cuda_minmax.aminmax(input, dim=1), (input.amin(1), input.amax(1))]
    assert_equal(*[torch.autograd.grad((low + 2 * high).sum(), input) for low, high in pairs])


def test_no_gradient_is_lost_silently(device: str) -> None:
    leaf = torch.randn(5, device=device, requires_grad=True)
    saved = leaf.detach().clone()
    product = (leaf * saved).sum()
    cuda_minmax.clamp(saved, 0, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    out = cuda_minmax.clamp(leaf, 0, out=torch.empty_like(saved))
    assert_equal(*[torch.autograd.grad(it.sum(), leaf) for it in (out, leaf.clamp(0))])
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(cuda_minmax.amax, (saved,), (saved,))


def run_pipeline(module: Any, values: Any) -> Any:
    clamped = module.clamp(values * 2, module.amin(values, 0), None)
    low, high = module.aminmax(values.detach(), dim=-1, keepdim=True)
    peaks = module.amax(module.clamp(clamped, max=1.5), 1) + module.topk(values, 3, 0).values.sum()
    return peaks, module.argmax(values, 1), module.argmin(values), high - low


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiling_with_topk_breaks_no_graph(dynamic: bool, device: str) -> None:
    torch.compiler.reset()
    backend = "inductor" if device == "cuda" and dynamic else "aot_eager"
    compiled = torch.compile(run_pipeline, fullgraph=True, dynamic=dynamic, backend=backend)
    for shape in [(5, 7), (6, 9)]:
        values = torch.randn(shape, device=device, requires_grad=True)
        results = [compiled(cuda_minmax, values), run_pipeline(torch, values)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*[torch.autograd.grad(it[0].sum(), values) for it in results])


def run_grouped_pipeline(values: Any, lengths: Any, index: Any) -> Any:
    peaks = cuda_minmax.cummax(values, 1).values
    low, _, high, argmax = cuda_minmax.segment_reduce(
        peaks, "minmax", lengths=lengths, initial=0.5, return_indices=True
    )
    expanded = index[:, None].expand(values.shape)
    scattered = cuda_minmax.scatter_reduce(high - low, 0, expanded, values, "amax")
    scattered = cuda_minmax.scatter_reduce(scattered, 0, index, values[:, 1:], "amin")
    return scattered, argmax, cuda_minmax.minimum_filter(values.detach(), (2, 3))


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiling_scans_segments_scatter_and_filters(dynamic: bool, device: str) -> None:
    torch.compiler.reset()
    backend = "inductor" if device == "cuda" and dynamic else "aot_eager"
    compiled = torch.compile(run_grouped_pipeline, fullgraph=True, dynamic=dynamic, backend=backend)
    for row_count, column_count in [(5, 7), (6, 9)]:
        values = torch.randn(row_count, column_count, device=device, requires_grad=True)
        lengths = torch.tensor([2, 0, row_count - 2], device=device)
        arguments = (values, lengths, torch.randint(3, (row_count,), device=device))
        results = [compiled(*arguments), run_grouped_pipeline(*arguments)]
        assert_equal(*results)
        torch.testing.assert_close(*[torch.autograd.grad(it[0].sum(), values) for it in results])


def test_tracing_and_vmap_see_the_call(device: str) -> None:
    def find_peak(values: Any) -> Any:
        return cuda_minmax.argmax(values)

    first, second = torch.randn(2, 50, device=device)
    assert_equal(make_fx(find_peak)(first)(second), second.argmax())
    rows = torch.randn(3, 50, device=device)
    assert_equal(torch.vmap(find_peak)(rows), rows.argmax(1))
