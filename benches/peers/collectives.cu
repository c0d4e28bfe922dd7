// CUB's, cooperative groups' and libcu++'s collectives, in the loops of cuda-minmax-probes' `timing`
// module, whose comments describe the buffers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>
#include <cuda/functional>

#include "chain.cuh"

namespace cg = cooperative_groups;

constexpr int BLOCK = 256;

template <class T> using Indexed = cub::KeyValuePair<int, T>;

template <class T> struct Max {
    using Item = T;
    using CubOp = cuda::maximum<>;
    using GroupsOp = cg::greater<T>;
    static __device__ Item item(T x) { return x; }
    static __device__ Step<T> step(Item best) { return {best, 0}; }
};

template <class T> struct ArgMax {
    using Item = Indexed<T>;
    using CubOp = cub::ArgMax;
    using GroupsOp = cub::ArgMax;
    static __device__ Item item(T x) { return {int(threadIdx.x), x}; }
    static __device__ Step<T> step(Item best) { return {best.value, uint32_t(best.key)}; }
};

// CUB answers in the first thread. Ours answers in all, so the like-for-like forms hand it round.
template <class Job, bool TO_ALL> struct CubWarp {
    template <class Item> __device__ Item operator()(Item x) const {
        __shared__ typename cub::WarpReduce<Item>::TempStorage storage[BLOCK / 32];
        Item best = cub::WarpReduce<Item>(storage[threadIdx.x / 32]).Reduce(x, typename Job::CubOp{});
        return TO_ALL ? cub::ShuffleIndex<32>(best, 0, 0xffffffff) : best;
    }
};

template <class Job, bool TO_ALL, cub::BlockReduceAlgorithm ALGORITHM> struct CubBlock {
    template <class Item> __device__ Item operator()(Item x) const {
        using Reduce = cub::BlockReduce<Item, BLOCK, ALGORITHM>;
        __shared__ typename Reduce::TempStorage storage;
        __shared__ cub::Uninitialized<Item> answer;
        Item best = Reduce(storage).Reduce(x, typename Job::CubOp{});
        if (TO_ALL && threadIdx.x == 0) answer.Alias() = best;
        // CUB requires this barrier before its storage is used again.
        __syncthreads();
        return TO_ALL ? answer.Alias() : best;
    }
};

template <class Job, int WIDTH> struct Groups {
    cg::thread_block_tile<WIDTH, cg::thread_block> tile;

    __device__ Groups() : tile(cg::tiled_partition<WIDTH>(block())) {}

    static __device__ cg::thread_block block() {
        __shared__ cg::block_tile_memory<BLOCK> memory;
        return cg::this_thread_block(memory);
    }

    template <class Item> __device__ Item operator()(Item x) const {
        return cg::reduce(tile, x, typename Job::GroupsOp{});
    }
};

// A tile of several warps takes items of up to 8 bytes. Wider ones go warp by warp.
template <class Job> struct GroupsInTwoSteps : Groups<Job, 32> {
    template <class Item> __device__ Item operator()(Item x) const {
        __shared__ cub::Uninitialized<Item> of_warp[BLOCK / 32];
        Item best = Groups<Job, 32>::operator()(x);
        __syncthreads();
        if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32].Alias() = best;
        __syncthreads();
        auto eight = cg::tiled_partition<BLOCK / 32>(this->tile);
        return cg::reduce(eight, of_warp[eight.thread_rank()].Alias(), typename Job::GroupsOp{});
    }
};

template <class Job>
using GroupsBlock = std::conditional_t<sizeof(typename Job::Item) <= 8, Groups<Job, BLOCK>, GroupsInTwoSteps<Job>>;

#define COLLECTIVE(job, form, T, Job, ...)                                      \
    extern "C" __global__ void job##__##form##__##T(Arguments arguments) {      \
        __VA_ARGS__ reduce;                                                     \
        chain<T>(arguments, [&](T x, T, T) { return Job::step(reduce(Job::item(x))); }); \
    }

#define FORMS(job, T, Job)                                                                          \
    COLLECTIVE(warp_##job, cub, T, Job, CubWarp<Job, true>)                                         \
    COLLECTIVE(warp_##job, cub_first_thread, T, Job, CubWarp<Job, false>)                           \
    COLLECTIVE(warp_##job, groups, T, Job, Groups<Job, 32>)                                         \
    COLLECTIVE(block_##job, cub, T, Job, CubBlock<Job, true, cub::BLOCK_REDUCE_WARP_REDUCTIONS>)    \
    COLLECTIVE(block_##job, cub_raking, T, Job, CubBlock<Job, true, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>) \
    COLLECTIVE(block_##job, cub_first_thread, T, Job, CubBlock<Job, false, cub::BLOCK_REDUCE_WARP_REDUCTIONS>) \
    COLLECTIVE(block_##job, groups, T, Job, GroupsBlock<Job>)

#define PEERS(T)                                                                            \
    FORMS(max, T, Max<T>)                                                                   \
    FORMS(argmax, T, ArgMax<T>)                                                             \
    extern "C" __global__ void atomic_max__atomic_ref__##T(Arguments arguments) {           \
        uint32_t me = global_thread(), cell = me * 0x9e3779b1u >> 8 & arguments.numbers[0]; \
        cuda::atomic_ref<T, cuda::thread_scope_device>(static_cast<T*>(arguments.buffers[1])[cell]) \
            .fetch_max(static_cast<T*>(arguments.buffers[0])[me], cuda::memory_order_relaxed); \
    }

PEERS(f32)
PEERS(f16)
PEERS(bf16)
PEERS(f64)
PEERS(i8)
PEERS(i32)
PEERS(i64)
