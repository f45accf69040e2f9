#pragma once

// One-stage Householder reduction to tridiagonal form (LAPACK's hetd2), for matrices too large for
// one team. Each step takes two kernels: a team for each member makes the reflector, and then a
// team for each later column both applies the previous reflector and multiplies by the new one. So
// the matrix, which keeps both triangles, is read once per step.
//
// With p = τ A v and w = p - τ (pᴴ v) v / 2, a step makes Hᴴ A H = A - v wᴴ - w vᴴ.

#include "dense/qr/ops/householder.hpp"

namespace lapilli::ops {

/// What the two kernels of step k share. The vectors are indexed by the matrix's rows.
template <Scalar T>
struct ColumnStep {
  using N = Number<T>;

  /// Column k holds the reflector of step k below the diagonal, with its leading 1.
  MatrixBatch<T> a;
  /// The diagonal and the subdiagonal, as two columns.
  MatrixBatch<Real<T>> diagonals;
  MatrixBatch<T> taus;
  /// Two columns, for even and odd steps. Each is first p and then w.
  MatrixBatch<T> products;
  int k;

  [[nodiscard]] auto operands() const { return std::tie(a, diagonals, taus, products); }

  /// The reflector v of `step`, from row `first` on.
  [[nodiscard]] LAPILLI_PORTABLE StridedVector<N> v(Index member, int step, int first) const {
    return {&at(a, member, first, step), static_cast<int>(a.rows) - first, 1};
  }
  /// The vector p or w of `step`, from row `first` on.
  [[nodiscard]] LAPILLI_PORTABLE StridedVector<N> w(Index member, int step, int first) const {
    return {&at(products, member, first, step % 2), static_cast<int>(a.rows) - first, 1};
  }

  /// Applies step k - 1 to `x`, which is column `col` from row `first` on.
  template <class Lanes>
  LAPILLI_PORTABLE void update(const Lanes& lanes, Index member, StridedVector<N> x, int col,
                               int first) const {
    const StridedVector<N> own_v = v(member, k - 1, first);
    const StridedVector<N> own_w = w(member, k - 1, first);
    const N of_v = conj(own_w[col - first]);
    const N of_w = conj(own_v[col - first]);
    lanes.assign(x, [&](int i) { return x[i] - (own_v[i] * of_v + own_w[i] * of_w); });
  }

  /// The needs of `items` teams that give each thread about `entries_each` entries of a column.
  [[nodiscard]] TeamNeeds needs_for(Index items, Index entries_each) const {
    const Index length = (a.rows - k) * 8 / entries_each;
    const Index threads = std::min<Index>(length / 4 + 1, kLargestTeam);
    return {items, Spread::vector, 16, {{{length, 1}}}, round_up(threads * size_of<T>, 16)};
  }
};

/// Finishes w of step k - 1, applies that step to column k, and makes the column's reflector.
template <Scalar T>
struct StartColumnStep {
  using N = Number<T>;

  ColumnStep<T> step;

  [[nodiscard]] auto operands() const { return std::tie(step); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const { return step.needs_for(step.a.count, 2); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const auto lanes = team.template all_lanes<N>();
    const int k = step.k;
    const StridedVector<N> x = step.v(member, k, k);
    if (k > 0) {
      const StridedVector<N> v = step.v(member, k - 1, k);
      const StridedVector<N> w = step.w(member, k - 1, k);
      const N tau = at(step.taus, member, k - 1);
      const N overlap = lanes.sum(N{}, v.size, [&](int i) { return conj(w[i]) * v[i]; });
      lanes.subtract(w, tau * overlap / Real<T>{2}, v);
      lanes.sync();
      step.update(lanes, member, x, k, k);
      lanes.sync();
    }
    const N tau = x.size > 1 ? make_reflector(lanes, x.from(1)) : N{};
    if (!team.is_leader()) return;
    step.diagonals(member, k, 0) = re(x[0]);
    step.diagonals(member, k, 1) = x.size > 1 ? re(x[1]) : 0;
    if (x.size == 1) return;
    at(step.taus, member, k) = tau;
    x[1] = N(1);
  }
};

/// Applies step k - 1 to each column after k, and finds that column's entry of p for step k.
template <Scalar T>
struct FinishColumnStep {
  using N = Number<T>;

  ColumnStep<T> step;

  [[nodiscard]] auto operands() const { return std::tie(step); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] constexpr int columns() const { return static_cast<int>(step.a.rows) - step.k - 1; }
  [[nodiscard]] TeamNeeds needs() const { return step.needs_for(step.a.count * columns(), 8); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const auto lanes = team.template all_lanes<N>();
    const Index member = step.a.count == 1 ? 0 : item / columns();
    const int k = step.k;
    const int col = k + 1 + static_cast<int>(item - member * columns());
    const StridedVector<N> x = step.v(member, col, k + 1);
    const StridedVector<N> v = step.v(member, k, k + 1);
    const N tau = at(step.taus, member, k);
    if (k > 0) step.update(lanes, member, x, col, k + 1);
    const N sum = lanes.sum(N{}, x.size, [&](int i) { return conj(x[i]) * v[i]; });
    if (team.is_leader()) step.w(member, k, col)[0] = tau * sum;
  }
};

}  // namespace lapilli::ops
