#pragma once

// Products whose inner dimension is the height of a tall matrix. BLAS would form each entry as one
// long sum, which leaves a GPU idle and lets the rounding errors of equal terms add up. So slabs of
// rows are multiplied as a batch, and their products are summed in a fixed tree (split-K).

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// Each batch is one matrix, in any layout.
template <Scalar T>
struct SplitK {
  /// C = Aᴴ B
  static void multiply(Worker& w, MatrixBatch<const T> a, MatrixBatch<const T> b, MatrixBatch<T> c);
  /// Sets at least the lower triangle of `gram` to that of Aᴴ A.
  static void gram(Worker& w, MatrixBatch<const T> a, MatrixBatch<T> gram);
  /// Returns each column's sum of squares, allocated in the workspace. It is right to a few
  /// roundings even if the entries are equal, which the diagonal of gram() is not.
  static MatrixBatch<double> sum_squares(Worker& w, MatrixBatch<const T> a);
};

}  // namespace lapilli::dense
