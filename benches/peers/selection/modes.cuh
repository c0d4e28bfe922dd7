// The C interface of a selection peer's library. A peer lists every mode in which it can run a
// problem, and the benchmark reports the fastest. Each library includes this file once.
#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <string_view>
#include <vector>

#include "../libraries/device_buffer.h"

// An operation on a dense row-major matrix. `selection/native.rs` has the same layout. The strings
// are valid only in `create_modes`, and a parameter that the operation lacks is 0.
struct Problem {
    const char* peer;
    const char* operation;
    const char* type;
    cudaStream_t stream;
    int64_t row_count;
    int64_t row_length;
    int64_t k;
    int64_t group_count;
    int64_t max_segment_length;
    int64_t window_height;
    int64_t window_width;
};

// Device addresses for one call.
struct Buffers {
    void* input;
    // The segments' offsets, or each row's group.
    const int32_t* groups;
    void* values;
    int32_t* indices;
};

// Enqueues one call without allocating or waiting, so that a stream capture can record it. Returns
// the library's own status code, which is 0 on success.
using Mode = std::function<int(Buffers)>;
using Modes = std::vector<Mode>;

// The peer defines both. They throw if an allocation fails.
Modes create_modes(const Problem& problem);
template <typename T>
Modes create_typed_modes(const Problem& problem);

inline const char* get_type_name(uint8_t*) { return "u8"; }
inline const char* get_type_name(int64_t*) { return "i64"; }
inline const char* get_type_name(__nv_bfloat16*) { return "bf16"; }
inline const char* get_type_name(float*) { return "f32"; }
inline const char* get_type_name(double*) { return "f64"; }

// No modes if `problem.type` is not one of the listed types.
template <typename T, typename... Others>
Modes dispatch_on_type(const Problem& problem) {
    if (std::string_view(problem.type) == get_type_name(static_cast<T*>(nullptr))) return create_typed_modes<T>(problem);
    if constexpr (sizeof...(Others) > 0) return dispatch_on_type<Others...>(problem);
    return {};
}

#pragma GCC visibility push(default)
extern "C" {

// Null on failure, with the cause on standard error.
void* modes_create(const Problem* problem) try {
    return new Modes(create_modes(*problem));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", problem->peer, error.what());
    return nullptr;
}

size_t modes_count(void* modes) { return static_cast<Modes*>(modes)->size(); }

int modes_enqueue(void* modes, size_t mode, void* input, const int32_t* groups, void* values, int32_t* indices) try {
    const int status = (*static_cast<Modes*>(modes))[mode]({input, groups, values, indices});
    const cudaError_t launch_status = cudaGetLastError();
    return status != 0 ? status : launch_status;
} catch (const std::exception& error) {
    std::fprintf(stderr, "mode %zu: %s\n", mode, error.what());
    return cudaErrorUnknown;
}

void modes_destroy(void* modes) { delete static_cast<Modes*>(modes); }
}
#pragma GCC visibility pop
