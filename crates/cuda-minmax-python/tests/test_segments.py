"""`segment_reduce` against PyTorch's on the CPU."""

import itertools
import random
from math import inf, nan
from typing import Any

import pytest
import torch

from cuda_minmax import segment_reduce, synchronize
from support import assert_equal, list_results, make_random_view


def compute_expected(view: Any, reduce: str, bounds: list[int], axis: int) -> list[Any]:
    """The values and the indices."""
    rows = view.cpu().double().movedim(axis, 0)
    values = torch.segment_reduce(rows, reduce, offsets=torch.tensor(bounds))
    indices = torch.full(values.shape, -1)
    for segment, (start, end) in enumerate(itertools.pairwise(bounds)):
        if start < end:
            indices[segment] = start + getattr(rows[start:end], f"arg{reduce}")(0)
    if view.is_floating_point():
        values = values.to(view.dtype)
    else:
        limits = torch.iinfo(view.dtype)
        identity = limits.min if reduce == "max" else limits.max
        values = values.nan_to_num(0, 0, 0).to(view.dtype).masked_fill(indices < 0, identity)
    return [it.movedim(0, axis).to(view.device) for it in (values, indices)]


@pytest.mark.parametrize("seed", range(4))
def test_random_views_match(seed: int, device: str) -> None:
    generator = random.Random(seed)
    for _ in range(12):
        view = make_random_view(generator, device)
        axis = generator.randrange(view.ndim)
        bounds = sorted(generator.choices(range(view.shape[axis] + 1), k=generator.randint(2, 7)))
        dtype = generator.choice([torch.int32, torch.int64])
        offsets = torch.tensor(bounds, dtype=dtype, device=device)
        if generator.random() < 0.5:
            keywords = {"axis": axis, "offsets": offsets.repeat_interleave(2)[::2]}
        else:
            bounds = [bound - bounds[0] for bound in bounds]
            unsafe = bounds[-1] != view.shape[axis]
            keywords = {"axis": axis - view.ndim, "lengths": offsets.diff(), "unsafe": unsafe}
        low, high = (compute_expected(view, it, bounds, axis) for it in ("min", "max"))
        assert_equal(segment_reduce(view, "minmax", **keywords), [low[0], high[0]])
        assert_equal(segment_reduce(view, "minmax", return_indices=True, **keywords), low + high)
        reduce, expected = generator.choice([("min", low), ("max", high)])
        assert_equal(segment_reduce(view, reduce, return_indices=True, **keywords), expected)
        out = torch.zeros_like(expected[0])
        assert segment_reduce(view, reduce, out=out, **keywords) is out
        assert_equal(out, expected[0])


def test_empty_segments_get_the_identity_and_no_index(device: str) -> None:
    values = torch.tensor([4.0, 8, 6], device=device)
    offsets = torch.tensor([0, 0, 2, 2, 3], device=device)
    results = segment_reduce(values, "max", offsets=offsets, return_indices=True)
    assert list_results(results) == [[-inf, 8, -inf, 6], [-1, 1, -1, 2]]
    assert segment_reduce(values[:0], "max", offsets=offsets[:2]).tolist() == [-inf]
    assert segment_reduce(values, "max", offsets=offsets[:1]).shape == (0,)
    assert segment_reduce(values[:0], "max", lengths=offsets[:0]).shape == (0,)


def test_initial_takes_part_in_every_segment(device: str) -> None:
    values = torch.tensor([4, 8, 6, 7, nan], device=device)
    keywords = {"lengths": torch.tensor([0, 2, 1, 1, 1], device=device), "return_indices": True}
    low, argmin, high, argmax = segment_reduce(values, "minmax", initial=7, **keywords)
    assert_equal([low, high], list(values.new_tensor([[7, 4, 6, 7, nan], [7, 8, 7, 7, nan]])))
    assert list_results([argmin, argmax]) == [[-1, 0, 2, 3, 4], [-1, 1, -1, 3, 4]]
    results = segment_reduce(values, "minmax", initial=7, ignore_nan=True, **keywords)
    assert [it[-1].item() for it in results] == [7, -1, 7, -1]
    with pytest.raises(RuntimeError, match=r"initial = 0.5 does not have dtype torch.int64"):
        segment_reduce(torch.arange(5, device=device), "max", initial=0.5, **keywords)


@pytest.mark.parametrize("initial", [None, 1])
def test_gradients_at_ties_match(initial: float | None, device: str) -> None:
    values = torch.randint(3, (20, 6), device=device).double().requires_grad_()
    keywords = {"offsets": torch.tensor([2, 2, 9, 10, 18], device=device), "initial": initial}
    weights = torch.rand(4, 6, device=device).double()
    low, high = (torch.segment_reduce(values, it, **keywords) for it in ("min", "max"))
    [expected] = torch.autograd.grad([low, high], values, [weights, 2 * weights])
    results = segment_reduce(values.T, "minmax", axis=1, return_indices=True, **keywords)
    # Unlike PyTorch's, a negative gradient is shared too.
    [actual] = torch.autograd.grad(results[::2], values, [-weights.T, -2 * weights.T])
    torch.testing.assert_close(-actual, expected)


@pytest.mark.parametrize(
    ("parameter", "items"),
    [
        ("offsets", [0, 3, 1]),
        ("offsets", [0, 9]),
        ("offsets", [-1, 3]),
        ("lengths", [1, 1]),
        ("lengths", [2, 2]),
        ("lengths", [3, -1, 1]),
    ],
    ids=str,
)
def test_bad_offsets_and_lengths_are_errors(parameter: str, items: list[int], device: str) -> None:
    values = torch.tensor([4.0, 8, 6], device=device)
    with pytest.raises(RuntimeError, match="out-of-range Offset"):
        synchronize(segment_reduce(values, "max", **{parameter: values.new_tensor(items).long()}))
    synchronize(values)
