// TensorRT-LLM's expert router, with and without its prefilter: a warp for each row, as in its
// routing kernels, but with no softmax.
#include <flashinfer/trtllm/fused_moe/RoutingKernelTopK.cuh>

#include "modes.cuh"

namespace topk = moe::dev::routing::topk;

namespace {

constexpr int WARPS_PER_BLOCK = 4;

template <typename T, int ITEMS_PER_LANE, int MAX_K, bool PREFILTERS>
__global__ void __launch_bounds__(32 * WARPS_PER_BLOCK)
    route(const T* input, T* values, int32_t* indices, int row_count, int row_length, int k) {
    __shared__ typename topk::TopKRedType<T>::TypeCmp scratch[WARPS_PER_BLOCK][topk::PrefilterTopKMaxCandidates];
    const auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
    const int lane = threadIdx.x, row = blockIdx.x * WARPS_PER_BLOCK + threadIdx.y;
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
    if (row >= row_count) return;
    const T lowest = T(-INFINITY);
    T scores[ITEMS_PER_LANE], value;
    int32_t experts[ITEMS_PER_LANE], index;
#pragma unroll
    for (int item = 0; item < ITEMS_PER_LANE; ++item) {
        experts[item] = 32 * item + lane;
        scores[item] = experts[item] < row_length ? input[size_t(row) * row_length + experts[item]] : lowest;
    }
    if (!PREFILTERS ||
        !topk::reduceTopKPrefilteredForLane(warp, value, index, scores, experts, lowest, k, scratch[threadIdx.y])) {
        topk::reduceTopKForLane<MAX_K>(warp, value, index, scores, experts, lowest, lane);
    }
    if (lane >= k) return;
    values[size_t(row) * k + lane] = value;
    indices[size_t(row) * k + lane] = index;
}

template <typename T, int ITEMS_PER_LANE, int MAX_K>
Modes create_sized_modes(const Problem& problem) {
    Modes modes;
    for (const auto kernel : {route<T, ITEMS_PER_LANE, MAX_K, false>, route<T, ITEMS_PER_LANE, MAX_K, true>}) {
        modes.push_back([=](Buffers buffers) {
            const auto [input, groups, values, indices] = buffers;
            cudaLaunchAttribute dependent_launch{cudaLaunchAttributeProgrammaticStreamSerialization};
            dependent_launch.val.programmaticStreamSerializationAllowed = 1;
            const dim3 grid((problem.row_count + WARPS_PER_BLOCK - 1) / WARPS_PER_BLOCK), block(32, WARPS_PER_BLOCK);
            const cudaLaunchConfig_t config{grid, block, 0, problem.stream, &dependent_launch, 1};
            return cudaLaunchKernelEx(&config, kernel, static_cast<const T*>(input), static_cast<T*>(values), indices,
                                      int(problem.row_count), int(problem.row_length), int(problem.k));
        });
    }
    return modes;
}

template <typename T, int ITEMS_PER_LANE>
Modes create_modes_by_k(const Problem& problem) {
    if (problem.k <= 4) return create_sized_modes<T, ITEMS_PER_LANE, 4>(problem);
    if (problem.k <= 8) return create_sized_modes<T, ITEMS_PER_LANE, 8>(problem);
    if (problem.k <= 16) return create_sized_modes<T, ITEMS_PER_LANE, 16>(problem);
    if (problem.k <= 32) return create_sized_modes<T, ITEMS_PER_LANE, 32>(problem);
    return {};
}

}  // namespace

template <typename T>
Modes create_typed_modes(const Problem& problem) {
    if (problem.row_length <= 64) return create_modes_by_k<T, 2>(problem);
    if (problem.row_length <= 128) return create_modes_by_k<T, 4>(problem);
    if (problem.row_length <= 256) return create_modes_by_k<T, 8>(problem);
    if (problem.row_length <= 512) return create_modes_by_k<T, 16>(problem);
    if (problem.row_length <= 1024) return create_modes_by_k<T, 32>(problem);
    return {};
}

Modes create_modes(const Problem& problem) { return dispatch_on_type<float, __nv_bfloat16>(problem); }
