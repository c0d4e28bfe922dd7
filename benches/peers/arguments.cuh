// What the C++ peers share with the Rust kernels that they are measured against.
#pragma once

#include <cstdint>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// `Arguments` of cuda-minmax-probes.
struct Arguments {
    void* buffers[4];
    uint32_t numbers[4];
};

using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;
using f16 = __half;
using bf16 = __nv_bfloat16;
using f32 = float;
using f64 = double;
using f16x2 = __half2;
using bf16x2 = __nv_bfloat162;
using i16x2 = uint32_t;
using u16x2 = uint32_t;
using i8x4 = uint32_t;
using u8x4 = uint32_t;

// The low bytes of `from`, filled up with zeros.
template <class To, class From> __device__ __forceinline__ To bits_as(From from) {
    To to{};
    memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

__device__ __forceinline__ uint32_t global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
