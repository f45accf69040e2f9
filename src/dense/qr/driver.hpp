#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// Householder QR, with the reflectors stored as in LAPACK. All batches are column-major,
/// unless the worker has a group.
template <Scalar T>
struct Qr {
  /// Whether factor() accepts such a batch in either layout.
  static bool takes_any_layout(const Worker& w, Index rows, Index cols, Index count);
  static void factor(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus);
  /// C = Q C or Qᴴ C
  static void apply(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus,
                    bool adjoint, MatrixBatch<T> c);
  /// Forms the first `q.cols` columns of Q.
  static void form(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus,
                   MatrixBatch<T> q);
};

}  // namespace lapilli::dense
