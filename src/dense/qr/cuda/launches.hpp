#pragma once

#include <cuda_runtime_api.h>

#include "lapilli/view.hpp"

namespace lapilli::gpu {

/// Runs ops::SolveRows. Returns false, and does nothing, if the rows are too wide for it.
bool try_launch_solve_rows(cudaStream_t stream, ConstView<double> l, ConstView<double> a,
                           MatrixView<double> x);

}  // namespace lapilli::gpu
