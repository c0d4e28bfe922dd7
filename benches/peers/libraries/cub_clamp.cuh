// Clamp by cub::DeviceTransform.
#pragma once

#include <cub/device/device_transform.cuh>
#include <cuda/functional>
#include <cuda/std/limits>

#include "call.h"

template <typename T>
struct Clamp {
    T low;
    T high;

    __device__ T operator()(T value) const {
        return cuda::minimum<T>{}(cuda::maximum<T>{}(value, low), high);
    }
};

// CUB takes its vectorised and bulk-copy paths only for an operator that ignores addresses.
template <typename T>
struct cuda::proclaims_copyable_arguments<Clamp<T>> : cuda::std::true_type {};

template <typename T>
class CubClamp final : public Call {
public:
    explicit CubClamp(const Request& request)
        : count_(request.shape.count()), stream_(request.stream) {}

    int enqueue(const void* input, void* clamp_output) override {
        constexpr float low = cuda::std::numeric_limits<T>::is_signed ? -1.0f : 0.0f;
        return cub::DeviceTransform::Transform(
            static_cast<const T*>(input), static_cast<T*>(clamp_output), count_,
            Clamp<T>{static_cast<T>(low), static_cast<T>(1.0f)}, stream_);
    }

private:
    int64_t count_;
    cuda::stream_ref stream_;
};
