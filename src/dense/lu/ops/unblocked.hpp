#pragma once

#include "simt/team.hpp"

namespace lapilli::ops {

/// Returns |re x| + |im x|, the size by which LAPACK chooses a pivot.
template <class N>
LAPILLI_PORTABLE RealPart<N> pivot_size(N x) {
  return has_imaginary_part<N> ? std::abs(re(x)) + std::abs(im(x)) : std::abs(re(x));
}

/// Unblocked LU with partial pivoting, P A = L U (LAPACK's getf2), by one team for each matrix. The
/// pivots are stored with `first_row` added.
template <Scalar T>
struct FactorLu {
  using N = Number<T>;
  using R = Real<T>;

  MatrixBatch<T> a;
  MatrixBatch<Index> pivots;
  Index first_row;

  [[nodiscard]] auto operands() const { return std::tie(a, pivots); }

  static constexpr Spread kSpread = Spread::columns;

  [[nodiscard]] TeamNeeds needs() const {
    return {a.count,
            kSpread,
            size_of<T>,
            {{{a.rows, a.cols}}},
            scratch_for(size_of<T>, {size_of<int>})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const StridedMatrix<N> home = strided_matrix(a[member]);
    const StridedMatrix<N> m = team.stage(home);
    int* const pivot_row = team.template take<int>(1);
    for (int k = 0; k < min(m.rows, m.cols); ++k) {
      team.sync();
      team.first_lanes([&](const auto& lanes) {
        const int row = k + divide_by_pivot(lanes, m.column(k, k));
        if (lanes.rank() != 0) return;
        *pivot_row = row;
        pivots(member, k) = first_row + row;
      });
      team.sync();
      team.each_column(0, m.cols, [&](int j, const auto& lanes) {
        if (j == k) return;
        if (lanes.rank() == 0) interchange(m(k, j), m(*pivot_row, j));
        if (j < k) return;
        lanes.sync();
        lanes.subtract(m.column(j, k + 1), m(k, j), m.column(k, k + 1));
      });
    }
    team.unstage(home, m);
  }

 private:
  /// Swaps the first largest entry to the top, divides the rest by it, and returns where it was.
  template <class Lanes>
  LAPILLI_PORTABLE static int divide_by_pivot(const Lanes& lanes, StridedVector<N> x) {
    const Peak<R> best = lanes.find_peak(x.size, [&](int i) { return pivot_size(x[i]); });
    const N top = x[0];
    const N pivot = x[best.at];
    lanes.sync();
    if (is_zero(pivot)) return 0;
    // A true division gives equal rows a multiplier of exactly 1, and so an exactly zero pivot.
    lanes.assign(
        x, [&](int i) { return i == 0 ? pivot : quotient(i == best.at ? top : x[i], pivot); });
    return best.at;
  }
};

}  // namespace lapilli::ops
