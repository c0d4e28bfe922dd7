// Lets CUB's reductions load four halves at once, as they do four 16-bit integers. CUB's own vector
// of halves is aligned to one element, so it is loaded two bytes at a time.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/util_type.cuh>

template <typename Half>
struct alignas(4 * sizeof(Half)) AlignedHalves {
    Half x, y, z, w;

    using BaseType = Half;
    using Type = AlignedHalves;
};

template <>
struct cub::CubVector<__half, 4> : AlignedHalves<__half> {};

template <>
struct cub::CubVector<__nv_bfloat16, 4> : AlignedHalves<__nv_bfloat16> {};
