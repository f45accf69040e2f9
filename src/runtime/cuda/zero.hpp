#pragma once

#include <cuda_runtime_api.h>

#include "runtime/region.hpp"

namespace lapilli::gpu {

/// Whether the driver can load the build's code on the current GPU, or why not.
cudaError_t try_loading_kernels();

void zero_part(cudaStream_t stream, const Region& region, Part part);

}  // namespace lapilli::gpu
