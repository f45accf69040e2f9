#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// Householder QR of one matrix in either layout, on the worker's device or group.
template <Scalar T>
struct TiledQr {
  /// Also sets B = Qᴴ B, for up to kMostCarriedColumns columns.
  static void factor(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus, MatrixBatch<T> b = {});
  /// C = Q C or Qᴴ C, for a worker with a group. With `to_identity`, C starts as the identity, and
  /// its zeros are skipped.
  static void apply(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus,
                    bool adjoint_of_q, MatrixBatch<T> c, bool to_identity);
};

}  // namespace lapilli::dense
