// Reductions of the whole matrix by cub::DeviceReduce.
#pragma once

#include <cub/device/device_reduce.cuh>
#include <cuda/functional>
#include <cuda/std/limits>

#include "cub_reduction.cuh"

template <typename T>
struct Range {
    T low;
    T high;
};

struct RangeOfValue {
    template <typename T>
    __host__ __device__ Range<T> operator()(T value) const {
        return {value, value};
    }
};

struct JoinRanges {
    template <typename T>
    __host__ __device__ Range<T> operator()(Range<T> a, Range<T> b) const {
        return {cuda::minimum<T>{}(a.low, b.low), cuda::maximum<T>{}(a.high, b.high)};
    }
};

// CUB indexes with the type of `count`.
template <typename T, typename Count>
std::unique_ptr<Call> create_value_reduction(std::string_view op, Count count,
                                             cudaStream_t stream) {
    if (op == "min") {
        return cub_reduction<T, T>(
            1, stream, [=](void* storage, size_t& bytes, const T* in, T* out) {
                return cub::DeviceReduce::Min(storage, bytes, in, out, count, stream);
            });
    }
    if (op == "max") {
        return cub_reduction<T, T>(
            1, stream, [=](void* storage, size_t& bytes, const T* in, T* out) {
                return cub::DeviceReduce::Max(storage, bytes, in, out, count, stream);
            });
    }
    if (op == "minmax") {
        using Limits = cuda::std::numeric_limits<T>;
        const Range<T> empty{Limits::max(), Limits::lowest()};
        return cub_reduction<T, Range<T>>(
            1, stream, [=](void* storage, size_t& bytes, const T* in, Range<T>* out) {
                return cub::DeviceReduce::TransformReduce(
                    storage, bytes, in, out, count, JoinRanges{}, RangeOfValue{}, empty, stream);
            });
    }
    return nullptr;
}

template <typename T>
std::unique_ptr<Call> create_whole_reduction(const Request& request) {
    const int64_t count = request.shape.count();
    const cudaStream_t stream = request.stream;
    // ArgMin and ArgMax take a 64-bit count but index in 32 bits, one partition at a time.
    using Found = cub::KeyValuePair<int64_t, T>;
    if (request.op == "argmin") {
        return cub_reduction<T, Found>(
            1, stream, [=](void* storage, size_t& bytes, const T* in, Found* out) {
                return cub::DeviceReduce::ArgMin(storage, bytes, in, &out->value, &out->key, count,
                                                 cuda::stream_ref{stream});
            });
    }
    if (request.op == "argmax") {
        return cub_reduction<T, Found>(
            1, stream, [=](void* storage, size_t& bytes, const T* in, Found* out) {
                return cub::DeviceReduce::ArgMax(storage, bytes, in, &out->value, &out->key, count,
                                                 cuda::stream_ref{stream});
            });
    }
    return fits_int32(count)
               ? create_value_reduction<T>(request.op, static_cast<int32_t>(count), stream)
               : create_value_reduction<T>(request.op, count, stream);
}
