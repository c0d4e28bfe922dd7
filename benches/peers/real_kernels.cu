// The kernels of examples/real-kernels in CUDA C++ with its intrinsics: the same algorithms,
// parameters and launch shapes, which the Rust sources describe.
#include <cuda_fp8.h>

#include <cub/block/block_reduce.cuh>

#include "arguments.cuh"

extern "C" __global__ void ray_box__cpp__f32(const float4* rays, const float4* boxes, float* distances, u32 count) {
    const float4 origin = rays[2 * size_t(global_thread())], reciprocal = rays[2 * size_t(global_thread()) + 1];
    float nearest = INFINITY;
#pragma unroll 4
    for (u32 index = 0; index < count; ++index) {
        const float4 low = boxes[2 * size_t(index)], high = boxes[2 * size_t(index) + 1];
        float enter = 0, leave = nearest;
        for (auto axis : {&float4::x, &float4::y, &float4::z}) {
            const float a = (low.*axis - origin.*axis) * reciprocal.*axis;
            const float b = (high.*axis - origin.*axis) * reciprocal.*axis;
            enter = fmaxf(enter, fminf(a, b));
            leave = fminf(leave, fmaxf(a, b));
        }
        if (enter <= leave) nearest = enter;
    }
    distances[global_thread()] = nearest;
}

template <class Word> struct Three {
    Word low, middle, high;
};

// Sixteen bytes of pixels, as words of two 16-bit lanes. `pair` gives the word of pixels 2n and
// 2n + 1; the fifth word of its input holds the two pixels after the strip.
struct BytePixels {
    using Pixel = u8;
    using Word = u32;
    using Margin = u16;
    static constexpr int WORDS = 8;
    static __device__ Word least(Word a, Word b) { return __vminu2(a, b); }
    static __device__ Word greatest(Word a, Word b) { return __vmaxu2(a, b); }
    static __device__ Word pair(const u32* in, int n) { return __byte_perm(in[n / 2], 0, n % 2 ? 0x4342 : 0x4140); }
    static __device__ u32 pack(const Word* words, int n) { return __byte_perm(words[2 * n], words[2 * n + 1], 0x6420); }
};

struct HalfPixels {
    using Pixel = f16;
    using Word = f16x2;
    using Margin = u32;
    static constexpr int WORDS = 4;
    static __device__ Word least(Word a, Word b) { return __hmin2(a, b); }
    static __device__ Word greatest(Word a, Word b) { return __hmax2(a, b); }
    static __device__ Word pair(const u32* in, int n) { return bits_as<Word>(in[n]); }
    static __device__ u32 pack(const Word* words, int n) { return bits_as<u32>(words[n]); }
};

template <class P, class Word> __device__ Three<Word> sort(Word a, Word b, Word c) {
    const Word low = P::least(a, b), high = P::greatest(a, b);
    return {P::least(low, c), P::greatest(low, P::least(high, c)), P::greatest(high, c)};
}

template <class P> __device__ void median(const typename P::Pixel* image, typename P::Pixel* out, size_t width) {
    using Word = typename P::Word;
    constexpr int ROWS = 8, STRIP = 2 * P::WORDS;
    const size_t x = STRIP * size_t(global_thread()), top = ROWS * blockIdx.y;
    Three<Word> rows[3][P::WORDS];
#pragma unroll
    for (int y = 0; y < ROWS + 2; ++y) {
        const auto* row = image + (top + y) * (width + STRIP) + x;
        const uint4 own = *reinterpret_cast<const uint4*>(row);
        const u32 in[] = {own.x, own.y, own.z, own.w, *reinterpret_cast<const typename P::Margin*>(row + STRIP)};
        Word medians[P::WORDS];
#pragma unroll
        for (int n = 0; n < P::WORDS; ++n) {
            const Word first = P::pair(in, n), third = P::pair(in, n + 1);
            const Word second = bits_as<Word>(__byte_perm(bits_as<u32>(first), bits_as<u32>(third), 0x5432));
            rows[y % 3][n] = sort<P>(first, second, third);
            if (y < 2) continue;
            const Three<Word> a = rows[(y + 1) % 3][n], b = rows[(y + 2) % 3][n], c = rows[y % 3][n];
            medians[n] = sort<P>(P::greatest(P::greatest(a.low, b.low), c.low),
                                 sort<P>(a.middle, b.middle, c.middle).middle,
                                 P::least(P::least(a.high, b.high), c.high)).middle;
        }
        if (y < 2) continue;
        *reinterpret_cast<uint4*>(out + (top + y - 2) * width + x) =
            make_uint4(P::pack(medians, 0), P::pack(medians, 1), P::pack(medians, 2), P::pack(medians, 3));
    }
}

extern "C" __global__ void median__cpp__u8(const u8* image, u8* out, u32 width) { median<BytePixels>(image, out, width); }
extern "C" __global__ void median__cpp__f16(const f16* image, f16* out, u32 width) { median<HalfPixels>(image, out, width); }

