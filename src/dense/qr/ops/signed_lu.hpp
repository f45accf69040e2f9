#pragma once

#include "simt/team.hpp"

namespace lapilli::ops {

/// Q - S = L U without pivoting, for the top block Q of orthonormal columns (LAPACK's
/// launhr_col_getrfnp). Each sign in the diagonal S is the one that Householder QR gives to that
/// row of R, and makes the pivot at least 1. L is then the top block of the reflectors.
template <Scalar T>
struct FactorSignedLu {
  using N = Number<T>;
  using R = Real<T>;

  MatrixBatch<T> a;
  MatrixBatch<R> signs;
  MatrixBatch<T> taus;
  /// The reciprocals of the pivots.
  MatrixBatch<T> reciprocals;
  /// Reports a column that may be zero below the diagonal. Householder QR does not reflect such a
  /// column, and the top block cannot tell it from one that is nearly zero there.
  StatusFlag* ambiguous;

  [[nodiscard]] auto operands() const { return std::tie(a, signs, taus, reciprocals); }

  static constexpr Spread kSpread = Spread::columns;

  [[nodiscard]] TeamNeeds needs() const {
    return {a.count, kSpread, size_of<T>, {{{a.rows, a.cols}}}};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    constexpr R kNearlyOne = 1 - 1024 * Limits<R>::kRoundoff;
    const StridedMatrix<N> home = strided_matrix(a[member]);
    const StridedMatrix<N> m = team.stage(home);
    for (int k = 0; k < m.rows; ++k) {
      team.sync();
      team.first_lanes([&](const auto& lanes) {
        const StridedVector<N> x = m.column(k, k);
        const N alpha = x[0];
        const R sign = re(alpha) < 0 ? 1 : -1;
        const N pivot = alpha - sign;
        const N reciprocal = conj(pivot) / square(pivot);
        lanes.sync();
        lanes.assign(x, [&](int i) { return i == 0 ? pivot : x[i] * reciprocal; });
        if (lanes.rank() != 0) return;
        signs(member, k) = sign;
        at(taus, member, k) = -sign * pivot;
        at(reciprocals, member, k) = reciprocal;
        if (std::abs(re(alpha)) > kNearlyOne) report(ambiguous, member);
      });
      team.sync();
      team.each_column(k + 1, m.cols, [&](int j, const auto& lanes) {
        lanes.subtract(m.column(j, k + 1), m(k, j), m.column(k, k + 1));
      });
    }
    team.unstage(home, m);
  }
};

}  // namespace lapilli::ops
