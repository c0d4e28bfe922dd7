// The peers `cub` and `cub-offsets`. One translation unit, since parsing CUB is slow.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "call.h"
#include "cub_clamp.cuh"
#include "cub_half_vectors.cuh"
#include "cub_rows.cuh"
#include "cub_whole.cuh"

namespace {

template <typename T>
std::unique_ptr<Call> create_typed_call(const Request& request) {
    const bool by_row = request.op.substr(0, 3) == "row";
    if (request.peer == "cub-offsets" && by_row) return create_offset_row_reduction<T>(request);
    if (request.peer != "cub") return nullptr;
    if (request.op == "clamp") return std::make_unique<CubClamp<T>>(request);
    return by_row ? create_fixed_size_row_reduction<T>(request)
                  : create_whole_reduction<T>(request);
}

}  // namespace

std::unique_ptr<Call> create_call(const Request& request) {
    if (request.type == "i8") return create_typed_call<int8_t>(request);
    if (request.type == "u8") return create_typed_call<uint8_t>(request);
    if (request.type == "i32") return create_typed_call<int32_t>(request);
    if (request.type == "i64") return create_typed_call<int64_t>(request);
    if (request.type == "f16") return create_typed_call<__half>(request);
    if (request.type == "bf16") return create_typed_call<__nv_bfloat16>(request);
    if (request.type == "f32") return create_typed_call<float>(request);
    if (request.type == "f64") return create_typed_call<double>(request);
    return nullptr;
}
