#pragma once

#include "dense/blas/workspace.hpp"
#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {

/// Allocates zeroed counters in the workspace, through which a kernel's blocks can synchronise.
inline int* take_counters(dense::Workspace& workspace, cudaStream_t stream, Index count) {
  int* const counters = workspace.take<int>(count, 1, 1).data;
  if (!workspace.is_query()) {
    check(cudaMemsetAsync(counters, 0, count * sizeof(int), stream), "clear counters");
  }
  return counters;
}

}  // namespace lapilli::gpu
