// Reductions of each row by cub::DeviceSegmentedReduce.
#pragma once

#include <cub/device/device_segmented_reduce.cuh>

#include "cub_reduction.cuh"

// `segments` is what follows the number of rows in CUB's arguments: their length, or their begin
// and end offsets. `owner` keeps those alive as long as the call.
template <typename T, typename Found, typename... Segments>
std::unique_ptr<Call> create_row_reduction(const Request& request,
                                           std::shared_ptr<DeviceBuffer> owner,
                                           Segments... segments) {
    using cub::DeviceSegmentedReduce;
    const int64_t rows = request.shape.rows;
    const cudaStream_t stream = request.stream;
    if (request.op == "rowmax") {
        return cub_reduction<T, T>(
            rows, stream, [=, owner = owner](void* storage, size_t& bytes, const T* in, T* out) {
                return DeviceSegmentedReduce::Max(storage, bytes, in, out, rows, segments...,
                                                  stream);
            });
    }
    if (request.op == "rowargmax") {
        return cub_reduction<T, Found>(
            rows, stream,
            [=, owner = owner](void* storage, size_t& bytes, const T* in, Found* out) {
                return DeviceSegmentedReduce::ArgMax(storage, bytes, in, out, rows, segments...,
                                                     stream);
            });
    }
    return nullptr;
}

template <typename T>
std::unique_ptr<Call> create_fixed_size_row_reduction(const Request& request) {
    if (!fits_int32(request.shape.cols)) return nullptr;
    return create_row_reduction<T, cuda::std::pair<int32_t, T>>(
        request, nullptr, static_cast<int32_t>(request.shape.cols));
}

template <typename T>
std::unique_ptr<Call> create_offset_row_reduction(const Request& request) {
    // The segmented ArgMax narrows its offsets to 32 bits.
    if (!fits_int32(request.shape.count())) return nullptr;
    std::vector<int32_t> starts(request.shape.rows + 1);
    for (size_t row = 0; row < starts.size(); ++row) {
        starts[row] = static_cast<int32_t>(row * request.shape.cols);
    }
    const auto offsets = std::make_shared<DeviceBuffer>(starts, request.stream);
    const int32_t* begins = offsets->as<int32_t>();
    return create_row_reduction<T, cub::KeyValuePair<int32_t, T>>(request, offsets, begins,
                                                                  begins + 1);
}
