"""CuPy, JAX and a library that the package does not know, against NumPy."""

import weakref
from types import SimpleNamespace
from typing import Any

import numpy
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import cuda_minmax

pytestmark = pytest.mark.usefixtures("gpu")

VALUES = numpy.random.default_rng(0).integers(0, 99, (6, 40, 50))
DTYPES = ["bool", "uint8", "uint16", "int32", "uint32", "float16", "float32"]


@pytest.fixture
def cupy() -> Any:
    return pytest.importorskip("cupy")


@pytest.fixture
def jax() -> Any:
    return pytest.importorskip("jax")


def check_against_numpy(array: Any, expected: Any, to_numpy: Any) -> None:
    pairs = [(cuda_minmax.aminmax(array).min, expected.min())]
    for axis in range(expected.ndim):
        pairs += [(cuda_minmax.amax(array, axis), expected.max(axis))]
        pairs += [(cuda_minmax.argmin(array, axis, True), expected.argmin(axis, keepdims=True))]
    pairs += [(cuda_minmax.clamp(array, 10, 20), expected.clip(10, 20))]
    pairs += [(cuda_minmax.clamp(array, max=0.5), expected.clip(max=0.5))]
    pairs += [(cuda_minmax.clamp(array, array[0]), numpy.maximum(expected, expected[0]))]
    pairs += [(cuda_minmax.amax(array[:0], 1), expected[:0].max(1))]
    for actual, reference in pairs:
        assert type(actual) is type(array)
        assert actual.shape == reference.shape
        assert_array_equal(to_numpy(actual), reference)


@pytest.mark.parametrize("dtype", [*DTYPES, "uint64", "float64"])
def test_cupy_views_match(cupy: Any, dtype: str) -> None:
    expected = VALUES.astype(dtype)
    array = cupy.asarray(expected)
    for index in [..., numpy.s_[1:, ::3, 5:], numpy.s_[::-1, :, ::-2]]:
        check_against_numpy(array[index].T, expected[index].T, cupy.asnumpy)
    out = cupy.empty((40, 50), dtype)[::-1]
    assert_array_equal(cuda_minmax.amin(array, 0, out=out).get(), expected.min(0))


def test_cupy_graphs_replay(cupy: Any) -> None:
    with cupy.cuda.Stream(non_blocking=True) as stream:
        values, out = cupy.zeros(1 << 22), cupy.zeros((), "int64")
        stream.begin_capture()
        cuda_minmax.argmax(values, out=out)
        graph = stream.end_capture()
        values[77] = 1
        graph.launch(stream)
        assert out.item() == 77


@pytest.mark.parametrize("is_external", [False, True])
def test_cupy_streams_may_be_destroyed_while_busy(cupy: Any, is_external: bool) -> None:
    values, results = cupy.zeros(1 << 26, "float32"), cupy.zeros(100, "int64")
    values[-5] = 1
    cupy.cuda.runtime.deviceSynchronize()
    references = []
    for position in range(len(results)):
        owner = cupy.cuda.Stream(non_blocking=True)
        references.append(weakref.ref(owner))
        with cupy.cuda.ExternalStream(owner.ptr) if is_external else owner:
            cuda_minmax.argmax(values, out=results[position : position + 1].reshape(()))
    cupy.cuda.runtime.deviceSynchronize()
    assert set(results.tolist()) == {len(values) - 5}
    assert sum(reference() is not None for reference in references) < 50


@pytest.mark.parametrize("dtype", DTYPES)
def test_jax_arrays_match(jax: Any, dtype: str) -> None:
    expected = VALUES.astype(dtype)
    check_against_numpy(jax.numpy.asarray(expected), expected, numpy.asarray)


def test_jax_transformations_work_or_raise(jax: Any) -> None:
    array = jax.numpy.asarray(VALUES, "bfloat16")
    compiled = jax.jit(lambda x: cuda_minmax.argmax(cuda_minmax.clamp(x + 1, max=90), 1) + 1)
    assert_array_equal(compiled(array), (VALUES + 1).clip(max=90).argmax(1) + 1)
    assert_array_equal(jax.vmap(cuda_minmax.argmin)(array), VALUES.reshape(6, -1).argmin(1))
    with pytest.raises(ValueError, match="JVP"):
        jax.grad(cuda_minmax.amax)(array)
    with pytest.raises(TypeError, match="immutable"):
        cuda_minmax.clamp(array, 0, out=array)


