// Gives a CUB algorithm its temporary storage.
#pragma once

#include <algorithm>

#include "modes.cuh"

// `call` takes (storage, storage_bytes, buffers), and only sets `storage_bytes` if `storage` is null.
template <typename Call>
Mode bind_storage(Call call) {
    size_t bytes = 0;
    check(call(nullptr, bytes, Buffers{}));
    // An empty allocation is null, which would turn every call into a size query.
    return [call, storage = std::make_shared<DeviceBuffer>(std::max<size_t>(bytes, 1))](Buffers buffers) {
        size_t bytes = storage->bytes();
        return call(storage->template as<void>(), bytes, buffers);
    };
}
