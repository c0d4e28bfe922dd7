// Gives a CUB algorithm its temporary storage and its output.
#pragma once

#include <cuda/std/utility>
#include <cub/util_type.cuh>

#include <algorithm>
#include <utility>

#include "call.h"
#include "device_buffer.h"

// The index in each kind of result. Plain values have none.
template <typename Result>
std::optional<int64_t> index_in(const Result&) {
    return std::nullopt;
}

template <typename Index, typename T>
std::optional<int64_t> index_in(const cub::KeyValuePair<Index, T>& result) {
    return result.key;
}

template <typename Index, typename T>
std::optional<int64_t> index_in(const cuda::std::pair<Index, T>& result) {
    return result.first;
}

// `Reduce` is called as CUB's algorithms are, with (storage, storage_bytes, input, results), and
// like them only sets `storage_bytes` when `storage` is null.
template <typename T, typename Result, typename Reduce>
class CubReduction final : public Call {
public:
    CubReduction(int64_t result_count, cudaStream_t stream, Reduce reduce)
        : reduce_(std::move(reduce)),
          stream_(stream),
          results_(result_count * sizeof(Result)),
          storage_(storage_bytes()) {}

    int enqueue(const void* input, void*) override {
        size_t bytes = storage_.bytes();
        return reduce_(storage_.as<void>(), bytes, static_cast<const T*>(input),
                       results_.as<Result>());
    }

    std::optional<int64_t> first_index() const override {
        return index_in(results_.read_first<Result>(stream_));
    }

private:
    size_t storage_bytes() const {
        size_t bytes = 0;
        check(reduce_(nullptr, bytes, nullptr, results_.as<Result>()));
        // An empty allocation is null, which would turn every call into a size query.
        return std::max<size_t>(bytes, 1);
    }

    Reduce reduce_;
    cudaStream_t stream_;
    DeviceBuffer results_;
    DeviceBuffer storage_;
};

template <typename T, typename Result, typename Reduce>
std::unique_ptr<Call> cub_reduction(int64_t result_count, cudaStream_t stream, Reduce reduce) {
    return std::make_unique<CubReduction<T, Result, Reduce>>(result_count, stream,
                                                             std::move(reduce));
}
