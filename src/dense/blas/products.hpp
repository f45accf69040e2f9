#pragma once

// Large products of single matrices, by whichever method is fastest.

#include "dense/blas/blas.hpp"

namespace lapilli::dense {

/// An operand of single precision as float16 planes (see ops::Planes), a column for each of its
/// vectors along the product's inner dimension.
template <Scalar T>
struct SplitOperand {
  MatrixBatch<ops::Half> planes{};
  MatrixBatch<int> exponents{};

  /// Allocates the planes of a right operand.
  static SplitOperand take(Workspace& workspace, Index inner, Index cols);
  /// Fills them from B, which has no more rows than they were allocated for.
  void assign(Worker& w, Operand<T> b) const;
  /// C = α A B + β C, where this is B, α is ±1, β is 0 or 1, and C is column-major.
  void multiply(Worker& w, Real<T> alpha, Operand<T> a, Real<T> beta, MatrixBatch<T> c) const;

  /// The planes for `inner` rows and the columns `cols`.
  [[nodiscard]] SplitOperand part(Index inner, Range cols) const;
};

template <Scalar T>
struct Products {
  /// Whether single precision may go to the tensor cores, as three float16 products. An entry's
  /// error is then a few roundings of the norms of its row of A and column of B, multiplied.
  bool fast_math = false;
  /// Whether the operands' entries are at most a few thousand, and an error far below a rounding of
  /// 1 does not matter. All vectors then share one scale, which saves a pass over the product.
  bool is_equilibrated = false;

  [[nodiscard]] bool may_split() const { return fast_math && std::is_same_v<Real<T>, float>; }
  /// Whether gemm() splits a product whose least size is this.
  [[nodiscard]] bool splits(const Worker& w, Index size) const {
    return may_split() && size >= w.tuning().split_product_from;
  }

  /// Blas::gemm for an α of ±1 and a β of 0 or 1. It may take workspace.
  void gemm(Worker& w, Real<T> alpha, Operand<T> a, Operand<T> b, Real<T> beta,
            MatrixBatch<T> c) const;
  /// C = C - A Bᴴ as a split product, for blocks of `width` columns from their diagonal down.
  void subtract_split(Worker& w, MatrixBatch<const T> a, MatrixBatch<const T> b, MatrixBatch<T> c,
                      Index width) const;
};

}  // namespace lapilli::dense
