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

/// Returns `query()`, which depends only on the current GPU and takes longer than a launch.
template <class Query>
int remembered(const Query& query) {
  thread_local std::pair known{-1, 0};
  int device = 0;
  check(cudaGetDevice(&device), "find the current device");
  if (known.first != device) known = {device, query()};
  return known.second;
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
    return remembered([] {
      int each = 0;
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kKernel, Op::kWarps * kWarpLanes,
                                                          kShared),
            "count a kernel's blocks");
      return each * current_attribute(cudaDevAttrMultiProcessorCount);
    });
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

  /// The most blocks that one cluster of this kernel can have, or zero if it has no clusters.
  [[nodiscard]] int largest_cluster() const {
    return remembered([] {
      cudaFuncAttributes built{};
      check(cudaFuncGetAttributes(&built, kKernel), "describe a kernel");
      if (built.ptxVersion < 90 || current_attribute(cudaDevAttrClusterLaunch) == 0) return 0;
      allow_large_clusters();
      const cudaLaunchConfig_t config{16, Op::kWarps * kWarpLanes, kShared, nullptr, nullptr, 0};
      int blocks = 0;
      check(cudaOccupancyMaxPotentialClusterSize(&blocks, kKernel, &config), "size a cluster");
      return blocks;
    });
  }

  void launch_as_cluster(cudaStream_t stream, const Op& op) const {
    allow_large_clusters();
    const auto blocks = static_cast<unsigned>(op.blocks());
    cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension, {}, {}};
    cluster.val.clusterDim = {blocks, 1, 1};
    const cudaLaunchConfig_t config{blocks, Op::kWarps * kWarpLanes, kShared, stream, &cluster, 1};
    check(cudaLaunchKernelEx(&config, kKernel, op), "run a cluster");
  }

 private:
  /// Only 8 blocks are portable to all GPUs with clusters.
  static void allow_large_clusters() {
    check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "allow large clusters");
  }
};

}  // namespace lapilli::gpu
