#pragma once

// Launches the kernels that are built on ops::ResidentColumns.

#include "dense/blas/cuda/thread_block.cuh"
#include "dense/eigh/cuda/resident_launch.hpp"
#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {

template <class Op, int kWarps>
__global__ void __launch_bounds__(kWarps* kWarpLanes, 1)
    resident_kernel(const __grid_constant__ Op op) {
  extern __shared__ __align__(16) std::byte fast_memory[];
  op.template run<kWarps>(ThreadBlock{}, fast_memory);
}

template <class Op, int kWarps>
void launch_resident_with(cudaStream_t stream, Op op) {
  constexpr auto kKernel = resident_kernel<Op, kWarps>;
  check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             current_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
        "reserve shared memory");
  // Blocks that wait for each other must all be resident, which a cooperative launch ensures.
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative, {}, {}};
  cooperative.val.cooperative = op.groups.blocks > 1 ? 1 : 0;
  const cudaLaunchConfig_t config{static_cast<unsigned>(op.a.count * op.groups.blocks),
                                  kWarps * kWarpLanes,
                                  static_cast<std::size_t>(op.shared_bytes()),
                                  stream,
                                  &cooperative,
                                  1};
  check(cudaLaunchKernelEx(&config, kKernel, op), "reduce a matrix in one stage");
}

/// Where a block has few entries, a step's time is that of its barriers, which fewer warps shorten.
template <class Op>
void launch_resident(cudaStream_t stream, const Op& op) {
  constexpr int kMaxWarps = ops::ResidentGroups::kMaxWarps;
  if (op.groups.most_columns(op.a.rows) * op.a.rows <= 8192)
    return launch_resident_with<Op, kMaxWarps / 2>(stream, op);
  launch_resident_with<Op, kMaxWarps>(stream, op);
}

}  // namespace lapilli::gpu
