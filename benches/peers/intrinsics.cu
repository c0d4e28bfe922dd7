// CUDA C++'s own intrinsics, as probes with the names and the records of the Rust ones.
// A probe is here only where C++ has intrinsics that give the same result.
#include <cuda_fp8.h>

#include "arguments.cuh"

struct Record {
    alignas(16) char slots[5][16];
};

#define PROBE_TO(function, type, Type, expression)                                 \
    extern "C" __global__ void function##__##type(Arguments arguments) {           \
        auto& slots = static_cast<Record*>(arguments.buffers[0])[global_thread()].slots; \
        [[maybe_unused]] Type a = *reinterpret_cast<Type*>(slots[0]);              \
        [[maybe_unused]] Type b = *reinterpret_cast<Type*>(slots[1]);              \
        [[maybe_unused]] Type c = *reinterpret_cast<Type*>(slots[2]);              \
        [[maybe_unused]] bool* flags = reinterpret_cast<bool*>(slots[4]);          \
        auto result = expression;                                                  \
        *reinterpret_cast<decltype(result)*>(slots[3]) = result;                   \
    }
#define PROBE(function, type, expression) PROBE_TO(function, type, type, type(expression))

#define IGNORING_NAN(type, least, greatest)                 \
    PROBE(min, type, least(a, b))                           \
    PROBE(max, type, greatest(a, b))                        \
    PROBE(clamp_number, type, least(greatest(a, b), c))
#define OF_THREE(type, least, greatest)                     \
    PROBE(min3, type, least(least(a, b), c))                \
    PROBE(max3, type, greatest(greatest(a, b), c))
#define PROPAGATING_NAN(type, least, greatest)              \
    PROBE(minimum, type, least(a, b))                       \
    PROBE(maximum, type, greatest(a, b))                    \
    PROBE(clamp, type, least(greatest(a, b), c))            \
    PROBE(relu, type, greatest(a, bits_as<type>(0)))

#define INTEGER(type, least, greatest) IGNORING_NAN(type, least, greatest) PROPAGATING_NAN(type, least, greatest)
#define PLAIN_INTEGER(type, least, greatest) INTEGER(type, least, greatest) OF_THREE(type, least, greatest)
#define HALF(type, least, greatest)                                                 \
    IGNORING_NAN(type, least, greatest) OF_THREE(type, least, greatest)             \
    PROPAGATING_NAN(type, least##_nan, greatest##_nan)

PLAIN_INTEGER(i8, min, max)
PLAIN_INTEGER(u8, min, max)
PLAIN_INTEGER(i16, min, max)
PLAIN_INTEGER(u16, min, max)
PLAIN_INTEGER(i64, min, max)
PLAIN_INTEGER(u64, min, max)
PLAIN_INTEGER(i8x4, __vmins4, __vmaxs4)
PLAIN_INTEGER(u8x4, __vminu4, __vmaxu4)
INTEGER(i32, min, max)
INTEGER(u32, min, max)
INTEGER(i16x2, __vmins2, __vmaxs2)
INTEGER(u16x2, __vminu2, __vmaxu2)
HALF(f16, __hmin, __hmax)
HALF(bf16, __hmin, __hmax)
HALF(f16x2, __hmin2, __hmax2)
HALF(bf16x2, __hmin2, __hmax2)
IGNORING_NAN(f32, fminf, fmaxf)
OF_THREE(f32, fminf, fmaxf)
IGNORING_NAN(f64, fmin, fmax)
OF_THREE(f64, fmin, fmax)

#define DPX(type, suffix)                                   \
    PROBE(min3, type, __vimin3_##suffix(a, b, c))           \
    PROBE(max3, type, __vimax3_##suffix(a, b, c))           \
    PROBE(add_min, type, __viaddmin_##suffix(a, b, c))      \
    PROBE(add_max, type, __viaddmax_##suffix(a, b, c))
#define DPX_RELU(type, suffix)                                          \
    PROBE(min_relu, type, __vimin_##suffix##_relu(a, b))                \
    PROBE(max_relu, type, __vimax_##suffix##_relu(a, b))                \
    PROBE(min3_relu, type, __vimin3_##suffix##_relu(a, b, c))           \
    PROBE(max3_relu, type, __vimax3_##suffix##_relu(a, b, c))           \
    PROBE(add_min_relu, type, __viaddmin_##suffix##_relu(a, b, c))      \
    PROBE(add_max_relu, type, __viaddmax_##suffix##_relu(a, b, c))
#define DPX_FLAGS(type, suffix, ...)                                    \
    PROBE(min_flagged, type, __vibmin_##suffix(a, b, __VA_ARGS__))      \
    PROBE(max_flagged, type, __vibmax_##suffix(a, b, __VA_ARGS__))

DPX(i32, s32)
DPX(u32, u32)
DPX(i16x2, s16x2)
DPX(u16x2, u16x2)
DPX_RELU(i32, s32)
DPX_RELU(i16x2, s16x2)
DPX_FLAGS(i32, s32, flags)
DPX_FLAGS(u32, u32, flags)
DPX_FLAGS(i16x2, s16x2, flags + 1, flags)
DPX_FLAGS(u16x2, u16x2, flags + 1, flags)

PROBE(saturate, f32, __saturatef(a))
PROBE(saturate, f16, __hadd_sat(a, bits_as<f16>(0)))
PROBE(saturate, f16x2, __hadd2_sat(a, bits_as<f16x2>(0)))
PROBE(saturate, bf16, __hadd_sat(a, bits_as<bf16>(0)))
PROBE(saturate, bf16x2, __hadd2_sat(a, bits_as<bf16x2>(0)))
PROBE(magnitude, i32, abs(a))
PROBE(magnitude, i64, llabs(a))
PROBE(magnitude, i16x2, __vabs2(a))
PROBE(magnitude, i8x4, __vabs4(a))
PROBE(magnitude, f32, fabsf(a))
PROBE(magnitude, f64, fabs(a))
PROBE(magnitude, f16x2, __habs2(a))
PROBE(magnitude, bf16x2, __habs2(a))

PROBE_TO(narrow_e4m3, f32, f32, __nv_fp8_e4m3(a).__x)
PROBE_TO(narrow_e4m3, f16, f16, __nv_fp8_e4m3(a).__x)
PROBE_TO(narrow_e4m3, bf16, bf16, __nv_fp8_e4m3(a).__x)
PROBE_TO(narrow_e5m2, f32, f32, __nv_fp8_e5m2(a).__x)
PROBE_TO(narrow_e4m3_a4, f32_a4, float4, __nv_fp8x4_e4m3(a).__x)
