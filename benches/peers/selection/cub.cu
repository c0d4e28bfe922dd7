// CUB's segmented reductions and scans. The peer `cub` makes the public calls. `cub-hinted` makes the
// internal calls behind them, which can also be told that segments are short.
#include "../libraries/cub_half_vectors.cuh"
#include "cub_scans.cuh"
#include "cub_segments.cuh"

template <typename T>
Modes create_typed_modes(const Problem& problem) {
    const bool is_hinted = std::string_view(problem.peer) == "cub-hinted";
    const std::string_view operation = problem.operation;
    if (operation == "scan") return is_hinted ? create_hinted_scan_modes<T>(problem) : create_scan_modes<T>(problem);
    if (operation == "segmax") return create_segment_max_modes<T>(problem, is_hinted);
    return create_segment_argmax_modes<T>(problem, is_hinted);
}

Modes create_modes(const Problem& problem) {
    return dispatch_on_type<uint8_t, __nv_bfloat16, float, int64_t, double>(problem);
}
