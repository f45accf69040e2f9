#pragma once

#include "dense/qr/cholesky_qr.hpp"

namespace lapilli::dense {

/// All batches are column-major, and `a` is destroyed.
template <Scalar T>
struct Svd {
  /// A = U diag(values) Vᴴ, for an A that is not wide. The results have the triplets from index
  /// `first` on. U is as wide as V or square, and both may have no columns.
  static void solve(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                    MatrixBatch<T> v, Index first = 0);
  /// Like the above, for a tall A that is already factored. U is not square, and has any layout.
  static void solve(Worker& w, const CholeskyQr<T>& qr, MatrixBatch<Real<T>> values,
                    MatrixBatch<T> u, MatrixBatch<T> v, Index first);
};

}  // namespace lapilli::dense
