// What a library implements to stand behind peer.h.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>

struct Shape {
    int64_t rows;
    int64_t cols;

    int64_t count() const { return rows * cols; }
};

inline bool fits_int32(int64_t count) { return count <= std::numeric_limits<int32_t>::max(); }

struct Request {
    std::string_view peer;
    std::string_view op;
    std::string_view type;
    Shape shape;
    cudaStream_t stream;
};

class Call {
public:
    virtual ~Call() = default;

    // Returns the library's own status code, which is 0 on success.
    virtual int enqueue(const void* input, void* clamp_output) = 0;

    virtual std::optional<int64_t> first_index() const { return std::nullopt; }
};

// Null if the library has no such call. Throws if preparing it fails.
std::unique_ptr<Call> create_call(const Request& request);
