#pragma once

// Least squares, min ‖A X - B‖, by the method of dense/qr/least_squares.cpp fused into one kernel:
// Householder QR, and the SVD only for the members that may be rank-deficient.

#include "dense/blas/ops/input_view.hpp"
#include "dense/qr/ops/rank.hpp"
#include "dense/svd/ops/golub_kahan.hpp"

namespace lapilli::ops {

template <Scalar T>
struct SmallLstsq {
  using N = Number<T>;
  using R = Real<T>;

  InputView<T> a;
  InputView<T> b;
  double rcond;
  MatrixBatch<T> x;
  MatrixBatch<R> residuals;
  MatrixBatch<Index> ranks;
  /// The singular values, or empty if they are not wanted.
  MatrixBatch<R> values;
  Failures failures;

  [[nodiscard]] auto operands() const { return std::tie(a, b, x, residuals, ranks, values); }

  static TeamNeeds needs_for(Index rows, Index cols, Index nrhs, Index count) {
    const auto [n, length] = std::minmax(rows, cols);
    return {count,
            Spread::columns,
            size_of<T>,
            {{{length, n}, {length, nrhs}, {n, n}, {n, nrhs}}},
            Scales<T>::scratch(n) + Scales<T>::scratch(nrhs) + GolubKahan<T>::scratch(n) +
                scratch_for(size_of<T>, {n * size_of<T>, 2 * n * size_of<double>})};
  }
  [[nodiscard]] TeamNeeds needs() const { return needs_for(a.rows, a.cols, b.cols, a.count); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const bool wide = a.rows < a.cols;
    const int n = static_cast<int>(wide ? a.rows : a.cols);
    const int length = static_cast<int>(wide ? a.cols : a.rows);
    const auto both = team.template take_matrix<N>(length, n + static_cast<int>(b.cols));
    const Work work{*this, member, wide, n, both, team.template take_matrix<N>(n, n)};
    work.load_matrix(team);
    work.load_rhs(team);
    const Scales<N> of_a(team, work.tall());
    const Scales<N> of_b(team, work.rhs());
    of_a.remove_from_columns(team);
    of_b.remove_from_columns(team);

    N* const taus = team.template take<N>(n);
    for (int k = 0; k < n; ++k) eliminate_column(team, wide ? work.tall() : both, k, k, taus + k);
    team.sync();
    const bool singular = work.has_zero_pivot();
    const bool sure = !singular && (rcond == 0 || work.condition_is_small(team, of_a));
    work.substitute(team, taus, of_a, of_b);

    int rank = n;
    if (!sure || !values.empty()) rank = work.solve_by_svd(team, of_a, of_b, sure, singular);
    team.sync();
    if (team.is_leader()) ranks(member, 0) = rank;
    const StridedMatrix<N> to = strided_matrix(x[member]);
    team.each_entry(to, [&](int i, int j) {
      to(i, j) = failures.scaled_back(member, conj_if(wide, work.rhs()(i, j)), 0);
    });
  }

 private:
  /// The state of one member's solve. A wide A is loaded as Aᵀ and not Aᴴ, so the conjugate of its
  /// problem is solved.
  struct Work {
    const SmallLstsq& op;
    Index member;
    bool wide;
    int n;
    StridedMatrix<N> both;
    StridedMatrix<N> square_work;

    [[nodiscard]] LAPILLI_PORTABLE StridedMatrix<N> tall() const { return both.first_cols(n); }
    /// These columns hold B at first, and X at the end.
    [[nodiscard]] LAPILLI_PORTABLE StridedMatrix<N> rhs() const {
      return {both.data + n * both.col_stride, both.rows, both.cols - n, both.row_stride,
              both.col_stride};
    }

    template <class Team>
    LAPILLI_PORTABLE void load_matrix(const Team& team) const {
      op.a.load(team, member, wide ? tall().transposed() : tall());
    }

    template <class Team>
    LAPILLI_PORTABLE void load_rhs(const Team& team) const {
      const StridedMatrix<N> c = rhs();
      op.b.load(team, member, {c.data, wide ? n : c.rows, c.cols, c.row_stride, c.col_stride});
      if (!wide) return;
      team.each_entry(c, [&](int i, int j) { c(i, j) = i < n ? conj(c(i, j)) : N{}; });
      team.sync();
    }

    [[nodiscard]] LAPILLI_PORTABLE bool has_zero_pivot() const {
      bool found = false;
      for (int k = 0; k < n; ++k) found = found || is_zero(both(k, k));
      return found;
    }

    /// y = R⁻¹ y, or with `adjoint` R⁻ᴴ y, for the part of R from row and column `first` on.
    template <class Lanes>
    LAPILLI_PORTABLE void solve(const Lanes& lanes, bool adjoint, int first,
                                StridedVector<N> y) const {
      for (int step = 0; step < n - first; ++step) {
        const int i = adjoint ? first + step : n - 1 - step;
        const N known = lanes.sum(N{}, step, [&](int k) {
          return adjoint ? conj(both(first + k, i)) * y[first + k]
                         : both(i, i + 1 + k) * y[i + 1 + k];
        });
        if (lanes.rank() == 0) y[i] = (y[i] - known) / re(both(i, i));
        lanes.sync();
      }
    }

