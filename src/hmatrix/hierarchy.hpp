#pragma once

#include "blocks/block_operator.hpp"
#include "lapilli/hmatrix.hpp"

namespace lapilli::hmatrix {

/// The state behind an HMatrix.
struct Hierarchy {
  std::shared_ptr<blocks::BlockOperator> blocks;
  double tolerance;
  /// The block counts, over all MPI ranks.
  BlockCensus census;

  /// The inverses of the diagonal blocks, once a solve has used them.
  std::shared_ptr<blocks::BlockOperator> inverse{};
  /// Set once it is known that there are none.
  bool lacks_inverse = false;
  std::shared_ptr<Factorization> factors{};
  /// A sample depends on the factors as well as on its seed, so these stay if a solve replaces its
  /// own.
  std::shared_ptr<Factorization> factors_for_samples{};
  /// Kept so that it does not change if a solve later tightens the factors.
  std::optional<LogDeterminant<Complex128>> log_determinant{};

  /// These replace what the matrix keeps, and its count of bytes.
  void keep_inverse(std::shared_ptr<blocks::BlockOperator> other);
  void keep_factors(std::shared_ptr<Factorization> other);
  void keep_factors(std::shared_ptr<Factorization> other,
                    std::shared_ptr<Factorization> for_samples);
  void drop_factors() { keep_factors(nullptr, nullptr); }

  /// Whether the matrix is Hermitian to within rounding, and not only to within its tolerance.
  [[nodiscard]] bool is_hermitian() const {
    return blocks->outline().symmetric &&
           (!blocks->outline().is_complex() || blocks->inverse_norm());
  }

  template <Scalar T>
  static Hierarchy& of(const HMatrix<T>& matrix) {
    return *matrix.hierarchy_;
  }
  template <Scalar T>
  [[nodiscard]] HMatrix<T> wrapped() && {
    return HMatrix<T>(std::move(*this));
  }
};

/// One line with a matrix's size, compression and ranks.
std::string summary_of(const blocks::Outline& outline, double tolerance, const BlockCensus& census,
                       Bytes size);

}  // namespace lapilli::hmatrix
