#pragma once

#include "dense/eigh/ops/sweeps.hpp"
#include "dense/qr/ops/householder.hpp"

namespace lapilli::ops {

/// The Golub-Kahan SVD on one team: Householder bidiagonalisation A = Q B Pᴴ, then the implicitly
/// shifted QR iteration on B, as in LAPACK's gebd2 and bdsqr.
template <Scalar T>
struct GolubKahan {
  using N = Number<T>;
  using R = Real<T>;

  static Bytes scratch(Index n) {
    const Bytes reals = n * size_of<R>;
    const Bytes numbers = n * size_of<T>;
    return scratch_for(size_of<T>, {numbers, numbers, reals, reals, 8 * reals, 2 * size_of<Sweep>});
  }

  /// A = U diag(s) Vᴴ for the A in the first n columns of `left`, which is not wide. Unless `right`
  /// has no columns, it gets V, and all of `left` gets U.
  template <class Team>
  LAPILLI_PORTABLE static Spectrum<R> run(Team& team, StridedMatrix<N> left, int n,
                                          StridedMatrix<N> right) {
    const bool vectors = right.cols > 0;
    N* const left_taus = team.template take<N>(n);
    N* const right_taus = team.template take<N>(n);
    Iteration b{{team.template take<R>(n), team.template take<R>(n), n}};
    auto* const rotations = team.template take<Rotation<R>>(4 * n);
    const auto record_for = [&](int turn) {
      Rotation<R>* const lefts = rotations + Index{2} * turn * n;
      return Record{lefts, lefts + n};
    };
    auto* const shared = team.template take<Sweep>(2);

    bidiagonalize(team, left.first_cols(n), left_taus, right_taus, b);
    if (vectors) {
      // `right` holds the conjugate of V until the end. Real rotations act on both alike.
      form_q_unblocked(team, right, left.first_cols(n).transposed(), right_taus, 1);
      form_q_unblocked(team, left, left, left_taus, 0, n);
    }

    const bool converged = iterate(
        team, shared, vectors, [&](int turn) { return b.next(record_for(turn)); },
        [&](Sweep sweep, int turn) {
          team.each_but_leader(left.rows, [&](int i) {
            record_for(turn).follow_left(sweep, left.row(i));
            if (i < n) record_for(turn).follow_right(sweep, right.row(i));
          });
        });

    team.each_entry(right, [&](int i, int j) {
      right(i, j) = b.d[j] < 0 ? -conj(right(i, j)) : conj(right(i, j));
    });
    team.sync();
    int* const partners = reinterpret_cast<int*>(left_taus);
    if (team.is_leader()) {
      for (int i = 0; i < n; ++i) b.d[i] = std::abs(b.d[i]);
      b.sort(false, partners);
    }
    team.sync();
    team.each(0, vectors ? left.rows : 0, [&](int i) {
      apply_swaps(left.first_cols(n).row(i), partners);
      if (i < n) apply_swaps(right.row(i), partners);
    });
    team.sync();
    return {b.d, converged};
  }

 private:
  /// One sweep's rotations.
  struct Record {
    Rotation<R>* lefts;
    Rotation<R>* rights;

    LAPILLI_PORTABLE void follow_left(Sweep sweep, StridedVector<N> row) const {
      const auto [kind, first, end] = sweep;
      if (kind == Sweep::Kind::chase) apply_rotations(row, sweep, lefts);
      if (kind != Sweep::Kind::clear_row) return;
      for (int k = first + 1; k <= end; ++k) lefts[k].turn(row[k], row[first]);
    }

    LAPILLI_PORTABLE void follow_right(Sweep sweep, StridedVector<N> row) const {
      const auto [kind, first, end] = sweep;
      if (kind == Sweep::Kind::chase) apply_rotations(row, sweep, rights);
      if (kind != Sweep::Kind::clear_column) return;
      for (int k = end - 1; k >= first; --k) rights[k].turn(row[k], row[end]);
    }
  };

  struct Iteration : Diagonals<R> {
    using Diagonals<R>::d;
    using Diagonals<R>::e;

    LAPILLI_PORTABLE Sweep next(Record record) {
      const Sweep block = this->next_block();
      if (block.ends()) return block;
      // A chase cannot pass a zero on the diagonal, but the block can be split there.
      const auto [kind, first, end] = block;
      int zero = this->negligible(d[first], 0, e[first]) ? first : -1;
      LAPILLI_UNROLL
      for (int k = first + 1; k < end; ++k)
        zero = this->negligible(d[k], e[k - 1], e[k]) ? k : zero;
      if (this->negligible(d[end], e[end - 1], 0)) zero = end;
      if (zero < 0) {
        chase(first, end, record);
        return block;
      }
      d[zero] = 0;
      return zero < end ? clear_row(zero, end, record.lefts)
                        : clear_column(first, end, record.rights);
    }

