"""PyTorch's own samples of each operator, against PyTorch's results and gradients."""

from typing import Any

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

import cuda_minmax
from support import DTYPES, REDUCTIONS, assert_equal

# A name may be followed by that of a variant.
DIFFERENTIABLE = ["amax", "amin", "clamp", "topk", "cummax", "cummin"]
DIFFERENTIABLE += ["scatter_reduce.amax", "scatter_reduce.amin"]
DIFFERENTIABLE += ["_segment_reduce.lengths", "_segment_reduce.offsets"]
NAMES = sorted({*REDUCTIONS, *DIFFERENTIABLE})


def is_supported(name: str, sample: Any) -> bool:
    """`segment_reduce` has no sums, and no separate segments for each row."""
    return "segment" not in name or (sample.args[0] in ("max", "min") and not sample.kwargs["axis"])


def list_samples(name: str, device: str, dtype: Any, requires_grad: bool = False) -> list[Any]:
    [info] = [info for info in op_db if info.full_name == name]
    if not info.supports_dtype(dtype, device):
        pytest.skip(f"PyTorch has no {name} of {dtype}")
    # The reference inputs add integer tensors, which can have no gradient.
    generate = info.sample_inputs if requires_grad else info.reference_inputs
    samples = generate(device, dtype, requires_grad=requires_grad)
    samples = [sample for sample in samples if is_supported(name, sample)]
    assert samples
    return samples + [sample.noncontiguous() for sample in samples]


def call_both(name: str, sample: Any) -> list[Any]:
    name = name.lstrip("_").partition(".")[0]
    functions = [getattr(module, name) for module in (cuda_minmax, torch)]
    return [function(sample.input, *sample.args, **sample.kwargs) for function in functions]


@pytest.mark.parametrize("dtype", [torch.bool, *DTYPES], ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_results_match(name: str, dtype: Any, device: str) -> None:
    for sample in list_samples(name, device, dtype):
        actual, expected = call_both(name, sample)
        if name == "topk":
            # PyTorch leaves the order of equal elements open, and with `sorted=False` of all.
            dim = sample.args[1] if len(sample.args) > 1 else -1
            assert_equal(sample.input.gather(dim, actual.indices), actual.values)
            is_sorted = len(sample.args) < 4 or sample.args[3]
            actual, expected = (
                it.values if is_sorted else it.values.sort(dim).values for it in (actual, expected)
            )
        assert_equal(actual, expected)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients_match(name: str, device: str) -> None:
    for sample in list_samples(name, device, torch.float64, requires_grad=True):
        operands = [sample.input, *sample.args, *sample.kwargs.values()]
        leaves = [it for it in operands if isinstance(it, torch.Tensor) and it.requires_grad]
        results = [it[0] if isinstance(it, tuple) else it for it in call_both(name, sample)]
        assert results[0].requires_grad == results[1].requires_grad
        if leaves:
            # PyTorch adds the terms of a scan's gradient in any order.
            compare = torch.testing.assert_close if name.startswith("cum") else assert_equal
            compare(*[torch.autograd.grad(it.square().sum(), leaves) for it in results])
