#pragma once

// The tridiagonal QR iteration with one level of Cuppen's divide and conquer. The iteration is one
// long chain of dependent rotations. Tearing the matrix in two gives two chains of a quarter the
// length, which run in parallel. One merge joins them, and writes straight to the result.

#include <cstdint>

#include "dense/eigh/ops/merge.hpp"
#include "dense/eigh/ops/unblocked.hpp"

namespace lapilli::ops {

template <Scalar T>
class DividedQr {
  using N = Number<T>;
  using R = Real<T>;
  using Summary = typename Merges<R>::Summary;
  using GivensRotation = typename Merges<R>::GivensRotation;

 public:
  static Bytes scratch(Index n) {
    const Bytes reals = n * size_of<R>;
    const Bytes numbers = n * size_of<T>;
    const Bytes integers = n * size_of<int>;
    return scratch_for(size_of<T>,
                       {numbers, numbers, reals, reals, reals, 4 * reals, 4 * size_of<Sweep>,
                        2 * size_of<Diagonals<R>>, size_of<Summary>, n * size_of<GivensRotation>,
                        (3 * n + 1) * size_of<Pole<R>>, reals, integers, integers, integers});
  }

  /// Finds the eigenvalues from the lower triangle of `m`. With `vectors`, `m` then holds what
  /// form_vectors() needs.
  template <class Team>
  LAPILLI_PORTABLE DividedQr(Team& team, StridedMatrix<N> m, bool vectors)
      : m_(m), n_(m.rows), rows_(vectors ? n_ : 0) {
    N* const taus = team.template take<N>(n_);
    N* const product = team.template take<N>(n_);
    d_ = team.template take<R>(n_);
    e_ = team.template take<R>(n_);
    z_ = {team.template take<R>(n_), n_, 1};
    reduce_to_tridiagonal(team, m, taus, product, d_, e_);
    if (vectors) form_q_unblocked(team, m, m, taus, 1);
    iterate_on_halves(team);
    sort_halves(team, reinterpret_cast<int*>(product));
    merge(team);
  }

  [[nodiscard]] LAPILLI_PORTABLE Spectrum<R> spectrum() const { return {d_, converged_}; }

  /// Writes the eigenvectors from index `first` on.
  template <class Team>
  LAPILLI_PORTABLE void form_vectors(const Team& team, StridedMatrix<N> to, int first) const {
    constexpr int kAtOnce = 16;
    const int kept = merges_.summaries->kept;
    team.each(0, (to.rows + kAtOnce - 1) / kAtOnce * to.cols, [&](int item) {
      const int col = item % to.cols;
      const int top = item / to.cols * kAtOnce;
      const int slot = merges_.slot_of_column[first + col];
      const Root<R> root = merges_.roots[slot];
      // The last block of rows is shifted up to full height, and stores only its own rows.
      const int start = min(top, n_ - kAtOnce);
      N sums[kAtOnce] = {};
      for (int k = 0; k < n_; ++k) {
        const int pole = merges_.slot_of_row[k];
        R factor = 1;
        if (max(pole, slot) < kept) {
          const auto [value, weight] = merges_.poles[pole];
          factor = weight / root.distance_to(value, false) * merges_.inverse_norms[slot];
        } else if (pole != slot) {
          continue;
        }
        const N* const column = &m_(start, k);
        LAPILLI_UNROLL_ALL
        for (int i = 0; i < kAtOnce; ++i) sums[i] += factor * column[i];
      }
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kAtOnce; ++i) {
        if (start + i >= top) to(start + i, col) = sums[i];
      }
    });
  }

 private:
  [[nodiscard]] LAPILLI_PORTABLE int head() const { return (n_ + 1) / 2; }
  [[nodiscard]] LAPILLI_PORTABLE int begin(int half) const { return half * head(); }
  [[nodiscard]] LAPILLI_PORTABLE int length(int half) const {
    return half == 0 ? head() : n_ - head();
  }

  /// Calls `visit(row)` for each row of the vectors, and for z.
  template <class Team, class Visit>
  LAPILLI_PORTABLE void each_row(const Team& team, Visit visit) const {
    team.each_but_leader(rows_, [&](int i) { visit(m_.row(i)); });
    team.each_but_leader(1, [&](int) { visit(z_); });
  }

