#pragma once

#include <cuda_runtime_api.h>

#include "dense/blas/workspace.hpp"
#include "dense/lu/ops/few_columns.hpp"
#include "dense/lu/ops/ops.hpp"

namespace lapilli::gpu {

/// Launches the operations of dense/lu/ops on a stream of the current GPU.
template <Scalar T>
struct LuLaunches {
  static void launch(cudaStream_t stream, const ops::SystemOp<T>& op);
  /// Takes the workspace of the kernel, and runs it unless this is a query. Returns false, and does
  /// nothing, if the GPU cannot hold the panel's rows.
  static bool try_launch(cudaStream_t stream, dense::Workspace& workspace,
                         ops::FactorLuPanel<T> op);
  static void launch(cudaStream_t stream, const ops::SolveFewColumns<T>& op);
};

}  // namespace lapilli::gpu
