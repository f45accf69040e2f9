#pragma once

#include "hmatrix/factor/executor.hpp"

namespace lapilli::hmatrix {

/// det A = phase × exp(log_abs)
struct Determinant {
  double log_abs = 0;
  Complex128 phase = 1;

  void operator*=(const Determinant& other) {
    log_abs += other.log_abs;
    phase *= other.phase;
    phase /= std::abs(phase);
  }
  void operator/=(const Determinant& other) { *this *= {-other.log_abs, std::conj(other.phase)}; }
};

/// A batch of square blocks, factored in place by Cholesky or by LU.
template <Scalar W>
struct FactoredBlocks {
  /// Throws NotPositiveDefinite.
  static FactoredBlocks cholesky(Executor& executor, Owned<W> a);
  /// Without a floor, a zero pivot throws Singular.
  static FactoredBlocks lu(Executor& executor, Owned<W> a, std::optional<PivotFloor> floor = {});

  /// A lower triangular S that scales one side of the blocks. For Cholesky it is L⁻¹. For LU it is
  /// |D|^½ U⁻ᵀ, where D is U's diagonal.
  [[nodiscard]] Owned<W> scaling(Executor& executor) const;
  /// Only for LU.
  [[nodiscard]] Owned<W> inverse(Executor& executor) const;

  Owned<W> factors;
  /// Empty for Cholesky.
  Owned<Index> pivots{};
  /// The product over the batch.
  Determinant determinant{};
  /// For Cholesky, the largest diagonal entry of a factor divided by its smallest, over the batch.
  double pivot_ratio = 0;
};

}  // namespace lapilli::hmatrix
