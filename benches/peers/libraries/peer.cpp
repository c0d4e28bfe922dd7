// Implements peer.h on top of `create_call`, and keeps exceptions from crossing it.
#include "peer.h"

#include <cstdio>
#include <exception>

#include "call.h"

namespace {

void report(const std::exception& error) { std::fprintf(stderr, "peer: %s\n", error.what()); }

bool is_valid(Shape shape) {
    return shape.rows > 0 && shape.cols > 0 &&
           shape.rows <= std::numeric_limits<int64_t>::max() / shape.cols;
}

}  // namespace

void* peer_create(const char* peer, const char* op, const char* type, int64_t rows, int64_t cols,
                  cudaStream_t stream) try {
    const Shape shape{rows, cols};
    return is_valid(shape) ? create_call({peer, op, type, shape, stream}).release() : nullptr;
} catch (const std::exception& error) {
    report(error);
    return nullptr;
}

int peer_enqueue(void* call, const void* input, void* clamp_output) try {
    return static_cast<Call*>(call)->enqueue(input, clamp_output);
} catch (const std::exception& error) {
    report(error);
    return -1;
}

int peer_first_index(void* call, int64_t* index) try {
    const std::optional<int64_t> found = static_cast<Call*>(call)->first_index();
    if (!found) return 1;
    *index = *found;
    return 0;
} catch (const std::exception& error) {
    report(error);
    return -1;
}

void peer_destroy(void* call) { delete static_cast<Call*>(call); }
