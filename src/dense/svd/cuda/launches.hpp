#pragma once

#include <cuda_runtime_api.h>

#include "dense/svd/ops/bulge_chase.hpp"

namespace lapilli::gpu {

/// Launches the chase of a triangular band, on a stream of the current GPU.
template <Scalar T>
struct BidiagonalLaunches {
  /// How many blocks of ops::ResidentBidiagonalChase the GPU can run at once.
  static int chase_capacity();
  static void launch(cudaStream_t stream, const ops::ResidentBidiagonalChase<T>& op);
  static void launch(cudaStream_t stream, const ops::TicketedBidiagonalChase<T>& op);
};

}  // namespace lapilli::gpu
