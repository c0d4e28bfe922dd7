// The C interface that every peer library exports. Calls run in the caller's current context.
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#pragma GCC visibility push(default)
extern "C" {

// Prepares `op` on a dense row-major matrix, with all the device memory that it needs.
// Null if the peer has no such op, type or shape, or if preparing fails (standard error says why).
void* peer_create(const char* peer, const char* op, const char* type, int64_t rows, int64_t cols,
                  cudaStream_t stream);

// Enqueues one call without allocating or waiting, so a stream capture can hold it. 0 on success.
// Only clamp writes to `clamp_output`.
int peer_enqueue(void* call, const void* input, void* clamp_output);

// Waits for the stream and gives the 0-based index found for the first row (for iaminmax, the
// maximum's). Non-zero if the op finds no index.
int peer_first_index(void* call, int64_t* index);

void peer_destroy(void* call);
}
#pragma GCC visibility pop
