// NPP's maximum filter, with the whole window and as one pass for each axis.
#include "modes.cuh"
#include "npp_api.h"

namespace {

// Elements times window area. A larger call would take seconds, and two passes would beat it.
constexpr int64_t MAX_COMPARISON_COUNT = int64_t{1} << 39;

NppStreamContext create_context(cudaStream_t stream) {
    NppStreamContext context{stream};
    check(cudaGetDevice(&context.device));
    check(cudaStreamGetFlags(stream, &context.stream_flags));
    const auto get_attribute = [&](cudaDeviceAttr attribute) {
        int value = 0;
        check(cudaDeviceGetAttribute(&value, attribute, context.device));
        return value;
    };
    context.multiprocessor_count = get_attribute(cudaDevAttrMultiProcessorCount);
    context.max_threads_per_multiprocessor = get_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    context.max_threads_per_block = get_attribute(cudaDevAttrMaxThreadsPerBlock);
    context.shared_bytes_per_block = get_attribute(cudaDevAttrMaxSharedMemoryPerBlock);
    context.compute_capability_major = get_attribute(cudaDevAttrComputeCapabilityMajor);
    context.compute_capability_minor = get_attribute(cudaDevAttrComputeCapabilityMinor);
    return context;
}

NppFilter<uint8_t>* get_filter(uint8_t*) { return nppiFilterMaxBorder_8u_C1R_Ctx; }
NppFilter<float>* get_filter(float*) { return nppiFilterMaxBorder_32f_C1R_Ctx; }

}  // namespace

template <typename T>
Modes create_typed_modes(const Problem& problem) {
    const NppiSize image{int(problem.row_length), int(problem.row_count)};
    const NppiSize window{int(problem.window_width), int(problem.window_height)};
    // NPP does not document windows that exceed the image.
    if (window.width > image.width || window.height > image.height) return {};
    const auto apply_filter = [image, context = create_context(problem.stream)](void* input, void* output, NppiSize size) {
        const int pitch = image.width * sizeof(T);
        T* const typed_output = static_cast<T*>(output);
        return get_filter(typed_output)(static_cast<const T*>(input), pitch, image, {0, 0}, typed_output, pitch, image,
                                        size, {size.width / 2, size.height / 2}, NPP_BORDER_REPLICATE, context);
    };
    const int64_t element_count = problem.row_count * problem.row_length;
    Modes modes;
    if (element_count * window.width * window.height <= MAX_COMPARISON_COUNT) {
        modes.push_back([=](Buffers buffers) { return apply_filter(buffers.input, buffers.values, window); });
    }
    if (window.width > 1 && window.height > 1) {
        const auto storage = std::make_shared<DeviceBuffer>(element_count * sizeof(T));
        modes.push_back([=](Buffers buffers) {
            void* const row_maxima = storage->template as<void>();
            const int status = apply_filter(buffers.input, row_maxima, {window.width, 1});
            return status != 0 ? status : apply_filter(row_maxima, buffers.values, {1, window.height});
        });
    }
    return modes;
}

Modes create_modes(const Problem& problem) { return dispatch_on_type<uint8_t, float>(problem); }
