// Scatter as it is usually written: a fill, and one integer atomic for each element. It does not
// handle NaN.
#include <cuda/cmath>
#include <cuda/std/bit>
#include <cuda/std/limits>
#include <type_traits>

#include "modes.cuh"

namespace {

constexpr uint32_t THREADS_PER_BLOCK = 256;

template <typename T>
__global__ void fill_with_identity(T* values, uint32_t count) {
    using Limits = cuda::std::numeric_limits<T>;
    const uint32_t index = blockIdx.x * THREADS_PER_BLOCK + threadIdx.x;
    if (index < count) values[index] = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

template <typename T>
__global__ void scatter_max(const T* __restrict__ input, const int32_t* __restrict__ groups, T* values, uint32_t count,
                            cuda::fast_mod_div<uint32_t> divisor, uint32_t width) {
    using Signed = std::conditional_t<sizeof(T) == 4, int, long long>;
    using Unsigned = std::make_unsigned_t<Signed>;
    const uint32_t index = blockIdx.x * THREADS_PER_BLOCK + threadIdx.x;
    if (index >= count) return;
    const uint32_t row = index / divisor;
    T* const target = values + (groups[row] * width + (index - row * width));
    const Signed bits = cuda::std::bit_cast<Signed>(input[index]);
    // The bits of negative floats are in descending order.
    if (std::is_integral_v<T> || bits >= 0) {
        atomicMax(reinterpret_cast<Signed*>(target), bits);
    } else {
        atomicMin(reinterpret_cast<Unsigned*>(target), Unsigned(bits));
    }
}

}  // namespace

template <typename T>
Modes create_typed_modes(const Problem& problem) {
    const uint32_t width = problem.row_length;
    const uint32_t count = problem.row_count * width, result_count = problem.group_count * width;
    return {[=](Buffers buffers) {
        T* const values = static_cast<T*>(buffers.values);
        fill_with_identity<<<cuda::ceil_div(result_count, THREADS_PER_BLOCK), THREADS_PER_BLOCK, 0, problem.stream>>>(
            values, result_count);
        scatter_max<<<cuda::ceil_div(count, THREADS_PER_BLOCK), THREADS_PER_BLOCK, 0, problem.stream>>>(
            static_cast<const T*>(buffers.input), buffers.groups, values, count, cuda::fast_mod_div<uint32_t>(width),
            width);
        return cudaSuccess;
    }};
}

Modes create_modes(const Problem& problem) { return dispatch_on_type<float, int64_t, double>(problem); }