  /// Like iterate(), but with a leader for each half. z becomes the last row of the first half's
  /// tridiagonal eigenvectors, followed by the first row of the second's.
  template <class Team>
  LAPILLI_PORTABLE void iterate_on_halves(Team& team) {
    auto* const rotations = team.template take<Rotation<R>>(2 * n_);
    auto* const sweeps = team.template take<Sweep>(4);
    auto* const halves = team.template take<Diagonals<R>>(2);
    const auto record = [&](int turn, int half) { return rotations + (turn * n_ + begin(half)); };
    team.each(0, n_, [&](int i) { z_[i] = i == head() - 1 || i == head() ? 1 : 0; });
    team.each_in_own_warp(2, [&](int half) {
      d_[head() - 1 + half] -= std::abs(e_[head() - 1]);
      halves[half] = {d_ + begin(half), e_ + begin(half), length(half)};
    });

    Sweep upper{Sweep::Kind::chase, 0, 0};
    Sweep lower = upper;
    for (int turn = 0; !upper.ends() || !lower.ends(); turn = 1 - turn) {
      team.each_in_own_warp(2, [&](int half) {
        Sweep sweep = half == 0 ? upper : lower;
        Diagonals<R> t = halves[half];
        if (!sweep.ends()) sweep = HermitianQr<T>::chase(t, record(turn, half));
        halves[half] = t;
        sweeps[Index{2} * turn + half] = sweep;
      });
      each_row(team, [&](auto row) {
        for (int half = 0; half < 2; ++half) {
          const Sweep sweep = half == 0 ? upper : lower;
          if (sweep.last > sweep.first) {
            apply_rotations(row.from(begin(half)), sweep, record(1 - turn, half));
          }
        }
      });
      team.sync();
      upper = sweeps[Index{2} * turn];
      lower = sweeps[Index{2} * turn + 1];
    }
    converged_ = upper.kind == Sweep::Kind::converged && lower.kind == Sweep::Kind::converged;
  }

  template <class Team>
  LAPILLI_PORTABLE void sort_halves(const Team& team, int* partners) const {
    team.each_in_own_warp(2, [&](int half) {
      Diagonals<R>{d_ + begin(half), nullptr, length(half)}.sort(true, partners + begin(half));
    });
    team.sync();
    each_row(team, [&](auto row) {
      for (int half = 0; half < 2; ++half) {
        apply_swaps(row.part(begin(half), length(half)), partners + begin(half));
      }
    });
    team.sync();
  }

  template <class Team>
  LAPILLI_PORTABLE void merge(Team& team) {
    static_assert(sizeof(Root<R>) == sizeof(Pole<R>));
    // Poles and roots need more alignment than the team's scratch has.
    auto* const unaligned = team.template take<std::byte>((3 * n_ + 1) * int{sizeof(Pole<R>)});
    const auto gap = -reinterpret_cast<std::uintptr_t>(unaligned) % alignof(Pole<R>);
    auto* const lists = reinterpret_cast<Pole<R>*>(unaligned + gap);
    merges_ = {.level = {n_, 2, 2},
               .is_bidiagonal = false,
               .diagonals = {d_, n_, 2, e_ - d_, Layout::col_major, 1, 0},
               // The merge reads only one row of each half, so z with a row stride of 0 serves.
               .halves = {z_.data, head(), head(), 0, Layout::row_major, 2, head()},
               .values = d_,
               .summaries = team.template take<Summary>(1),
               .sorted = lists,
               .sorted_rows = team.template take<int>(n_),
               .rotations = team.template take<GivensRotation>(n_),
               .slot_of_row = team.template take<int>(n_),
               .slot_of_column = team.template take<int>(n_),
               .poles = lists + n_,
               .roots = reinterpret_cast<Root<R>*>(lists + Index{2} * n_),
               .inverse_norms = team.template take<R>(n_)};
    const auto step = [&](int count, auto op) {
      team.each(0, count, [&](int i) { op(one_lane(), 0, i); });
      team.sync();
    };
    team.each(0, n_, [&](int i) { SortPoles<R>{{}, merges_}(0, i, 0); });
    team.sync();
    team.first_lanes([&](const auto& lanes) { Deflate<R>{{}, merges_}(lanes, 0, 0); });
    team.sync();
    team.each_but_leader(rows_, [&](int i) { follow_deflation(m_.row(i)); });
    step(n_, FindRoots<R>{{}, merges_});
    step(rows_, RecomputeWeights<R>{{}, merges_});
    step(n_, OrderRoots<R>{{}, merges_});
  }

  LAPILLI_PORTABLE void follow_deflation(StridedVector<N> row) const {
    for (int k = 0; k < merges_.summaries->rotations; ++k) {
      const auto [emptied, filled, c, s] = merges_.rotations[k];
      Rotation<R>{static_cast<R>(c), static_cast<R>(s)}.turn(row[emptied], row[filled]);
    }
  }

  StridedMatrix<N> m_;
  int n_;
  /// How many rows of `m_` the rotations are applied to: all, or none without vectors.
  int rows_;
  R* d_ = nullptr;
  R* e_ = nullptr;
  StridedVector<R> z_{};
  Merges<R> merges_{};
  bool converged_ = false;
};

}  // namespace lapilli::ops
