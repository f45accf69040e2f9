#pragma once

#include <cuda_runtime_api.h>

#include "dense/eigh/ops/resident_reduction.hpp"

namespace lapilli::gpu {

/// Launches all members' blocks at once, on a stream of the current GPU.
template <Scalar T>
void launch(cudaStream_t stream, const ops::ResidentReduction<T>& op);

}  // namespace lapilli::gpu