struct alignas(16) Eight {
    bf16x2 pairs[4];
    __device__ static Eight load(const bf16* from) { return bits_as<Eight>(*reinterpret_cast<const uint4*>(from)); }
};

// For rows of 4,096.
extern "C" __global__ void quantise__cpp__bf16(const bf16* input, i8* out, float* scales, u32 width) {
    using Reduce = cub::BlockReduce<u32, 256>;
    __shared__ Reduce::TempStorage storage;
    __shared__ u32 largest;
    const size_t first = size_t(blockIdx.x) * width + 16 * threadIdx.x;
    const Eight values[] = {Eight::load(input + first), Eight::load(input + first + 8)};
    bf16x2 most = __habs2(values[0].pairs[0]);
#pragma unroll
    for (int n = 1; n < 8; ++n) most = __hmax2(most, __habs2(values[n / 4].pairs[n % 4]));
    const u32 own = __float_as_uint(__bfloat162float(__hmax(most.x, most.y)));
    const u32 best = Reduce(storage).Reduce(own, cuda::maximum<>{});
    if (threadIdx.x == 0) largest = best;
    __syncthreads();
    const float scale = __uint_as_float(largest) * (1.0f / 127), factor = 1 / scale;
    u32 packed[4];
#pragma unroll
    for (int n = 0; n < 4; ++n) {
        const float2 a = __bfloat1622float2(values[n / 2].pairs[n % 2 * 2]);
        const float2 b = __bfloat1622float2(values[n / 2].pairs[n % 2 * 2 + 1]);
        // The scale keeps every product within a byte, so nothing needs clamping.
        const auto two = [&](float2 x) { return __byte_perm(__float2int_rn(x.x * factor), __float2int_rn(x.y * factor), 0x40); };
        packed[n] = __byte_perm(two(a), two(b), 0x5410);
    }
    *reinterpret_cast<uint4*>(out + first) = make_uint4(packed[0], packed[1], packed[2], packed[3]);
    if (threadIdx.x == 0) scales[blockIdx.x] = scale;
}

extern "C" __global__ void quantise_fp8__cpp__bf16(const bf16* input, u8* out, float* scales, u32 len) {
    const size_t first = size_t(global_thread()) * 8;
    if (first >= len) return;
    const Eight values = Eight::load(input + first);
    bf16x2 most = __habs2(values.pairs[0]);
#pragma unroll
    for (int n = 1; n < 4; ++n) most = __hmax2(most, __habs2(values.pairs[n]));
    float largest = __bfloat162float(__hmax(most.x, most.y));
#pragma unroll
    for (int distance = 1; distance < 16; distance *= 2) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, distance));
    const float scale = fmaxf(largest, 1e-10f) * (1.0f / 448), factor = 1 / scale;
    u32 packed[2];
#pragma unroll
    for (int n = 0; n < 2; ++n) {
        const float2 a = __bfloat1622float2(values.pairs[2 * n]), b = __bfloat1622float2(values.pairs[2 * n + 1]);
        packed[n] = __nv_fp8x4_e4m3(make_float4(a.x * factor, a.y * factor, b.x * factor, b.y * factor)).__x;
    }
    *reinterpret_cast<uint2*>(out + first) = make_uint2(packed[0], packed[1]);
    if (first % 128 == 0) scales[first / 128] = scale;
}

extern "C" __global__ void __launch_bounds__(1024) greedy__cpp__bf16(const bf16* logits, u32* tokens, u32 vocabulary) {
    using Best = cub::KeyValuePair<u32, float>;
    using Reduce = cub::BlockReduce<Best, 1024>;
    __shared__ Reduce::TempStorage storage;
    logits += size_t(blockIdx.x) * vocabulary;
    const u32 last = vocabulary / 8 - 1;
    Best best{0, -INFINITY};
    for (u32 first = threadIdx.x; first <= last; first += 4 * 1024) {
#pragma unroll
        for (int step = 0; step < 4; ++step) {
            const u32 run = min(first + step * 1024, last);
            const Eight eight = Eight::load(logits + 8 * size_t(run));
            const bf16x2 two = __hmax2(__hmax2(__hmax2(eight.pairs[0], eight.pairs[1]), eight.pairs[2]), eight.pairs[3]);
            const float logit = __bfloat162float(__hmax(two.x, two.y));
            if (logit > best.value) best = {run, logit};
        }
    }
    best = Reduce(storage).Reduce(best, cub::ArgMax{});
    if (threadIdx.x != 0) return;
    const Eight eight = Eight::load(logits + 8 * size_t(best.key));
    u32 place = 7;
#pragma unroll
    for (int n = 6; n >= 0; --n) {
        if (__bfloat162float(n % 2 ? eight.pairs[n / 2].y : eight.pairs[n / 2].x) == best.value) place = n;
    }
    tokens[blockIdx.x] = 8 * best.key + place;
}

__device__ constexpr u32 splat(i16 value) { return u16(value) * 0x10001u; }

