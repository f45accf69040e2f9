#pragma once

// Kernels that pass over a column-major matrix once. Each function queues its work on `stream`.

#include <cuda_runtime_api.h>

#include "core/matrix_batch.hpp"
#include "runtime/device_status.hpp"
#include "runtime/region.hpp"

namespace lapilli::gpu {

template <Scalar T>
struct Entrywise {
  static void find_non_finite(cudaStream_t stream, Part part, MatrixView<const T> a,
                              Numbering numbering, StatusFlag& flag);
  /// Records a bad pivot or the log-diagonal in `status`, from potrf's factor and device `info`.
  static void inspect_factor(cudaStream_t stream, MatrixView<const T> factor, const int* info,
                             Index first_pivot, DeviceStatus& status);
  static void make_diagonal_real(cudaStream_t stream, MatrixView<T> a);
  /// Transposes square matrices in place.
  static void transpose(cudaStream_t stream, MatrixBatch<T> a);
};

}  // namespace lapilli::gpu
