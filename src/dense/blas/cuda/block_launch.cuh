#pragma once

// Launches the kernels that are written for a `Block` of threads.

#include <string_view>

#include "dense/blas/cuda/thread_block.cuh"
#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {

inline constexpr int kMaxWarps = 8;
inline constexpr int kMaxThreads = kMaxWarps * kWarpLanes;

template <class Op, int kBlocksEach>
__global__ void __launch_bounds__(kMaxThreads, kBlocksEach) block_kernel(const Op op) {
  extern __shared__ __align__(16) std::byte fast_memory[];
  op(ThreadBlock{}, *reinterpret_cast<typename Op::Shared*>(fast_memory));
}

template <class Op, int kBlocksEach>
struct BlockKernel {
  static constexpr auto kKernel = block_kernel<Op, kBlocksEach>;
  static constexpr int kShared = sizeof(typename Op::Shared);

  static_assert(kShared <= 99 * kKiB, "most cards give a block no more shared memory");

  BlockKernel() {
    if (kShared <= 48 * kKiB) return;
    check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared),
          "reserve shared memory");
  }

  /// How many blocks of this kernel can be resident on the GPU at once.
  [[nodiscard]] int capacity() const {
    int each = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kKernel, Op::kWarps * kWarpLanes,
                                                        kShared),
          "count a kernel's blocks");
    return each * current_attribute(cudaDevAttrMultiProcessorCount);
  }

  /// Like capacity(), but zero if the GPU does not support cooperative launches.
  [[nodiscard]] int cooperative_capacity() const {
    return current_attribute(cudaDevAttrCooperativeLaunch) != 0 ? capacity() : 0;
  }

  void launch(cudaStream_t stream, const Op& op, Index blocks, int warps) const {
    kKernel<<<static_cast<unsigned>(blocks), warps * kWarpLanes, kShared, stream>>>(op);
    check(cudaGetLastError(), "run a kernel");
  }

  /// A cooperative launch makes all blocks resident at once, whatever else the GPU is running.
  void launch_cooperatively(cudaStream_t stream, const Op& op) const {
    if (op.blocks() == 1) return launch(stream, op, 1, Op::kWarps);
    void* arguments[] = {const_cast<Op*>(&op)};
    check(cudaLaunchCooperativeKernel(kKernel, op.blocks(), Op::kWarps * kWarpLanes, arguments,
                                      kShared, stream),
          "run a cooperative kernel");
  }
};

}  // namespace lapilli::gpu
