// The loop of cuda-minmax-probes' `timing/chains.rs`, which describes the buffers.
#pragma once

#include <type_traits>

#include "arguments.cuh"

template <class T> struct Step {
    T result;
    uint32_t extra;
};

template <class T, class Function> __device__ __forceinline__ void chain(Arguments arguments, Function step) {
    using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    const uint64_t* seeds = static_cast<uint64_t*>(arguments.buffers[0]) + 2 * size_t(global_thread());
    const uint64_t* bounds = static_cast<uint64_t*>(arguments.buffers[1]);
    const Bits multiplier = seeds[0], addend = seeds[1];
    const T lo = bits_as<T>(bounds[0]), hi = bits_as<T>(bounds[1]);
    T x = bits_as<T>(addend);
#pragma unroll 1
    for (uint32_t round = 0; round < arguments.numbers[0]; ++round) {
#pragma unroll
        for (int n = 0; n < 16; ++n) {
            const Step<T> done = step(x, lo, hi);
            x = bits_as<T>(Bits(bits_as<Bits>(done.result) * multiplier + (addend ^ done.extra)));
        }
    }
    static_cast<uint64_t*>(arguments.buffers[2])[global_thread()] = bits_as<uint64_t>(x);
}
