#pragma once

// Entry operations that check the eigenpairs of general matrices. The target has an entry for each
// pair, which is 1 if the pair is rejected and otherwise 0.

#include <algorithm>

#include "dense/eig/ops/unblocked.hpp"

namespace lapilli::ops {

/// The largest ‖A v - λ v‖ / (‖A‖_F ‖v‖) that is accepted at order n. It is several times what a
/// backward stable method leaves.
template <class R>
double eigenpair_tolerance(Index n) {
  return std::max(16.0, 2 * std::sqrt(static_cast<double>(n))) * std::numeric_limits<R>::epsilon();
}

/// The data that CheckEigenResiduals and CheckEigenvectorRank share.
template <Scalar T>
struct EigenpairCheck {
  MatrixBatch<const std::complex<Real<T>>> values;
  /// The sum of squares of each column of A.
  MatrixBatch<const double> column_squares;
  double tolerance;
  /// Set if any pair is rejected.
  StatusFlag* inaccurate;

  [[nodiscard]] auto operands() const { return std::tie(values, column_squares); }

  /// (`tolerance` ‖A‖_F)²
  [[nodiscard]] LAPILLI_PORTABLE double squared_limit(Index member) const {
    double sum = 0;
    for (Index j = 0; j < column_squares.rows; ++j) sum += column_squares(member, j);
    return tolerance * tolerance * sum;
  }

  LAPILLI_PORTABLE static Complex<double> widen(Complex<Real<T>> x) { return {re(x), im(x)}; }
};

/// Rejects a pair whose residual is above the tolerance or NaN, and accepts the others.
template <Scalar T>
struct CheckEigenResiduals {
  MatrixBatch<float> target;
  EigenpairCheck<T> check;
  MatrixBatch<const T> packed;
  /// A times `packed`.
  MatrixBatch<const T> image;

  [[nodiscard]] auto operands() const { return std::tie(target, check, packed, image); }

  LAPILLI_PORTABLE void operator()(Index member, Index pair, Index /*col*/) const {
    using Packed = PackedVector<const Number<T>>;
    const auto x = Packed::of(strided_matrix(packed[member]), static_cast<int>(pair),
                              at(check.values, member, pair));
    const Packed ax{strided_matrix(image[member]), x.col, x.paired};
    const Complex<double> value = check.widen(at(check.values, member, x.col));
    double largest = 0;
    for (int i = 0; i < packed.rows; ++i) largest = max(largest, double{magnitude(x[i])});
    const double scale = 1 / largest;
    double residual = 0;
    double length = 0;
    for (int i = 0; i < packed.rows; ++i) {
      const Complex<double> entry = check.widen(x[i]) * scale;
      residual += square(check.widen(ax[i]) * scale - value * entry);
      length += square(entry);
    }
    const bool accepted = residual <= check.squared_limit(member) * length;
    target(member, pair) = accepted ? 0 : 1;
    if (!accepted) report(check.inaccurate, member);
  }
};

/// Rejects a pair whose eigenvalue is repeated and whose vector nearly depends on earlier ones. The
/// eigenvalue may be defective, but geev also gives such vectors when it is not.
template <Scalar T>
struct CheckEigenvectorRank {
  MatrixBatch<float> target;
  EigenpairCheck<T> check;
  /// The diagonal of R in the QR factorisation of the packed unit vectors.
  MatrixBatch<const T> diagonal;

  [[nodiscard]] auto operands() const { return std::tie(target, check, diagonal); }

  LAPILLI_PORTABLE void operator()(Index member, Index pair, Index /*col*/) const {
    const Index n = target.rows;
    if (magnitude(at(diagonal, member, pair)) * static_cast<Real<T>>(n + 16) >= 1) return;
    const double limit = check.squared_limit(member);
    const Complex<double> value = check.widen(at(check.values, member, pair));
    for (Index other = 0; other < n; ++other) {
      if (other != pair && square(check.widen(at(check.values, member, other)) - value) <= limit) {
        target(member, pair) = 1;
        return report(check.inaccurate, member);
      }
    }
  }
};

}  // namespace lapilli::ops
