#pragma once

#include <cstdint>

#include "dense/qr/cholesky_qr.hpp"

namespace lapilli::dense {

/// How a least-squares problem ended. The last two need an SVD, and so are unsolved.
enum class LeastSquaresOutcome : std::uint8_t { solved, rank_unknown, rank_deficient };

template <Scalar T>
struct LeastSquares {
  /// A, or the adjoint of a wide A. It is column-major, and is destroyed.
  MatrixBatch<T> tall;
  bool wide;
  /// `b` is column-major and as high as `tall`. Its first rows hold B on entry and X on exit.
  MatrixBatch<T> b;
  /// Whether `b` directly follows the columns of `tall` in one batch, which is quicker for a few.
  bool joined;
  double rcond;
  bool needs_scaling;

  MatrixBatch<Real<T>> residuals;
  MatrixBatch<Index> ranks;
  /// This is empty if the singular values are not wanted.
  MatrixBatch<Real<T>> singular_values;
  /// If this is false, a batch whose rank is not surely full is left unsolved.
  bool may_use_svd = true;

  [[nodiscard]] LeastSquaresOutcome solve(Worker& w) const;
  /// Like solve(), for a tall A that is already factored. `tall` is not used.
  [[nodiscard]] LeastSquaresOutcome solve(Worker& w, const CholeskyQr<T>& qr) const;

  /// Sets `result` to the adjoint of the pseudo-inverse of `a`, which like `tall` is column-major,
  /// not wide, and destroyed. If `rconds` is not empty, it gives each member its own rcond.
  static void pseudo_invert(Worker& w, MatrixBatch<T> a, double rcond,
                            MatrixBatch<const double> rconds, MatrixBatch<T> result);
};

}  // namespace lapilli::dense
