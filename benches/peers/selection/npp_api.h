// The few NPP 13 entry points in use, declared here so that building needs no copy of NPP.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

constexpr int NPP_BORDER_REPLICATE = 2;

struct NppiSize {
    int width, height;
};

struct NppiPoint {
    int x, y;
};

struct NppStreamContext {
    cudaStream_t stream;
    int device;
    int multiprocessor_count;
    int max_threads_per_multiprocessor;
    int max_threads_per_block;
    size_t shared_bytes_per_block;
    int compute_capability_major;
    int compute_capability_minor;
    unsigned int stream_flags;
    int reserved;
};

// Pitches are in bytes. Returns an NppStatus, which is 0 on success.
template <typename T>
using NppFilter = int(const T* input, int input_pitch, NppiSize input_size, NppiPoint input_offset, T* output,
                      int output_pitch, NppiSize output_size, NppiSize window, NppiPoint anchor, int border,
                      NppStreamContext context);

extern "C" {
NppFilter<uint8_t> nppiFilterMaxBorder_8u_C1R_Ctx;
NppFilter<float> nppiFilterMaxBorder_32f_C1R_Ctx;
}
