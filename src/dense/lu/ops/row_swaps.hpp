#pragma once

#include "dense/blas/ops/substitution.hpp"
#include "dense/lu/ops/panel.hpp"

namespace lapilli::ops {

/// The row that ends up at `row` when each row k < `count` in turn is swapped with row `swaps[k]`.
LAPILLI_PORTABLE int row_before_swaps(const int* swaps, int count, int row) {
  LAPILLI_UNROLL
  for (int k = count - 1; k >= 0; --k) row = row == k ? swaps[k] : row == swaps[k] ? k : row;
  return row;
}

/// Returns the rows of `home` that change in the swaps, as they are afterwards, in the team's fast
/// memory: the first `steps`, and then those that they are swapped with. Fills `swaps`.
template <class Team, class N, class Pivot>
LAPILLI_PORTABLE auto fetch_swapped(Team& team, StridedMatrix<N> home, int steps, Pivot pivot,
                                    int*& swaps) {
  const auto moved = team.template take_matrix<N>(2 * steps, home.cols);
  swaps = team.template take<int>(steps);
  int* const sources = team.template take<int>(2 * steps);
  team.each(0, steps, [&](int k) { swaps[k] = static_cast<int>(pivot(k)); });
  team.sync();
  team.each(0, 2 * steps, [&](int i) {
    sources[i] = row_before_swaps(swaps, steps, i < steps ? i : swaps[i - steps]);
  });
  team.sync();
  team.fetch_rows(moved, home, sources);
  return moved;
}

template <class Team, class N>
LAPILLI_PORTABLE void store_swapped(Team& team, StridedMatrix<N> home, StridedMatrix<N> moved,
                                    const int* swaps) {
  const int steps = moved.rows / 2;
  team.sync();
  team.each_entry(
      StridedMatrix<N>{home.data, moved.rows, moved.cols, home.row_stride, home.col_stride},
      [&](int i, int j) {
        const int row = i < steps ? i : swaps[i - steps];
        if (i < steps || row >= steps) home(row, j) = moved(i, j);
      });
}

inline constexpr Index kMostSwaps = kWidestLuPanel;

/// LAPACK's laswp on one matrix, for up to kMostSwaps pivots. Each team takes a cache line's worth
/// of columns.
template <Scalar T>
struct SwapRows {
  static constexpr Index kWidth = 128 / sizeof(T);

  /// The rows of the matrix from `first` down.
  MatrixBatch<T> a;
  MatrixBatch<const Index> pivots;
  Index first;

  [[nodiscard]] auto operands() const { return std::tie(a, pivots); }

  static constexpr Spread kSpread = Spread::columns;
  static constexpr bool kAlwaysStaged = true;

  [[nodiscard]] TeamNeeds needs() const {
    constexpr Bytes kList = kMostSwaps * size_of<int>;
    return {ceil_div(a.cols, kWidth),
            kSpread,
            size_of<T>,
            {{{2 * kMostSwaps, kWidth}}},
            scratch_for(size_of<T>, {kList, 2 * kList})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index col = item * kWidth;
    const auto home = strided_matrix(a[0].block(0, col, a.rows, min(Index{kWidth}, a.cols - col)));
    int* swaps = nullptr;
    const auto moved = fetch_swapped(
        team, home, static_cast<int>(pivots.rows), [&](int k) { return pivots(0, k) - first; },
        swaps);
    store_swapped(team, home, moved, swaps);
  }
};

/// The step after the panels of a batch are factored: laswp on all the other columns, and
/// A₁₂ = L₁₁⁻¹ A₁₂ on those up to `solved_end`. Each team takes kWidth columns of one member.
template <Scalar T>
struct SwapAndSolve {
  using N = Number<T>;

  /// The width of the panel.
  static constexpr int kWidth = kWarpSize;

  /// The rows of the matrix from the panel's first row down.
  MatrixBatch<T> a;
  /// The panel's pivots, as rows of the whole matrix, so they are at least `first`.
  MatrixBatch<const Index> pivots;
  /// The panel's first row and column.
  Index first;
  /// This must be the end of the matrix, or a multiple of kWidth columns after the panel's end.
  Index solved_end;

  [[nodiscard]] auto operands() const { return std::tie(a, pivots); }

  [[nodiscard]] constexpr Index teams_before() const { return ceil_div(first, kWidth); }
  [[nodiscard]] constexpr Index teams_per_member() const {
    return teams_before() + ceil_div(a.cols - first - pivots.rows, kWidth);
  }

  static constexpr Spread kSpread = Spread::columns;
  static constexpr bool kAlwaysStaged = true;

  [[nodiscard]] TeamNeeds needs() const {
    constexpr Bytes kList = kWidth * size_of<int>;
    return {a.count * teams_per_member(),
            kSpread,
            size_of<T>,
            {{{Index{2} * kWidth, kWidth}, {kWidth, kWidth}}},
            scratch_for(size_of<T>, {kList, 2 * kList})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / teams_per_member();
    const Index after = item % teams_per_member() - teams_before();
    const Index col =
        after < 0 ? (after + teams_before()) * kWidth : first + pivots.rows + after * kWidth;
    const Index width = min(Index{kWidth}, (after < 0 ? first : a.cols) - col);
    const StridedMatrix<N> home = strided_matrix(a[member].block(0, col, a.rows, width));
    const int steps = static_cast<int>(pivots.rows);

    int* swaps = nullptr;
    const auto moved =
        fetch_swapped(team, home, steps, [&](int k) { return pivots(member, k) - first; }, swaps);
    if (after >= 0 && col < solved_end) {
      const auto l =
          team.stage(strided_matrix(a[member].block(0, first, steps, steps)), Part::lower);
      N unused{};
      ForwardSubstitution<N>{true, false}(team, l, moved.block(0, 0, steps, home.cols), &unused);
    }
    store_swapped(team, home, moved, swaps);
  }
};

}  // namespace lapilli::ops
