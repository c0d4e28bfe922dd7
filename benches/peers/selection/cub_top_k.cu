// CUB's batched and device-wide top-k: unsorted, and with no guarantee on ties.
#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>

#include "cub_storage.cuh"

namespace {

auto make_environment(cudaStream_t stream) {
    namespace execution = cuda::execution;
    const auto requirements =
        execution::require(execution::determinism::not_guaranteed, execution::tie_break::unspecified,
                           execution::output_ordering::unsorted);
    return cuda::std::execution::env{requirements, cuda::stream_ref{stream}};
}

template <typename T>
auto iterate_rows(T* matrix, int64_t row_stride) {
    return cuda::make_strided_iterator(cuda::make_counting_iterator(matrix), row_stride);
}

// CUB chooses its kernel by the compile-time bound on the row length, so the tightest bound is used.
template <typename T, int32_t BOUND, int32_t... LARGER_BOUNDS>
void add_batched_mode(const Problem& problem, Modes& modes) {
    if (problem.row_length > BOUND) {
        if constexpr (sizeof...(LARGER_BOUNDS) > 0) add_batched_mode<T, LARGER_BOUNDS...>(problem, modes);
        return;
    }
    modes.push_back(bind_storage([problem](void* storage, size_t& bytes, Buffers buffers) {
        const T* input = static_cast<const T*>(buffers.input);
        T* values = static_cast<T*>(buffers.values);
        return cub::DeviceBatchedTopK::MaxPairs(
            storage, bytes, iterate_rows(input, problem.row_length), iterate_rows(values, problem.k),
            cuda::make_constant_iterator(cuda::make_counting_iterator(int32_t{0})),
            iterate_rows(buffers.indices, problem.k),
            cuda::args::immediate{int32_t(problem.row_length), cuda::args::bounds<1, BOUND>()},
            cuda::args::immediate{int32_t(problem.k), cuda::args::bounds<1, BOUND>()},
            cuda::args::immediate{problem.row_count}, make_environment(problem.stream));
    }));
}

template <typename T>
Mode create_device_wide_mode(const Problem& problem) {
    return bind_storage([problem](void* storage, size_t& bytes, Buffers buffers) {
        const T* input = static_cast<const T*>(buffers.input);
        T* values = static_cast<T*>(buffers.values);
        for (int64_t row = 0; row < problem.row_count; ++row) {
            const cudaError_t status = cub::DeviceTopK::MaxPairs(
                storage, bytes, input + row * problem.row_length, values + row * problem.k,
                cuda::make_counting_iterator(int32_t{0}), buffers.indices + row * problem.k,
                uint32_t(problem.row_length), uint32_t(problem.k), make_environment(problem.stream));
            if (status != cudaSuccess) return status;
        }
        return cudaSuccess;
    });
}

}  // namespace

template <typename T>
Modes create_typed_modes(const Problem& problem) {
    constexpr int32_t MAX_BATCHED_LENGTH = 1 << 21;
    Modes modes;
    add_batched_mode<T, 64, 256, 1024, 4096, 8192, MAX_BATCHED_LENGTH>(problem, modes);
    // One call for each row can win only where there are few rows.
    if (problem.row_count <= 4 || problem.row_length > MAX_BATCHED_LENGTH) {
        modes.push_back(create_device_wide_mode<T>(problem));
    }
    return modes;
}

Modes create_modes(const Problem& problem) { return dispatch_on_type<float, __nv_bfloat16>(problem); }
