#pragma once

#include <vector>

#include "dense/blas/products.hpp"

namespace lapilli::dense {

/// P A = L U for one matrix in either layout, in place, on the worker's device or group. If the
/// matrix streams, each step below passes over it once, and a caller takes only those it needs.
template <Scalar T>
class TiledLu {
 public:
  TiledLu(Worker& w, MatrixBatch<T> a, MatrixBatch<Index> pivots, Products<T> products)
      : w_(w), a_(a), pivots_(pivots), products_(products) {}

  /// Finds U and the pivots, and sets B = A⁻¹ B for a column-major B of up to kMostCarriedColumns
  /// columns. The rows of L are out of order until order_l().
  void eliminate(MatrixBatch<T> b = {});
  void order_l();

  /// B = op(A)⁻¹ B. The first call factors A, and must have Op::none and few enough columns for
  /// eliminate().
  void solve(Op op, MatrixBatch<T> b);

 private:
  Worker& w_;
  MatrixBatch<T> a_;
  MatrixBatch<Index> pivots_;
  Products<T> products_;
  bool is_factored_ = false;
  /// The panels, if they lack the swaps of the later ones.
  std::vector<Range> unordered_;
};

}  // namespace lapilli::dense
