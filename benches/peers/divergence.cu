// Clamp and a warp's maximum on CUDA C++'s intrinsics, in the loop of `chain.cuh`.
#include "chain.cuh"

template <class T, class Pick> __device__ T ladder(T x, Pick pick) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) x = pick(x, __shfl_xor_sync(~0u, x, distance));
    return x;
}

#define CHAIN(job, T, expression)                                                     \
    extern "C" __global__ void job##__cpp__##T(Arguments arguments) {                 \
        chain<T>(arguments, [](T x, T lo, T hi) { return Step<T>{expression, 0}; });  \
    }
#define WARP_MAX(T, greatest) CHAIN(warp_max, T, ladder(x, [](T a, T b) { return greatest(a, b); }))

// C++ has no f32 or f64 intrinsic that keeps a NaN, so these two do less than a clamp should.
CHAIN(clamp, f32, fminf(fmaxf(x, lo), hi))
CHAIN(clamp, f64, fmin(fmax(x, lo), hi))
CHAIN(clamp, f16, __hmin_nan(__hmax_nan(x, lo), hi))
CHAIN(clamp, bf16, __hmin_nan(__hmax_nan(x, lo), hi))
CHAIN(clamp, i32, min(max(x, lo), hi))

WARP_MAX(f32, fmaxf)
WARP_MAX(f64, fmax)
WARP_MAX(f16, __hmax)
WARP_MAX(bf16, __hmax)
#if __CUDA_ARCH__ >= 800
CHAIN(warp_max, i32, __reduce_max_sync(~0u, x))
#else
WARP_MAX(i32, max)
#endif
