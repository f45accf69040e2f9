#pragma once

#include <cuda_runtime_api.h>

#include "dense/eigh/ops/resident_columns.hpp"

namespace lapilli::gpu {

/// Launches all members' blocks at once, on a stream of the current GPU.
template <class Op>
void launch_resident(cudaStream_t stream, const Op& op);

}  // namespace lapilli::gpu
