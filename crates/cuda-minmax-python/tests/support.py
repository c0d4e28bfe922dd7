"""Comparison and test data."""

import random
from typing import Any

import torch

REDUCTIONS = ["amax", "amin", "aminmax", "argmax", "argmin"]
INTEGER_DTYPES = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES = [*INTEGER_DTYPES, torch.float16, torch.bfloat16, torch.float32, torch.float64]


def assert_equal(actual: Any, expected: Any) -> None:
    """Values, shapes, dtypes and devices. NaN equals NaN."""
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def list_results(results: Any) -> list[Any]:
    return [result.tolist() for result in results]


def make_random_view(generator: random.Random, device: str) -> Any:
    """Sliced, permuted and broadcast, with many ties, and sometimes NaN."""
    shape = [generator.choice([1, 2, 3, 7, 16]) for _ in range(generator.randint(0, 3))]
    shape.append(generator.choice([1, 5, 64, 333]))
    base = torch.randint(0, 50, shape).to(generator.choice(DTYPES))
    if base.is_floating_point() and generator.random() < 0.5:
        base[base == 7] = torch.nan
    slices = [
        slice(generator.randint(0, size // 2), None, generator.randint(1, 2)) for size in shape
    ]
    view = base.to(device)[tuple(slices)]
    view = view.expand([4 if size == 1 and generator.random() < 0.5 else -1 for size in view.shape])
    return view.permute(generator.sample(range(view.ndim), view.ndim))