    /// Whether ‖R‖_F ‖R⁻¹‖_F shows that the rank is full. An overflow gives false.
    template <class Team>
    LAPILLI_PORTABLE bool condition_is_small(Team& team, const Scales<N>& of_a) const {
      double* const large = team.template take<double>(2 * n);
      double* const small = large + n;
      team.each_column(0, n, [&](int j, const auto& lanes) {
        const StridedVector<N> y = square_work.column(j);
        lanes.assign(y, [&](int i) { return N(i == j ? 1 : 0); });
        lanes.sync();
        solve(lanes, true, j, y);
        const R of_r = lanes.sum(R{}, j + 1, [&](int i) { return square(both(i, j)); });
        const R of_inverse = lanes.sum(R{}, n - j, [&](int i) { return square(y[j + i]); });
        if (lanes.rank() != 0) return;
        const int exponent = 2 * (of_a.of_column(j) - of_a.of_column(0));
        large[j] = std::ldexp(double{of_r}, exponent);
        small[j] = std::ldexp(double{of_inverse}, -exponent);
      });
      team.sync();
      const auto total = [&](const double* terms) {
        return one_lane().sum(0.0, n, [&](int j) { return terms[j]; });
      };
      return total(large) * total(small) < square(kFullRankMargin / op.rcond);
    }

    template <class Lanes, class Entry>
    LAPILLI_PORTABLE void store_residual(const Lanes& lanes, int col, int count, Entry entry,
                                         int exponent) const {
      const double sum = lanes.sum(0.0, count, [&](int i) {
        const N error = entry(i);
        return square(double{re(error)}) + square(double{im(error)});
      });
      if (lanes.rank() == 0)
        op.residuals(member, col) = static_cast<R>(std::ldexp(sum, 2 * exponent));
    }

    /// Computes the solution and the residuals from the QR factors, assuming full rank.
    template <class Team>
    LAPILLI_PORTABLE void substitute(const Team& team, const N* taus, const Scales<N>& of_a,
                                     const Scales<N>& of_b) const {
      team.each_column(0, rhs().cols, [&](int j, const auto& lanes) {
        const StridedVector<N> y = rhs().column(j);
        const int exponent = of_b.of_column(j);
        store_residual(lanes, j, y.size - n, [&](int i) { return y[n + i]; }, exponent);
        if (!wide) solve(lanes, false, 0, y);
        lanes.assign(y.part(0, n),
                     [&](int i) { return ldexp(y[i], exponent - of_a.of_column(i)); });
        if (!wide) return;
        lanes.sync();
        solve(lanes, true, 0, y);
        for (int k = n - 1; k >= 0; --k) {
          reflect(lanes, y.from(k), taus[k], both.column(k, k + 1));
          lanes.sync();
        }
      });
    }

    /// Returns the rank from the SVD. If that is not full, the minimum-norm solution replaces QR's.
    template <class Team>
    LAPILLI_PORTABLE int solve_by_svd(Team& team, const Scales<N>& of_a, const Scales<N>& of_b,
                                      bool sure, bool singular) const {
      team.sync();
      load_matrix(team);
      const int exponent = of_a.remove_from_whole(team, true);
      const auto spectrum =
          GolubKahan<T>::run(team, tall(), n, square_work.first_cols(sure ? 0 : n));
      if (team.is_leader() && !spectrum.converged) report(op.failures.unconverged, member);
      team.each(0, static_cast<int>(op.values.rows), [&](int i) {
        op.values(member, i) = op.failures.scaled_back(member, spectrum.values[i], exponent);
      });
      const int rank = sure ? n : spectrum.rank(singular ? n - 1 : n, op.rcond);
      if (rank == n) return n;

      load_rhs(team);
      of_b.remove_from_columns(team);
      const StridedMatrix<N> range = wide ? square_work : tall();
      const StridedMatrix<N> domain = wide ? tall() : square_work;
      const auto components = team.template take_matrix<N>(n, rhs().cols);
      team.each_column(0, rhs().cols, [&](int j, const auto& lanes) {
        const StridedVector<N> y = rhs().column(j);
        const StridedVector<N> c = components.column(j).part(0, rank);
        const auto combined = [&](StridedMatrix<N> basis, int i) {
          return one_lane().sum(N{}, rank, [&](int k) { return basis(i, k) * c[k]; });
        };
        lanes.assign(c, [&](int k) {
          return one_lane().sum(N{}, range.rows, [&](int i) { return conj(range(i, k)) * y[i]; });
        });
        lanes.sync();
        store_residual(
            lanes, j, range.rows, [&](int i) { return y[i] - combined(range, i); },
            of_b.of_column(j));
        lanes.sync();
        lanes.assign(c, [&](int k) { return c[k] / spectrum.values[k]; });
        lanes.sync();
        lanes.assign(y.part(0, domain.rows), [&](int i) {
          return ldexp(combined(domain, i), of_b.of_column(j) - exponent);
        });
      });
      return rank;
    }
  };
};

}  // namespace lapilli::ops
