"""`maximum_filter` and `minimum_filter` against SciPy's."""

import itertools
import random
from math import nan

import numpy
import pytest
import torch
from scipy import ndimage

import cuda_minmax
from cuda_minmax import maximum_filter, minimum_filter
from support import assert_equal, make_random_view


@pytest.mark.parametrize("seed", range(4))
def test_random_views_match(seed: int, device: str) -> None:
    generator = random.Random(seed)
    for _ in range(15):
        view = make_random_view(generator, device)
        name = generator.choice(["maximum_filter", "minimum_filter"])
        axes = generator.sample(range(view.ndim), generator.randint(1, view.ndim))
        sizes = [generator.choice([1, 2, 3, 4, 9, 40]) for _ in axes]
        keywords: dict[str, object] = {"axes": axes}
        if generator.random() < 0.5:
            origins = [generator.randint(-(size // 2), (size - 1) // 2) for size in sizes]
            keywords |= {"mode": "nearest", "origin": origins}
        # SciPy has no rule for NaN, so a second filter finds the windows that hold one.
        on_cpu = view.cpu().double()
        expected = getattr(ndimage, name)(on_cpu.nan_to_num().numpy(), sizes, **keywords)
        expected[ndimage.maximum_filter(on_cpu.isnan().numpy(), sizes, **keywords)] = nan
        actual = getattr(cuda_minmax, name)(view, sizes, **keywords)
        assert_equal(actual, torch.from_numpy(expected).to(view))


@pytest.mark.parametrize("mode", ["reflect", "grid-mirror", "mirror"])
def test_a_reflecting_mode_is_accepted_exactly_when_it_equals_nearest(mode: str) -> None:
    for length, size in itertools.product(range(1, 7), range(1, 12)):
        # Row n shows which windows cover element n.
        impulses = numpy.eye(length)
        for origin in range(-(size // 2), (size + 1) // 2):
            results = [
                ndimage.maximum_filter(impulses, size, mode=it, origin=origin, axes=1)
                for it in (mode, "nearest")
            ]
            try:
                maximum_filter(torch.empty(length, device="meta"), size, mode=mode, origin=origin)
                is_accepted = True
            except NotImplementedError:
                is_accepted = False
            assert is_accepted == numpy.array_equal(*results), (length, size, origin)


def test_even_windows_edges_and_nan(device: str) -> None:
    impulse = torch.tensor([0, 0, 0, 1, 0, 0], device=device)
    assert maximum_filter(impulse, 2).tolist() == [0, 0, 0, 1, 1, 0]
    assert maximum_filter(impulse.bool(), 3).tolist() == [0, 0, 1, 1, 1, 0]
    assert maximum_filter(torch.tensor([-3, -8, -5], device=device), 3).tolist() == [-3, -3, -5]
    values = torch.tensor([1, nan, 3, 2], device=device)
    assert_equal(minimum_filter(values, 2), values.new_tensor([1, nan, nan, 2]))
    assert minimum_filter(values, 2, ignore_nan=True).tolist() == [1, 1, 3, 2]


@pytest.mark.parametrize(("shape", "size"), [((), 3), ((0, 3), 3), ((4, 5), 1)], ids=str)
def test_no_window_gives_a_copy(shape: tuple[int, ...], size: int, device: str) -> None:
    values = torch.randn(shape, device=device)
    assert_equal(maximum_filter(values, size), values)


def test_output_may_be_strided_the_input_or_its_dtype(device: str) -> None:
    values = torch.randn(9, 9, device=device)
    expected = torch.max_pool2d(values[None], 3, stride=1, padding=1)[0]
    assert_equal(maximum_filter(values, 3, output=torch.float32), expected)
    for output in [torch.empty_like(values), torch.empty_like(values).T, values]:
        assert maximum_filter(values, 3, output=output) is output
        assert_equal(output, expected)


def test_the_gradient_is_an_error(device: str) -> None:
    result = maximum_filter(torch.ones(4, device=device, requires_grad=True), 3)
    with pytest.raises(NotImplementedError, match="have no gradient"):
        result.sum().backward()
