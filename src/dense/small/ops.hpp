#pragma once

// Whole routines in one kernel, for matrices that fit in a team's fast memory. Each reads the
// caller's array as it lies, checks and scales it, and writes results of either layout. So it needs
// no workspace.

#include <variant>

#include "dense/ops/hermitian.hpp"
#include "dense/ops/singular.hpp"
#include "dense/small/divided.hpp"
#include "dense/small/intake.hpp"
#include "dense/small/least_squares.hpp"

namespace lapilli::ops {

/// Beyond this order, DividedQr is the way.
inline constexpr Index kLargestUndivided = 32;

template <Scalar T, bool kDivided = false>
struct SmallEigh {
  using N = Number<T>;

  Intake<T> a;
  /// From eigenvalue number `first` on. There may be no vectors.
  Stack<Real<T>> values;
  Stack<T> vectors;
  Index first;
  Failures failures;

  static TeamNeeds needs_for(Index n, Index count) {
    const Bytes own = n > kLargestUndivided ? DividedQr<T>::scratch(n) : HermitianQr<T>::scratch(n);
    return {count, Spread::sweeps, size_of<T>, {{{n, n}}}, Scales<T>::scratch(n) + own};
  }
  [[nodiscard]] TeamNeeds needs() const { return needs_for(a.rows, a.count); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const int n = static_cast<int>(a.rows);
    const int skipped = static_cast<int>(first);
    const auto m = team.template take_sheet<N>(n, n);
    a.load(team, member, m);
    const int exponent = Scales<N>(team, m).remove_from_whole(team, false);
    const Sheet<N> to = sheet_of(vectors[member]);
    Spectrum<Real<T>> spectrum{};
    if constexpr (kDivided) {
      const DividedQr<T> solver(team, m, !vectors.empty());
      solver.form_vectors(team, to, skipped);
      spectrum = solver.spectrum();
    } else {
      spectrum = HermitianQr<T>::run(team, m, !vectors.empty());
      team.each_entry(to, [&](int i, int j) { to(i, j) = m(i, skipped + j); });
    }
    if (team.leads() && !spectrum.converged) report(failures.unconverged, member);
    team.each(0, static_cast<int>(values.rows), [&](int i) {
      values(member, i) = failures.scaled_back(member, spectrum.values[skipped + i], exponent);
    });
  }
};

/// A = U diag(values) Vᴴ, or its pseudo-inverse. Each result may be empty, but U and Vᴴ go
/// together.
template <Scalar T>
struct SmallSvd {
  using N = Number<T>;
  using R = Real<T>;

  Intake<T> a;
  Failures failures;
  Stack<R> values{};
  /// Thin or full.
  Stack<T> u{};
  Stack<T> vh{};
  Stack<T> inverse{};
  /// Unless it is empty, `rconds` has each member's own.
  double rcond = 0;
  Stack<const double> rconds{};

  /// The longer factor has `columns` columns, which is none if only the values are wanted.
  static TeamNeeds needs_for(Index rows, Index cols, Index columns, Index count) {
    const Index n = std::min(rows, cols);
    return {count,
            Spread::sweeps,
            size_of<T>,
            {{{std::max(rows, cols), std::max(n, columns)}, {n, columns > 0 ? n : 0}}},
            Scales<T>::scratch(n) + GolubKahan<T>::scratch(n)};
  }
  [[nodiscard]] TeamNeeds needs() const { return needs_for(a.rows, a.cols, columns(), a.count); }

  /// A wide matrix is transposed, which makes the two factors change places.
  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const bool wide = a.rows < a.cols;
    const auto turned = [wide](Sheet<N> sheet) { return wide ? sheet.transposed() : sheet; };
    const int n = static_cast<int>(wide ? a.rows : a.cols);
    const int length = static_cast<int>(wide ? a.cols : a.rows);
    const auto left = team.template take_sheet<N>(length, larger(n, static_cast<int>(columns())));
    const auto right = team.template take_sheet<N>(n, columns() > 0 ? n : 0);
    a.load(team, member, turned(left.first_cols(n)));
    const int exponent = Scales<N>(team, left.first_cols(n)).remove_from_whole(team, true);
    const auto spectrum = GolubKahan<T>::run(team, left, n, right);
    if (team.leads() && !spectrum.converged) report(failures.unconverged, member);

