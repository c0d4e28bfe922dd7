// FlashInfer's three top-k algorithms, unsorted and non-deterministic. Its own dispatch picks one by
// a heuristic, and uses clusters only on sm_100; here all are timed.
#include <flashinfer/math.cuh>
#include <flashinfer/topk.cuh>
#include <flashinfer/fast_topk_clusters_exact.cuh>

#include "modes.cuh"

namespace sampling = flashinfer::sampling;

namespace {

// The shared memory of one block on each multiprocessor, less a margin for its histograms.
int64_t count_resident_shared_bytes() {
    int device = 0, multiprocessor_count = 0, block_bytes = 0;
    check(cudaGetDevice(&device));
    check(cudaDeviceGetAttribute(&multiprocessor_count, cudaDevAttrMultiProcessorCount, device));
    check(cudaDeviceGetAttribute(&block_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    return int64_t(multiprocessor_count) * (block_bytes - (16 << 10));
}

template <typename T>
Mode create_radix_mode(const Problem& problem) {
    const auto row_states = std::make_shared<DeviceBuffer>(std::vector<char>(1 << 20), problem.stream);
    return [=](Buffers buffers) {
        const auto [input, groups, values, indices] = buffers;
        return sampling::RadixTopKMultiCTA<T, int32_t>(
            static_cast<T*>(input), indices, static_cast<T*>(values), nullptr, problem.row_count, problem.k,
            problem.row_length, row_states->as<sampling::RadixRowState>(), false, problem.stream);
    };
}

template <typename T>
Mode create_filtered_mode(const Problem& problem) {
    return [=](Buffers buffers) {
        const auto [input, groups, values, indices] = buffers;
        return sampling::FilteredTopK<T, int32_t>(static_cast<T*>(input), indices, static_cast<T*>(values), nullptr,
                                                  problem.row_count, problem.k, problem.row_length, false,
                                                  sampling::TopKTieBreak::None, problem.stream);
    };
}

// The buffers have the sizes that FlashInfer's Python wrapper gives them.
template <typename T>
void add_cluster_modes(const Problem& problem, Modes& modes) {
    const int cached_count = (sampling::MAX_SMEM_CARVEOUT / 2 - int(problem.k + 781) * 4 - 1024) / 16;
    const auto overflow = std::make_shared<DeviceBuffer>(problem.row_count * problem.row_length * 16);
    for (const int cluster_size : {1, 2, 4, 8}) {
        if (cluster_size > 1 && problem.row_length < 8192) break;
        modes.push_back([=](Buffers buffers) {
            const auto [input, groups, values, indices] = buffers;
            sampling::launch_fast_topk_clusters_exact<T, int32_t>(
                static_cast<T*>(input), indices, static_cast<T*>(values), problem.row_length, nullptr,
                overflow->as<int>(), problem.row_length / cluster_size, problem.row_count, problem.row_length,
                problem.k, cached_count, cluster_size, true, problem.k, problem.stream);
            return cudaSuccess;
        });
    }
}

}  // namespace

template <typename T>
Modes create_typed_modes(const Problem& problem) {
    // The other two algorithms give a row at most eight blocks, which cannot win on longer rows.
    constexpr int64_t MAX_LENGTH_FOR_FEW_BLOCKS = 1 << 22;
    Modes modes;
    // A row's blocks keep it in shared memory and wait for each other, so a larger row would deadlock.
    if (problem.row_length * int64_t(sizeof(T)) <= count_resident_shared_bytes()) {
        modes.push_back(create_radix_mode<T>(problem));
    }
    if (problem.k <= sampling::FILTERED_TOPK_MAX_K && problem.k < problem.row_length &&
        problem.row_length <= MAX_LENGTH_FOR_FEW_BLOCKS) {
        modes.push_back(create_filtered_mode<T>(problem));
        // This one requires rows that are aligned to four elements.
        if (problem.row_count == 1 || problem.row_length % 4 == 0) add_cluster_modes<T>(problem, modes);
    }
    return modes;
}

Modes create_modes(const Problem& problem) { return dispatch_on_type<float, __nv_bfloat16>(problem); }
