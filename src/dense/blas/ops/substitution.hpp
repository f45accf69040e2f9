#pragma once

// Triangular solves B = A⁻¹ B by substitution (BLAS's trsm), run by teams. An upper triangle
// becomes a lower one when its rows and columns are reversed.

#include "simt/team.hpp"

namespace lapilli::ops {

/// X = L⁻¹ X for a lower triangular L, or for its conjugate, by a team.
template <class N>
struct ForwardSubstitution {
  bool unit_diagonal;
  bool conjugated;

  /// Starts with a barrier. `reciprocals` is scratch for one column, unused with a unit diagonal.
  template <class Team, class Source>
  LAPILLI_PORTABLE void operator()(const Team& team, StridedMatrix<Source> l, StridedMatrix<N> x,
                                   N* reciprocals) const {
    team.sync();
    team.each(0, unit_diagonal ? 0 : l.rows,
              [&](int k) { reciprocals[k] = quotient(N(1), conj_if(conjugated, l(k, k))); });
    team.sync();
    team.each_column(0, x.cols, [&](int j, const auto& lanes) {
      if (lanes.size() > 2) {
        solve_across_lanes(lanes, l, reciprocals, x.column(j));
      } else if (lanes.rank() == 0) {
        solve_in_one_lane(l, reciprocals, x.column(j));
      }
    });
  }

 private:
  /// Returns x / entry. Multiplying by the reciprocal and correcting once is as accurate as a
  /// division, and far quicker.
  [[nodiscard]] LAPILLI_PORTABLE N divided(N x, N entry, const N& reciprocal) const {
    if (unit_diagonal) return x;
    const N pivot = conj_if(conjugated, entry);
    if (!isfinite(reciprocal)) return quotient(x, pivot);
    const N estimate = x * reciprocal;
    return estimate + (x - estimate * pivot) * reciprocal;
  }

  template <class Lanes, class Source>
  LAPILLI_PORTABLE void solve_across_lanes(const Lanes& lanes, StridedMatrix<Source> l,
                                           const N* reciprocals, StridedVector<N> x) const {
    for (int k = 0; k < x.size; ++k) {
      const N solved = divided(x[k], l(k, k), reciprocals[k]);
      const StridedVector<N> rest = x.from(k + 1);
      const StridedVector<Source> below = l.column(k, k + 1);
      lanes.assign(rest, [&](int i) { return rest[i] - solved * conj_if(conjugated, below[i]); });
      lanes.sync();
      if (lanes.rank() == 0) x[k] = solved;
    }
  }

  /// Solves on one thread, with eight entries at a time in registers. A partial block comes first.
  template <class Source>
  LAPILLI_PORTABLE void solve_in_one_lane(StridedMatrix<Source> l, const N* reciprocals,
                                          StridedVector<N> x) const {
    constexpr int kBlock = 8;
    for (int top = (x.size - 1) % kBlock + 1 - kBlock; top < x.size; top += kBlock) {
      N block[kBlock];
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kBlock; ++i) block[i] = top + i >= 0 ? x[top + i] : N{};
      const auto eliminate = [&](int k, N solved, int first) {
        LAPILLI_UNROLL_ALL
        for (int i = first; i < kBlock; ++i)
          block[i] -= conj_if(conjugated, l(top + i, k)) * solved;
      };
      LAPILLI_UNROLL
      for (int k = 0; k < top; ++k) eliminate(k, x[k], 0);
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kBlock; ++i) {
        if (top + i < 0) continue;
        const N solved = divided(block[i], l(top + i, top + i), reciprocals[top + i]);
        x[top + i] = solved;
        eliminate(top + i, solved, i + 1);
      }
    }
  }
};

/// B = A⁻¹ B for a triangular A, or for its conjugate. Each team takes some columns of one B.
template <Scalar T>
struct Substitute {
  using N = Number<T>;

  MatrixBatch<const T> a;
  MatrixBatch<T> b;
  Triangle triangle;
  bool unit_diagonal;
  bool conjugated;

  [[nodiscard]] auto operands() const { return std::tie(a, b); }

  [[nodiscard]] constexpr Index columns_per_team() const {
    const Index most = a.rows <= 4 ? 4 : a.rows <= 32 ? 32 : 64;
    return b.cols < most ? b.cols : most;
  }
  [[nodiscard]] constexpr Index teams_per_member() const {
    return ceil_div(b.cols, columns_per_team());
  }

  static constexpr Spread kSpread = Spread::rows_and_columns;

  [[nodiscard]] TeamNeeds needs() const {
    return {b.count * teams_per_member(),
            kSpread,
            size_of<T>,
            {{{b.rows, columns_per_team()}, {a.rows, a.cols}}},
            scratch_for(size_of<T>, {a.rows * size_of<T>})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / teams_per_member();
    const Index first = item % teams_per_member() * columns_per_team();
    StridedMatrix<const N> factor = strided_matrix(a[member]);
    StridedMatrix<N> home =
        strided_matrix(b[member].block(0, first, b.rows, min(columns_per_team(), b.cols - first)));
    if (triangle == Triangle::upper) {
      factor = factor.reversed();
      home = home.rows_reversed();
    }
    const auto l = team.stage(factor, Part::lower);
    const StridedMatrix<N> x = team.stage(home);
    ForwardSubstitution<N>{unit_diagonal, conjugated}(team, l, x, team.template take<N>(l.rows));
    team.unstage(home, x);
  }
};

}  // namespace lapilli::ops
