#pragma once

#include "dense/blas/scaling.hpp"

namespace lapilli::dense {

/// Iterative refinement of A X = B in double precision, with a factorisation in the
/// single-precision type T. That is of R A C, where R and C hold powers of two that bring its
/// entries to about 1 at most.
template <Scalar T>
struct Refinement {
  /// The exponents of the diagonals of R and C, both by row.
  Exponents rows;
  Exponents cols;
  /// Multiplies by the inverse of R A C, in place.
  std::function<void(MatrixBatch<T>)> solve;
  /// Subtracts A times the first from the second.
  std::function<void(MatrixBatch<const Wide<T>>, MatrixBatch<Wide<T>>)> subtract_product;

  /// Returns whether the residuals came down to the rounding errors of double precision. B is
  /// destroyed.
  [[nodiscard]] bool run(Worker& w, MatrixBatch<Wide<T>> b, MatrixBatch<Wide<T>> x) const;
};

}  // namespace lapilli::dense
