#pragma once

#include "dense/blas/workspace.hpp"
#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {

/// Allocates zeroed counters or messages in the workspace, through which a kernel's blocks can
/// synchronise.
template <class X>
X* take_zeros(dense::Workspace& workspace, cudaStream_t stream, Index count) {
  X* const zeros = workspace.take<X>(count, 1, 1).data;
  if (!workspace.is_query() && count > 0) {
    check(cudaMemsetAsync(zeros, 0, count * sizeof(X), stream), "clear counters");
  }
  return zeros;
}

}  // namespace lapilli::gpu