def test_topk_matches_in_cupy_and_jax(cupy: Any, jax: Any) -> None:
    expected = numpy.argsort(-VALUES, axis=1, stable=True)[:, :5]
    assert_array_equal(cuda_minmax.topk(cupy.asarray(VALUES), 5, 1).indices.get(), expected)
    assert_array_equal(cuda_minmax.topk(jax.numpy.asarray(VALUES), 5, 1).indices, expected)


@pytest.fixture(params=["cupy", "jax.numpy"])
def namespace(request: pytest.FixtureRequest) -> Any:
    return pytest.importorskip(request.param)


def copy_to_host(array: Any) -> Any:
    return array.get() if hasattr(array, "get") else numpy.asarray(array)


def test_scans_and_filters_match(namespace: Any) -> None:
    expected = VALUES.astype("float32")[::-1]
    array = namespace.asarray(VALUES, "float32")[::-1]
    values, indices = map(copy_to_host, cuda_minmax.cummin(array, 1))
    assert_array_equal(values, numpy.minimum.accumulate(expected, 1))
    assert_array_equal(numpy.take_along_axis(expected, indices, 1), values)
    filtered = cuda_minmax.maximum_filter(array, (1, 4, 7))
    assert type(filtered) is type(array)
    assert_array_equal(copy_to_host(filtered), ndimage.maximum_filter(expected, (1, 4, 7)))


def test_segments_match(namespace: Any) -> None:
    array, lengths = namespace.asarray(VALUES, "int32"), namespace.asarray([3, 30, 7])
    results = cuda_minmax.segment_reduce(
        array, "max", lengths=lengths, axis=1, initial=80, return_indices=True
    )
    maxima = numpy.maximum.reduceat(VALUES, [0, 3, 33], 1)
    indices = [start + VALUES[:, start:end].argmax(1) for start, end in [(0, 3), (3, 33), (33, 40)]]
    assert_array_equal(copy_to_host(results.values), maxima.clip(80))
    expected_indices = numpy.where(maxima >= 80, numpy.stack(indices, 1), -1)
    assert_array_equal(copy_to_host(results.indices), expected_indices)


@pytest.mark.parametrize("index_shape", [(40,), (6, 40, 50), (2, 40, 50)])
def test_scatter_matches(namespace: Any, index_shape: tuple[int, ...]) -> None:
    index = numpy.random.default_rng(1).integers(0, 9, index_shape)
    expected = VALUES[:, :9].copy()
    input, source = namespace.asarray(expected, "int32"), namespace.asarray(VALUES, "int32")
    result = cuda_minmax.scatter_reduce(input, 1, namespace.asarray(index), source, "amin")
    if index.ndim == 1:
        index = numpy.broadcast_to(index[:, None], VALUES.shape)
    first, _, last = numpy.indices(index.shape)
    numpy.minimum.at(expected, (first, index, last), VALUES[: len(index)])
    assert_array_equal(copy_to_host(result), expected)


def test_synchronize_reports_a_bad_offset(namespace: Any) -> None:
    values, offsets = namespace.zeros(3, "float32"), namespace.asarray([0, 9])
    result = cuda_minmax.segment_reduce(values, "max", offsets=offsets)
    with pytest.raises(RuntimeError, match="9 at position 1"):
        cuda_minmax.synchronize(result)
    cuda_minmax.synchronize(result)


def test_any_dlpack_array_gets_its_own_type(cupy: Any) -> None:
    class Wrapper:
        def __init__(self, array: Any) -> None:
            self.array = array

        def __getattr__(self, name: str) -> Any:
            return getattr(self.array, name)

        def __array_namespace__(self) -> Any:
            def empty(shape: Any, dtype: Any, device: Any) -> Wrapper:
                return Wrapper(cupy.empty(shape, dtype))

            return SimpleNamespace(empty=empty, int64=cupy.int64)

    with cupy.cuda.Stream(non_blocking=True):
        result = cuda_minmax.argmax(Wrapper(cupy.asarray(VALUES)), 2)
        assert type(result) is Wrapper
        assert_array_equal(result.get(), VALUES.argmax(2))
        with pytest.raises(BufferError, match="negative strides"):
            cuda_minmax.argmax(Wrapper(cupy.arange(4)[::-1]))
