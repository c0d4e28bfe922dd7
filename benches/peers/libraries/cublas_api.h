// The few cuBLAS 13 entry points in use, declared here so that building needs no copy of cuBLAS.
// Each returns a cublasStatus_t, which is 0 on success.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

struct cublasContext;

constexpr int CUBLAS_POINTER_MODE_DEVICE = 1;

// Writes a 1-based index.
template <typename T, typename Index>
using CublasSearch = int(cublasContext* handle, Index count, const T* input, Index stride,
                         Index* result);

extern "C" {
int cublasCreate_v2(cublasContext** handle);
int cublasDestroy_v2(cublasContext* handle);
int cublasSetStream_v2(cublasContext* handle, cudaStream_t stream);
int cublasSetPointerMode_v2(cublasContext* handle, int mode);
int cublasSetWorkspace_v2(cublasContext* handle, void* workspace, size_t bytes);
const char* cublasGetStatusString(int status);

CublasSearch<float, int32_t> cublasIsamin_v2, cublasIsamax_v2;
CublasSearch<float, int64_t> cublasIsamin_v2_64, cublasIsamax_v2_64;
CublasSearch<double, int32_t> cublasIdamin_v2, cublasIdamax_v2;
CublasSearch<double, int64_t> cublasIdamin_v2_64, cublasIdamax_v2_64;
}