    team.each(0, static_cast<int>(values.rows), [&](int i) {
      values(member, i) = failures.scaled_back(member, spectrum.values[i], exponent);
    });
    const Sheet<N> longer = turned(sheet_of((wide ? vh : u)[member]));
    const Sheet<N> shorter = turned(sheet_of((wide ? u : vh)[member]));
    team.each_entry(longer, [&](int i, int j) { longer(i, j) = left(i, j); });
    team.each_entry(shorter, [&](int i, int j) { shorter(i, j) = bar(right(j, i)); });
    if (inverse.empty()) return;

    const int rank = spectrum.rank(n, rconds.empty() ? rcond : rconds(member, 0));
    team.each_entry(right.first_cols(rank),
                    [&](int i, int j) { right(i, j) /= spectrum.values[j]; });
    team.sync();
    const Sheet<N> to = turned(sheet_of(inverse[member]));
    team.each_entry(to, [&](int i, int j) {
      const N sum = one_lane().sum(N{}, rank, [&](int k) { return right(i, k) * bar(left(j, k)); });
      to(i, j) = failures.scaled_back(member, sum, -exponent);
    });
  }

 private:
  [[nodiscard]] constexpr Index columns() const {
    if (!inverse.empty()) return a.rows < a.cols ? a.rows : a.cols;
    return a.rows < a.cols ? vh.rows : u.cols;
  }
};

/// With LAPACK's signs. Q may be empty. If `taus` is not, R has A's shape and keeps the reflectors.
template <Scalar T>
struct SmallQr {
  using N = Number<T>;

  Intake<T> a;
  Stack<T> q;
  Stack<T> r;
  Stack<T> taus;
  Failures failures;

  /// Q has `columns` columns.
  static TeamNeeds needs_for(Index rows, Index cols, Index columns, Index count) {
    return {
        count,
        Spread::columns,
        size_of<T>,
        {{{rows, std::max(cols, columns)}}},
        Scales<T>::scratch(cols) + scratch_for(size_of<T>, {std::min(rows, cols) * size_of<T>})};
  }
  [[nodiscard]] TeamNeeds needs() const { return needs_for(a.rows, a.cols, q.cols, a.count); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const auto room = team.template take_sheet<N>(static_cast<int>(a.rows),
                                                  static_cast<int>(larger(a.cols, q.cols)));
    const Sheet<N> m = room.first_cols(static_cast<int>(a.cols));
    const int steps = smaller(m.rows, m.cols);
    N* const tau = team.template take<N>(steps);
    a.load(team, member, m);
    const Scales<N> scales(team, m);
    scales.remove_from_columns(team);
    for (int k = 0; k < steps; ++k) eliminate_column(team, m, k, k, tau + k);
    team.sync();

    team.each(0, static_cast<int>(taus.rows), [&](int k) { at(taus, member, k) = tau[k]; });
    const Sheet<N> upper = sheet_of(r[member]);
    team.each_entry(upper, [&](int i, int j) {
      upper(i, j) = i <= j         ? failures.scaled_back(member, m(i, j), scales.of_column(j))
                    : taus.empty() ? N{}
                                   : m(i, j);
    });
    if (q.empty()) return;
    const Sheet<N> to = sheet_of(q[member]);
    multiply_out(team, room.first_cols(to.cols), m, tau, 0, steps);
    team.each_entry(to, [&](int i, int j) { to(i, j) = room(i, j); });
  }
};

/// A back end calls `op(team, member)` on every thread of a team that stages its matrices.
template <Scalar T>
using SmallOp =
    std::variant<SmallEigh<T>, SmallEigh<T, true>, SmallSvd<T>, SmallQr<T>, SmallLstsq<T>>;

/// The two ways are kernels of their own, so that the tiniest matrices keep their few registers.
template <Scalar T>
SmallOp<T> by_order(const SmallEigh<T>& op) {
  if (op.a.rows <= kLargestUndivided) return op;
  return SmallEigh<T, true>{op.a, op.values, op.vectors, op.first, op.failures};
}

}  // namespace lapilli::ops
