// Owned device memory.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <vector>

inline void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    // Left in place, the error would be blamed on the next launch.
    cudaGetLastError();
    throw std::runtime_error(cudaGetErrorString(status));
}

class DeviceBuffer {
public:
    explicit DeviceBuffer(size_t bytes) : bytes_(bytes) {
        void* memory = nullptr;
        check(cudaMalloc(&memory, bytes));
        memory_.reset(memory);
    }

    template <typename T>
    DeviceBuffer(const std::vector<T>& values, cudaStream_t stream)
        : DeviceBuffer(values.size() * sizeof(T)) {
        copy_and_wait(as<void>(), values.data(), bytes_, stream);
    }

    size_t bytes() const { return bytes_; }

    template <typename T>
    T* as() const {
        return static_cast<T*>(memory_.get());
    }

    template <typename T>
    T read_first(cudaStream_t stream) const {
        T value;
        copy_and_wait(&value, as<void>(), sizeof value, stream);
        return value;
    }

private:
    struct Free {
        void operator()(void* memory) const { cudaFree(memory); }
    };

    static void copy_and_wait(void* to, const void* from, size_t bytes, cudaStream_t stream) {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
        check(cudaStreamSynchronize(stream));
    }

    std::unique_ptr<void, Free> memory_;
    size_t bytes_;
};
