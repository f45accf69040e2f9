#pragma once

#include <cuda_runtime_api.h>

#include "dense/blas/workspace.hpp"

namespace lapilli::gpu {

/// Runs ops::SolveRows, unless this is a workspace query. Returns false, and does nothing, if the
/// rows are too wide for it.
bool try_launch_solve_rows(cudaStream_t stream, dense::Workspace& workspace, ConstView<double> l,
                           ConstView<double> a, MatrixView<double> x);

}  // namespace lapilli::gpu
