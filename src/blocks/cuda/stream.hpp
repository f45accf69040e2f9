#pragma once

#include "device/cuda/cuda_queue.hpp"

namespace lapilli::blocks {

/// Of an engine on a GPU.
inline cudaStream_t stream_of(Engine& engine) {
  return static_cast<gpu::CudaEngine&>(engine).workbench().stream();
}

}  // namespace lapilli::blocks