extern "C" __global__ void smith_waterman__cpp__i16(const i16* query, const u32* subjects, u32* scores, u32 length) {
    constexpr int QUERY = 32, MATCH = 2, MISMATCH = -3, OPEN = -5, EXTEND = -2;
    const size_t threads = gridDim.x * blockDim.x;
    u32 read[QUERY], left[QUERY] = {}, gap_across[QUERY] = {}, best = 0;
#pragma unroll
    for (int row = 0; row < QUERY; ++row) read[row] = splat(query[row]);
    for (u32 place = 0; place < length; ++place) {
        const u32 letter = subjects[place * threads + global_thread()];
        u32 diagonal = 0, above = 0, gap_down = 0;
#pragma unroll
        for (int row = 0; row < QUERY; ++row) {
            gap_across[row] = __viaddmax_s16x2(gap_across[row], splat(EXTEND), left[row]);
            gap_down = __viaddmax_s16x2(gap_down, splat(EXTEND), above);
            const u32 score = __viaddmax_s16x2(~(read[row] ^ letter), splat(MATCH + 1), splat(MISMATCH));
            above = __viaddmax_s16x2(__vmaxs2(gap_across[row], gap_down), splat(OPEN), __viaddmax_s16x2(diagonal, score, 0));
            diagonal = left[row];
            left[row] = above;
            best = __vmaxs2(best, above);
        }
    }
    scores[global_thread()] = best;
}

// The network that `cuda_minmax::median` uses for 25 inputs, in the encoding of its networks.rs.
template <int STEP = 0> __device__ __forceinline__ void sort25(f16x2 (&items)[25]) {
    constexpr char NETWORK[] =
        "0123456789abcdefghijklmn021346578a9bcedfgihjlmno041526378c9daebfilknmo08192a3b4c5d6e7fgkhm"
        "joln1i3l5n6jbefo1g3h697bdjen012g387kadbmfn125a7iblfkjm47569iahbcdlefjkmn34789abgchdijlkm13"
        "245b6g798acdejfi2357698bagcefh3546789bacdefghi47689abcdfeghjil456789abcdefghijkl";
    if constexpr (NETWORK[2 * STEP] != 0) {
        constexpr char LOW_DIGIT = NETWORK[2 * STEP], HIGH_DIGIT = NETWORK[2 * STEP + 1];
        f16x2& low = items[LOW_DIGIT - (LOW_DIGIT <= '9' ? '0' : 'a' - 10)];
        f16x2& high = items[HIGH_DIGIT - (HIGH_DIGIT <= '9' ? '0' : 'a' - 10)];
        const f16x2 least = __hmin2(low, high);
        high = __hmax2(low, high);
        low = least;
        sort25<STEP + 1>(items);
    }
}

extern "C" __global__ void median5x5__cpp__f16(const u32* image, f16x2* output, u32 width) {
    const size_t x = global_thread(), y = blockIdx.y;
    f16x2 windows[25];
#pragma unroll
    for (int item = 0; item < 25; ++item) {
        const u32* pairs = image + (y + item / 5) * (width / 2 + 2) + x + item % 5 / 2;
        windows[item] = bits_as<f16x2>(item % 5 % 2 ? __byte_perm(pairs[0], pairs[1], 0x5432) : pairs[0]);
    }
    sort25(windows);
    output[y * (width / 2) + x] = windows[12];
}

// A score and its expert share one key. Each lane sorts its keys, and the lane that wins a rank pops one.
extern "C" __global__ void router__cpp__bf16(const bf16* scores, u32* selected, u32 token_count) {
    const u32 token = global_thread() / 32, lane = threadIdx.x % 32;
    if (token >= token_count) return;
    const Eight eight = Eight::load(scores + 8 * size_t(global_thread()));
    i32 keys[8], result = 0;
#pragma unroll
    for (int item = 0; item < 8; ++item) {
        const u32 pair = bits_as<u32>(eight.pairs[item / 2]);
        const i32 bits = __byte_perm(pair, 0xffff - 8 * lane - item, item % 2 ? 0x3254 : 0x1054);
        keys[item] = bits ^ (bits >> 31 & 0x7fff0000);
    }
    constexpr char NETWORK[] = "02134657041526370123456724351436123456";
#pragma unroll
    for (int step = 0; step < 19; ++step) {
        i32 &first = keys[NETWORK[2 * step] - '0'], &second = keys[NETWORK[2 * step + 1] - '0'];
        const i32 greatest = max(first, second);
        second = min(first, second);
        first = greatest;
    }
#pragma unroll
    for (int rank = 0; rank < 8; ++rank) {
#if __CUDA_ARCH__ >= 800
        const i32 winner = __reduce_max_sync(~0u, keys[0]);
#else
        i32 winner = keys[0];
        for (int distance = 1; distance < 32; distance *= 2) winner = max(winner, __shfl_xor_sync(~0u, winner, distance));
#endif
        if (lane == rank) result = winner;
        const bool has_won = keys[0] == winner;
#pragma unroll
        for (int item = 0; item < 7; ++item) keys[item] = has_won ? keys[item + 1] : keys[item];
    }
    if (lane < 8) selected[8 * size_t(token) + lane] = ~result & 0xffff;
}
