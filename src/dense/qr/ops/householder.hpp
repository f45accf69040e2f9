#pragma once

// Householder reflectors H = I - τ v vᴴ in LAPACK's convention (larfg): v starts with a 1 that is
// not stored.

#include "simt/team.hpp"

namespace lapilli::ops {

/// Finds the H for which Hᴴ x = (β, 0, ...) with β real. Leaves β and the tail of v in x.
template <class Lanes, class N>
LAPILLI_PORTABLE N make_reflector(const Lanes& lanes, StridedVector<N> x) {
  using R = RealPart<N>;
  const StridedVector<N> tail = x.from(1);
  const auto tail_squared = [&] {
    return lanes.sum(R{}, tail.size, [&](int i) { return square(tail[i]); });
  };
  N alpha = x[0];
  R sum = tail_squared();
  int exponent = 0;
  if (!(sum >= Limits<R>::kMinSquare && sum + square(alpha) <= Limits<R>::kMaxSquare)) {
    const R largest = lanes.largest(tail);
    if (largest == 0 && im(alpha) == 0) return N{};
    exponent = exponent_of(max(largest, magnitude(alpha)));
    alpha = ldexp(alpha, -exponent);
    lanes.assign(tail, [&](int i) { return ldexp(tail[i], -exponent); });
    sum = tail_squared();
  }
  const R beta = -std::copysign(std::sqrt(square(alpha) + sum), re(alpha));
  const N factor = quotient(N(1), alpha - beta);
  lanes.assign(tail, [&](int i) { return tail[i] * factor; });
  lanes.sync();
  if (lanes.rank() == 0) x[0] = N(exponent == 0 ? beta : std::ldexp(beta, exponent));
  return (beta - alpha) / beta;
}

/// x = (I - τ v vᴴ) x, where v is (1, tail), or with `kConjugate` its conjugate.
template <bool kConjugate = false, class Lanes, class N, class Source>
LAPILLI_PORTABLE void reflect(const Lanes& lanes, StridedVector<N> x, N tau,
                              StridedVector<Source> tail) {
  const StridedVector<N> rest = x.from(1);
  const bool first = lanes.rank() == 0;
  const N weight = tau * lanes.sum(first ? x[0] : N{}, tail.size,
                                   [&](int i) { return conj_if(!kConjugate, tail[i]) * rest[i]; });
  if (first) x[0] -= weight;
  lanes.assign(rest, [&](int i) { return rest[i] - weight * conj_if(kConjugate, tail[i]); });
}

/// Makes a reflector of x, and gives its τ to the whole team through `tau`.
template <class Team, class N>
LAPILLI_PORTABLE void share_reflector(const Team& team, StridedVector<N> x, N* tau) {
  team.sync();
  team.first_lanes([&](const auto& lanes) {
    const N made = make_reflector(lanes, x);
    if (lanes.rank() == 0) *tau = made;
  });
  team.sync();
}

/// Zeroes column `col` below `row` with a reflector from the left, which it leaves there.
template <class Team, class N>
LAPILLI_PORTABLE void eliminate_column(const Team& team, StridedMatrix<N> a, int row, int col,
                                       N* tau) {
  share_reflector(team, a.column(col, row), tau);
  team.each_column(col + 1, a.cols, [&](int j, const auto& lanes) {
    reflect(lanes, a.column(j, row), conj(*tau), a.column(col, row + 1));
  });
}

/// Forms in q the first columns of the product of up to `count` reflectors (LAPACK's ung2r).
/// Reflector k starts in row k + `shift` of column k of `v`, which may alias q.
template <class Team, class N>
LAPILLI_PORTABLE void form_q_unblocked(const Team& team, StridedMatrix<N> q, StridedMatrix<N> v,
                                       const N* taus, int shift,
                                       int count = std::numeric_limits<int>::max()) {
  for (int col = q.cols - 1; col >= 0; --col) {
    const int k = col - shift;
    const bool reflects = k >= 0 && k < count;
    const N tau = reflects ? taus[k] : N{};
    team.sync();
    if (reflects) {
      team.each_column(col + 1, q.cols, [&](int j, const auto& lanes) {
        reflect(lanes, q.column(j, col), tau, v.column(k, col + 1));
      });
    }
    team.sync();
    team.each(0, q.rows, [&](int i) {
      q(i, col) = i == col ? N(1) - tau : i > col && reflects ? -tau * v(i, k) : N{};
    });
  }
  team.sync();
}

/// Unblocked Householder QR, A = Q R (LAPACK's geqr2), by one team for each matrix.
template <Scalar T>
struct FactorQr {
  using N = Number<T>;

  MatrixBatch<T> a;
  MatrixBatch<T> taus;

  [[nodiscard]] auto operands() const { return std::tie(a, taus); }

  static constexpr Spread kSpread = Spread::columns;

  [[nodiscard]] TeamNeeds needs() const {
    return {
        a.count, kSpread, size_of<T>, {{{a.rows, a.cols}}}, scratch_for(size_of<T>, {size_of<T>})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const StridedMatrix<N> home = strided_matrix(a[member]);
    const StridedMatrix<N> m = team.stage(home);
    N* const tau = team.template take<N>(1);
    for (int k = 0; k < min(m.rows, m.cols); ++k) {
      eliminate_column(team, m, k, k, tau);
      if (team.is_leader()) at(taus, member, k) = *tau;
    }
    team.unstage(home, m);
  }
};

/// C = Q C or Qᴴ C, for the Q of FactorQr. Each team takes some columns of one C.
template <Scalar T>
struct ApplyQ {
  using N = Number<T>;

  MatrixBatch<const T> v;
  MatrixBatch<const T> taus;
  MatrixBatch<T> c;
  bool adjoint;

  [[nodiscard]] auto operands() const { return std::tie(v, taus, c); }

  [[nodiscard]] constexpr Index columns_per_team() const { return c.cols < 64 ? c.cols : 64; }
  [[nodiscard]] constexpr Index teams_per_member() const {
    return ceil_div(c.cols, columns_per_team());
  }

  static constexpr Spread kSpread = Spread::columns;

  [[nodiscard]] TeamNeeds needs() const {
    return {c.count * teams_per_member(),
            kSpread,
            size_of<T>,
            {{{c.rows, columns_per_team()}, {v.rows, v.cols}}},
            scratch_for(size_of<T>, {v.cols * size_of<T>})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / teams_per_member();
    const Index first = item % teams_per_member() * columns_per_team();
    const StridedMatrix<N> home =
        strided_matrix(c[member].block(0, first, c.rows, min(columns_per_team(), c.cols - first)));
    const auto tails = team.stage(strided_matrix(v[member]), Part::lower);
    const StridedMatrix<N> x = team.stage(home);
    N* const tau = team.template take<N>(tails.cols);
    team.each(0, tails.cols, [&](int k) { tau[k] = conj_if(adjoint, at(taus, member, k)); });
    team.sync();
    team.each_column(0, x.cols, [&](int j, const auto& lanes) {
      for (int step = 0; step < tails.cols; ++step) {
        const int k = adjoint ? step : tails.cols - 1 - step;
        reflect(lanes, x.column(j, k), tau[k], tails.column(k, k + 1));
        lanes.sync();
      }
    });
    team.unstage(home, x);
  }
};

}  // namespace lapilli::ops
