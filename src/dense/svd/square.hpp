#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// All batches are column-major, and `a` is destroyed.
template <Scalar T>
struct SquareSvd {
  /// A = U diag(values) Vᴴ. The results have the triplets from index `first` on, and U and V
  /// may both have no columns.
  static void solve(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                    MatrixBatch<T> v, Index first = 0);
};

}  // namespace lapilli::dense
