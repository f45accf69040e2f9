#pragma once

// Products whose inner dimension is the height of a tall matrix. BLAS would form each entry as one
// long sum, which leaves a GPU idle and lets the rounding errors of equal terms add up. So slabs of
// rows are multiplied as a batch, and their products are summed in a fixed tree (split-K).

#include "dense/blas/blas.hpp"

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

/// Returns Aᴴ B for column-major panels, in the workspace. Unlike SplitK::multiply, it takes two
/// launches at any height.
template <Scalar T>
MatrixBatch<T> inner_products(Worker& w, MatrixBatch<T> a, MatrixBatch<T> b) {
  constexpr Index kPieces = ops::SumProducts<T>::kTerms;
  const auto sum = w.workspace.take<T>(a.cols, b.cols, 1);
  const Index length = a.rows / kPieces;
  if (length < 16) {
    Blas<T>::gemm(w, 1, adjoint(a), b, 0, sum);
    return sum;
  }
  const Workspace::Frame frame(w.workspace);
  const auto terms = w.workspace.take<T>(a.cols, b.cols, kPieces);
  const auto pieces = [&](MatrixBatch<T> x) {
    return MatrixBatch<T>::of(x.take_rows(0, length)[0], kPieces, length);
  };
  const auto rest = [&](MatrixBatch<T> x) {
    return x.take_rows(kPieces * length, a.rows % kPieces);
  };
  Blas<T>::gemm(w, 1, adjoint(pieces(a)), pieces(b), 0, terms);
  w.run<T>(ops::SumProducts<T>{sum, terms, rest(a), rest(b)});
  return sum;
}

}  // namespace lapilli::dense
