// CUB's three ways to take the running maximum of each row.
#pragma once

#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_scan.cuh>
#include <cuda/cmath>
#include <cuda/iterator>

#include "cub_storage.cuh"

// Keys and offsets are computed, so that they cost no bandwidth.
struct GetRow {
    cuda::fast_mod_div<uint32_t> row_length;

    __host__ __device__ uint32_t operator()(uint32_t index) const { return index / row_length; }
};

struct GetRowStart {
    int32_t row_length;

    __host__ __device__ int32_t operator()(int32_t row) const { return row * row_length; }
};

inline auto iterate_row_starts(const Problem& problem) {
    return cuda::make_transform_iterator(cuda::make_counting_iterator(int32_t{0}),
                                         GetRowStart{int32_t(problem.row_length)});
}

template <typename T>
Modes create_scan_modes(const Problem& problem) {
    Modes modes;
    // One call for each row can win only where there are few rows.
    if (problem.row_count <= 8) {
        modes.push_back(bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
            for (int64_t row = 0; row < problem.row_count; ++row) {
                const int64_t start = row * problem.row_length;
                const cudaError_t status = cub::DeviceScan::InclusiveScan(
                    storage, bytes, static_cast<const T*>(buffers.input) + start, static_cast<T*>(buffers.values) + start,
                    cuda::maximum<>{}, uint32_t(problem.row_length), problem.stream);
                if (status != cudaSuccess) return status;
            }
            return cudaSuccess;
        }));
    }
    // A segmented scan gives a row one block, which can win on a single row only if it is short.
    if (problem.row_count == 1 && problem.row_length > 1 << 16) return modes;
    modes.push_back(bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
        const auto starts = iterate_row_starts(problem);
        return cub::DeviceSegmentedScan::InclusiveSegmentedScan(
            storage, bytes, static_cast<const T*>(buffers.input), static_cast<T*>(buffers.values), starts, starts + 1,
            problem.row_count, cuda::maximum<>{}, problem.stream);
    }));
    modes.push_back(bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
        const GetRow get_row{cuda::fast_mod_div<uint32_t>(uint32_t(problem.row_length))};
        return cub::DeviceScan::InclusiveScanByKey(
            storage, bytes, cuda::make_transform_iterator(cuda::make_counting_iterator(uint32_t{0}), get_row),
            static_cast<const T*>(buffers.input), static_cast<T*>(buffers.values), cuda::maximum<>{},
            uint32_t(problem.row_count * problem.row_length), cuda::std::equal_to<>{}, problem.stream);
    }));
    return modes;
}

// Gives each block several short rows, where the public call gives it one.
template <typename T>
Modes create_hinted_scan_modes(const Problem& problem) {
    namespace scan = cub::detail::segmented_scan;
    Modes modes;
    for (const int rows_per_block : {4, 32, 256}) {
        if (rows_per_block > problem.row_count || rows_per_block * problem.row_length > 1 << 15) break;
        modes.push_back(bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
            const auto starts = iterate_row_starts(problem);
            return scan::dispatch(storage, bytes, static_cast<const T*>(buffers.input), static_cast<T*>(buffers.values),
                                  problem.row_count, starts, starts + 1, starts, cuda::maximum<>{}, cub::NullType(),
                                  rows_per_block, scan::worker::block, problem.stream);
        }));
    }
    return modes;
}
