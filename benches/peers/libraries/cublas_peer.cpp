// The peer `cublas`: iamax, iamin, and iaminmax as one call of each.
#include <utility>
#include <vector>

#include "call.h"
#include "cublas_api.h"
#include "device_buffer.h"

namespace {

// The size that NVIDIA recommends for Hopper, and the largest that it recommends.
constexpr size_t WORKSPACE_BYTES = size_t{32} << 20;

void check_cublas(int status) {
    if (status != 0) throw std::runtime_error(cublasGetStatusString(status));
}

template <typename T, typename Index>
class CublasCall final : public Call {
public:
    using Searches = std::vector<CublasSearch<T, Index>*>;

    CublasCall(const Request& request, Searches searches)
        : searches_(std::move(searches)),
          count_(static_cast<Index>(request.shape.count())),
          stream_(request.stream),
          indices_(searches_.size() * sizeof(Index)) {
        cublasContext* handle = nullptr;
        check_cublas(cublasCreate_v2(&handle));
        handle_.reset(handle);
        check_cublas(cublasSetPointerMode_v2(handle, CUBLAS_POINTER_MODE_DEVICE));
        check_cublas(cublasSetStream_v2(handle, stream_));
        // Without a workspace, a captured call adds allocation nodes to the graph. Setting the
        // stream drops the workspace, so this comes last.
        check_cublas(cublasSetWorkspace_v2(handle, workspace_.as<void>(), workspace_.bytes()));
    }

    int enqueue(const void* input, void*) override {
        const T* values = static_cast<const T*>(input);
        Index* index = indices_.as<Index>();
        for (const auto search : searches_) {
            if (const int status = search(handle_.get(), count_, values, 1, index++)) return status;
        }
        return 0;
    }

    std::optional<int64_t> first_index() const override {
        return indices_.read_first<Index>(stream_) - 1;
    }

private:
    Searches searches_;
    Index count_;
    cudaStream_t stream_;
    DeviceBuffer indices_;
    DeviceBuffer workspace_{WORKSPACE_BYTES};
    std::unique_ptr<cublasContext, decltype(&cublasDestroy_v2)> handle_{nullptr, cublasDestroy_v2};
};

template <typename T, typename Index>
std::unique_ptr<Call> create_search(const Request& request, CublasSearch<T, Index>* iamin,
                                    CublasSearch<T, Index>* iamax) {
    typename CublasCall<T, Index>::Searches searches;
    if (request.op == "iamax" || request.op == "iaminmax") searches.push_back(iamax);
    if (request.op == "iamin" || request.op == "iaminmax") searches.push_back(iamin);
    if (searches.empty()) return nullptr;
    return std::make_unique<CublasCall<T, Index>>(request, std::move(searches));
}

}  // namespace

std::unique_ptr<Call> create_call(const Request& request) {
    if (request.peer != "cublas") return nullptr;
    const bool narrow = fits_int32(request.shape.count());
    if (request.type == "f32") {
        return narrow ? create_search(request, cublasIsamin_v2, cublasIsamax_v2)
                      : create_search(request, cublasIsamin_v2_64, cublasIsamax_v2_64);
    }
    if (request.type == "f64") {
        return narrow ? create_search(request, cublasIdamin_v2, cublasIdamax_v2)
                      : create_search(request, cublasIdamin_v2_64, cublasIdamax_v2_64);
    }
    return nullptr;
}
