"""`scatter_reduce` against PyTorch's on the CPU."""

import random
from math import nan
from typing import Any

import pytest
import torch

from cuda_minmax import _native, scatter_reduce, synchronize
from support import assert_equal, list_results, make_random_view


def find_first_indices(values: Any, dim: int, index: Any, src: Any) -> Any:
    """For each of `values`, the first position along `dim` that sent it, or -1."""
    src, received = src[tuple(map(slice, index.shape))], values.gather(dim, index)
    positions = torch.ones_like(index).cumsum(dim) - 1
    is_source = (src == received) | (src.isnan() & received.isnan())
    no_index = index.shape[dim]
    first = torch.full(values.shape, no_index)
    first.scatter_reduce_(dim, index, positions.where(is_source, no_index), "amin")
    return first.where(first < no_index, -1)


@pytest.mark.parametrize("index_kind", ["vector", "expanded", "per_element", "smaller"])
@pytest.mark.parametrize("include_self", [False, True])
def test_random_views_match(index_kind: str, include_self: bool, device: str) -> None:
    generator = random.Random(f"{index_kind} {include_self}")
    for _ in range(10):
        src = make_random_view(generator, device)
        dim, group_count = generator.randrange(src.ndim), generator.choice([1, 3, 12])
        shape = [group_count if axis == dim else size for axis, size in enumerate(src.shape)]
        input = torch.randint(50, shape[::-1]).to(src).permute(*reversed(range(src.ndim)))
        dtype = generator.choice([torch.int32, torch.int64])
        if index_kind in ("vector", "expanded"):
            vector = torch.randint(group_count, (src.shape[dim],), dtype=dtype, device=device)
            full_index = vector.view(-1, *[1] * (src.ndim - 1 - dim)).expand(src.shape)
            index = vector if index_kind == "vector" else full_index
        else:
            sizes = [
                generator.randint(1, it) if index_kind == "smaller" else it for it in src.shape
            ]
            index = full_index = torch.randint(group_count, sizes, dtype=dtype, device=device)
        reduce = generator.choice(["amax", "amin"])
        on_cpu = (dim, full_index.cpu().long(), src.cpu())
        values = input.cpu().scatter_reduce(*on_cpu, reduce, include_self=include_self)
        expected = [values.to(device), find_first_indices(values, *on_cpu).to(device)]

        arguments = (input, dim, index, src, reduce)
        results = scatter_reduce(*arguments, include_self=include_self, return_indices=True)
        assert_equal(results, expected)
        assert scatter_reduce(*arguments, include_self=include_self, out=input) is input
        assert_equal(input, expected[0])


def test_an_expanded_index_is_not_copied(device: str, monkeypatch: pytest.MonkeyPatch) -> None:
    calls = []
    monkeypatch.setattr(_native, "scatter_amax", lambda *it: calls.append(it[3]) or True)
    values, index = torch.ones(2, 5, 3, device=device), torch.arange(5, device=device)
    scatter_reduce(values, 1, index[:, None].expand(values.shape), values, "amax")
    assert [(it.shape, it.data_ptr()) for it in calls] == [((5,), index.data_ptr())]


def test_old_values_nan_and_an_empty_source(device: str) -> None:
    input, src = torch.full((3,), 2.0, device=device), torch.tensor([-5.0, -6, -7], device=device)
    index = torch.tensor([0, 1, 0], device=device)
    results = scatter_reduce(input, 0, index, src, "amax", include_self=False, return_indices=True)
    assert list_results(results) == [[-5, -6, 2], [0, 1, -1]]
    results = scatter_reduce(input, 0, index[:0], src[:0], "amax", return_indices=True)
    assert list_results(results) == [[2, 2, 2], [-1, -1, -1]]
    arguments = (input, 0, index[::2], src.new_tensor([nan, 3]), "amax")
    assert_equal(scatter_reduce(*arguments), src.new_tensor([nan, 2, 2]))
    assert scatter_reduce(*arguments, ignore_nan=True).tolist() == [3, 2, 2]


def test_out_may_be_the_input_or_the_source(device: str) -> None:
    index = torch.randint(50, (50,), device=device)
    for is_input in (True, False):
        input, src = torch.randn(2, 50, device=device)
        expected = input.scatter_reduce(0, index, src, "amax")
        out = input if is_input else src
        scatter_reduce(input, 0, index, src, "amax", out=out)
        assert_equal(out, expected)


@pytest.mark.parametrize("include_self", [False, True])
def test_gradients_at_ties_match(include_self: bool, device: str) -> None:
    leaves = [torch.randint(3, (4, it), device=device).double().requires_grad_() for it in (7, 12)]
    weights = torch.randn(4, 7, device=device).double()
    for index_shape in [(12,), (4, 12)]:
        index = torch.randint(6, index_shape, device=device).expand(4, 12)
        arguments = (leaves[0], 1, index, leaves[1], "amin")
        expected = torch.scatter_reduce(*arguments, include_self=include_self)
        actual, _ = scatter_reduce(*arguments, include_self=include_self, return_indices=True)
        assert_equal(*[torch.autograd.grad(it, leaves, weights) for it in (actual, expected)])


@pytest.mark.parametrize("bad_index", [-100, 3])
def test_a_bad_index_is_an_error(bad_index: int, device: str) -> None:
    values, index = torch.ones(3, device=device), torch.tensor([0, bad_index, 1], device=device)
    with pytest.raises(RuntimeError, match="out-of-range ScatterIndex"):
        synchronize(scatter_reduce(values, 0, index, values, "amax"))
    synchronize(values)


@pytest.mark.usefixtures("gpu")
def test_a_bad_index_gets_no_gradient_and_fails_the_next_call() -> None:
    src = torch.ones(3, device="cuda", requires_grad=True)
    input, index = torch.zeros(3, device="cuda"), torch.tensor([0, 7, 1], device="cuda")
    scatter_reduce(input, 0, index, src, "amax").sum().backward()
    assert src.grad.tolist() == [1, 0, 1]
    with pytest.raises(RuntimeError, match="7 at position 1"):
        scatter_reduce(input, 0, index * 0, src, "amax")
