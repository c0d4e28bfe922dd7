"""Fixtures that choose where a test runs."""

import os

import pytest
import torch

import reference_kernels
from cuda_minmax import _native

# JAX would otherwise take three quarters of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture
def gpu() -> None:
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    """On the CPU, reference kernels replace the native module, which tests the Python layer."""
    torch.manual_seed(0)
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    else:
        for name, kernel in reference_kernels.KERNELS.items():
            monkeypatch.setattr(_native, name, kernel)
    return str(request.param)
