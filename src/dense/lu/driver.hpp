#pragma once

#include "dense/blas/products.hpp"

namespace lapilli::dense {

template <Scalar T>
struct Lu {
  /// Whether factor() accepts such a batch in either layout, and not only column-major.
  static bool takes_any_layout(const Worker& w, Index rows, Index cols, Index count);
  /// P A = L U, in place. The factorisation continues past a zero pivot. `products` is for the
  /// updates of a large matrix.
  static void factor(Worker& w, MatrixBatch<T> a, MatrixBatch<Index> pivots,
                     Products<T> products = {});
  /// B = op(A)⁻¹ B. A single factorisation is broadcast over `b`. `may_be_subnormal` refers to U's
  /// diagonal: see Triangular.
  static void solve(Worker& w, MatrixBatch<const T> lu, MatrixBatch<const Index> pivots, Op op,
                    MatrixBatch<T> b, bool may_be_subnormal = false);
  /// Computes A⁻¹. `inverse` may alias `lu`, and on one device may then have the other layout.
  static void invert(Worker& w, MatrixBatch<const T> lu, MatrixBatch<const Index> pivots,
                     MatrixBatch<T> inverse);
};

}  // namespace lapilli::dense
