// cub::DeviceSegmentedReduce on segments of one column.
#pragma once

#include <cub/device/device_segmented_reduce.cuh>
#include <cuda/iterator>

#include "cub_storage.cuh"

// Values of `max_segment_size` that give each segment one thread, and one warp. Both kernels accept
// longer segments, and are tried up to a length at which they can still win.
inline std::vector<size_t> list_size_hints(const Problem& problem) {
    std::vector<size_t> hints;
    if (problem.max_segment_length <= 1 << 12) hints.push_back(1);
    if (problem.max_segment_length <= 1 << 17) hints.push_back(64);
    return hints;
}

template <typename T>
Modes create_segment_max_modes(const Problem& problem, bool is_hinted) {
    if (!is_hinted) {
        return {bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
            return cub::DeviceSegmentedReduce::Max(storage, bytes, static_cast<const T*>(buffers.input),
                                                   static_cast<T*>(buffers.values), problem.group_count,
                                                   buffers.groups, buffers.groups + 1, problem.stream);
        })};
    }
    Modes modes;
    for (const size_t hint : list_size_hints(problem)) {
        modes.push_back(bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
            return cub::detail::segmented_reduce::dispatch(
                storage, bytes, static_cast<const T*>(buffers.input), static_cast<T*>(buffers.values),
                problem.group_count, buffers.groups, buffers.groups + 1, cuda::maximum<>{},
                cuda::std::numeric_limits<T>::lowest(), hint, problem.stream);
        }));
    }
    return modes;
}

// Stores CUB's pair in two arrays. Its index stays relative to the segment, which saves a load.
template <typename T>
struct StorePair {
    Buffers buffers;

    __device__ void operator()(int64_t segment, cub::KeyValuePair<int32_t, T> pair) const {
        static_cast<T*>(buffers.values)[segment] = pair.value;
        buffers.indices[segment] = pair.key;
    }
};

template <typename T>
Modes create_segment_argmax_modes(const Problem& problem, bool is_hinted) {
    using Pair = cub::KeyValuePair<int32_t, T>;
    if (!is_hinted) {
        return {bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
            return cub::DeviceSegmentedReduce::ArgMax(
                storage, bytes, static_cast<const T*>(buffers.input),
                cuda::make_tabulate_output_iterator(StorePair<T>{buffers}), problem.group_count, buffers.groups,
                buffers.groups + 1, problem.stream);
        })};
    }
    Modes modes;
    for (const size_t hint : list_size_hints(problem)) {
        modes.push_back(bind_storage([=](void* storage, size_t& bytes, Buffers buffers) {
            const cub::ArgIndexInputIterator<const T*, int32_t, T> pairs(static_cast<const T*>(buffers.input));
            const cub::detail::reduce::empty_problem_init_t<Pair> empty{Pair(1, cuda::std::numeric_limits<T>::lowest())};
            return cub::detail::segmented_reduce::dispatch<Pair, int32_t>(
                storage, bytes, pairs, cuda::make_tabulate_output_iterator(StorePair<T>{buffers}), problem.group_count,
                buffers.groups, buffers.groups + 1, cub::ArgMax{}, empty, hint, problem.stream);
        }));
    }
    return modes;
}
