"""`cummax` and `cummin` against PyTorch's on the CPU."""

import random
from math import nan

import pytest
import torch

import cuda_minmax
from support import assert_equal, make_random_view


@pytest.mark.parametrize("seed", range(4))
def test_random_views_match(seed: int, device: str) -> None:
    generator = random.Random(seed)
    for _ in range(15):
        view = make_random_view(generator, device)
        name, dim = generator.choice(["cummax", "cummin"]), generator.randrange(view.ndim)
        expected = [it.to(device) for it in getattr(torch, name)(view.cpu(), dim)]
        assert_equal(getattr(cuda_minmax, name)(view, dim), expected)
        out = [torch.zeros_like(it) for it in expected]
        getattr(cuda_minmax, name)(view, dim - view.ndim, out=out)
        assert_equal(out, expected)


def test_the_last_among_equals_and_nans_wins(device: str) -> None:
    values = torch.tensor([2, 2, 7, nan, 9, nan, 1], device=device)
    maxima, indices = cuda_minmax.cummax(values, 0)
    assert_equal(maxima, values.new_tensor([2, 2, 7, nan, nan, nan, nan]))
    assert indices.tolist() == [0, 1, 2, 3, 3, 5, 5]
    assert cuda_minmax.cummax(values, 0, ignore_nan=True).indices.tolist() == [0, 1, 2, 2, 4, 4, 4]
    zeros = torch.tensor([0.0, -0.0, 0.0], device=device)
    assert cuda_minmax.cummin(zeros, 0).values.signbit().tolist() == [False, True, False]


@pytest.mark.parametrize("shape", [(), (1,), (0,), (0, 3), (3, 0)], ids=str)
def test_degenerate_shapes_match(shape: tuple[int, ...], device: str) -> None:
    values = torch.ones(shape, device=device)
    assert_equal(cuda_minmax.cummax(values, 0), values.cummax(0))


def test_out_may_be_the_input(device: str) -> None:
    values = torch.randn(5, 40, device=device)
    expected = values.cummin(1)
    assert_equal(cuda_minmax.cummin(values, 1, out=(values, expected.indices * 0)), expected)