    LAPILLI_PORTABLE Sweep clear_row(int row, int end, Rotation<R>* lefts) const {
      R bulge = 0;
      interchange(bulge, e[row]);
      for (int k = row + 1; k <= end; ++k) {
        lefts[k] = Rotation<R>::zeroing(d[k], bulge, d[k]);
        bulge = 0;
        if (k < end) lefts[k].turn(e[k], bulge);
      }
      return {Sweep::Kind::clear_row, row, end};
    }

    LAPILLI_PORTABLE Sweep clear_column(int first, int col, Rotation<R>* rights) const {
      R bulge = 0;
      interchange(bulge, e[col - 1]);
      for (int k = col - 1; k >= first; --k) {
        rights[k] = Rotation<R>::zeroing(d[k], bulge, d[k]);
        bulge = 0;
        if (k > first) rights[k].turn(e[k - 1], bulge);
      }
      return {Sweep::Kind::clear_column, first, col};
    }

    LAPILLI_PORTABLE void chase(int first, int end, Record record) const {
      const R above = end - 1 > first ? e[end - 2] : 0;
      const R shift = wilkinson_shift(square(d[end - 1]) + square(above), d[end - 1] * e[end - 1],
                                      square(d[end]) + square(e[end - 1]));
      R diagonal = d[first];
      R beside = e[first];
      R x = square(diagonal) - shift;
      R bulge = diagonal * beside;
      for (int k = first; k < end; ++k) {
        R next_diagonal = d[k + 1];
        const R next_beside = k + 1 < end ? e[k + 1] : 0;
        R r;
        const Rotation<R> g = Rotation<R>::zeroing(x, bulge, r);
        if (k > first) e[k - 1] = r;
        g.turn(diagonal, beside);
        const Rotation<R> h = Rotation<R>::zeroing(diagonal, g.s * next_diagonal, r);
        d[k] = r;
        next_diagonal *= g.c;
        h.turn(beside, next_diagonal);
        record.rights[k] = g;
        record.lefts[k] = h;
        x = beside;
        bulge = h.s * next_beside;
        beside = h.c * next_beside;
        diagonal = next_diagonal;
      }
      d[end] = diagonal;
      e[end - 1] = x;
    }
  };

  template <class Team>
  LAPILLI_PORTABLE static void bidiagonalize(const Team& team, StridedMatrix<N> m, N* left_taus,
                                             N* right_taus, const Diagonals<R>& b) {
    const int n = m.cols;
    for (int k = 0; k < n; ++k) {
      eliminate_column(team, m, k, k, left_taus + k);
      if (k + 1 == n) break;
      share_reflector(team, m.row(k, k + 1), right_taus + k);
      team.each(k + 1, m.rows, [&](int i) {
        reflect(one_lane(), m.row(i, k + 1), conj(right_taus[k]), m.row(k, k + 2));
      });
    }
    team.each(0, n, [&](int i) {
      b.d[i] = re(m(i, i));
      if (i + 1 < n) b.e[i] = re(m(i, i + 1));
    });
    team.sync();
  }
};

/// A = U diag(s) Vᴴ for a square A. A is destroyed, and U takes its place unless `v` has no
/// columns.
template <Scalar T>
struct DiagonalizeSquare {
  using N = Number<T>;

  MatrixBatch<T> a;
  MatrixBatch<Real<T>> values;
  MatrixBatch<T> v;
  StatusFlag* unconverged;

  [[nodiscard]] auto operands() const { return std::tie(a, values, v); }

  static constexpr Spread kSpread = Spread::sweeps;

  [[nodiscard]] TeamNeeds needs() const {
    return {a.count,
            kSpread,
            size_of<T>,
            {{{a.rows, a.cols}, {v.rows, v.cols}}},
            GolubKahan<T>::scratch(a.cols)};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const StridedMatrix<N> left_home = strided_matrix(a[member]);
    const StridedMatrix<N> right_home = strided_matrix(v[member]);
    const StridedMatrix<N> left = team.stage(left_home);
    const StridedMatrix<N> right = team.working_matrix(right_home);
    const auto spectrum = GolubKahan<T>::run(team, left, left.cols, right);
    if (team.is_leader() && !spectrum.converged) report(unconverged, member);
    team.each(0, left.cols, [&](int i) { values(member, i) = spectrum.values[i]; });
    if (v.empty()) return;
    team.unstage(left_home, left);
    team.unstage(right_home, right);
  }
};

}  // namespace lapilli::ops
