#pragma once

#include "simt/team.hpp"

namespace lapilli::ops {

/// Unblocked right-looking Cholesky, A = L Lᴴ, by one team for each matrix (compare LAPACK's
/// potf2). A bad pivot is reported as member × `order` + `first_pivot` + its row.
template <Scalar T>
struct FactorCholesky {
  using N = Number<T>;
  using R = Real<T>;

  MatrixBatch<T> a;
  Index order;
  Index first_pivot;
  StatusFlag* bad_pivot;

  [[nodiscard]] auto operands() const { return std::tie(a); }

  static constexpr Spread kSpread = Spread::columns;

  [[nodiscard]] TeamNeeds needs() const {
    return {a.count, kSpread, size_of<T>, {{{a.rows, a.cols}}}};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const StridedMatrix<N> home = strided_matrix(a[member]);
    const StridedMatrix<N> m = team.stage(home, Part::lower);
    int first_bad = m.rows;
    for (int k = 0; k < m.rows; ++k) {
      team.sync();
      team.first_lanes([&](const auto& lanes) {
        const StridedVector<N> x = m.column(k, k);
        const R pivot = re(x[0]);
        if (!(pivot > 0) || !std::isfinite(pivot)) first_bad = min(first_bad, k);
        const R root = std::sqrt(pivot);
        lanes.sync();
        lanes.assign(x, [&](int i) { return i == 0 ? N(root) : x[i] / root; });
      });
      team.sync();
      team.each_column(k + 1, m.cols, [&](int j, const auto& lanes) {
        lanes.subtract(m.column(j, j), conj(m(j, k)), m.column(k, j));
      });
    }
    if (team.is_leader() && first_bad < m.rows) {
      report(bad_pivot, member * order + first_pivot + first_bad);
    }
    team.unstage(home, m, Part::lower);
  }
};

}  // namespace lapilli::ops
