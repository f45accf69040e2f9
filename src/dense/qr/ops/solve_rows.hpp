#pragma once

// X = A L⁻ᵀ for a tall A in double precision, by left-looking substitution on the tensor cores. It
// reads A and writes X once, in any layouts. A warp keeps 16 rows of a panel of columns in its
// registers, subtracts the products with the panels that it has solved, and solves the panel 8
// columns at a time. The block passes the tiles of L through shared memory.

#include "dense/eigh/ops/sweep_product.hpp"

namespace lapilli::ops {

/// The Block must provide `index`, and `multiply` as for ApplyBundles.
struct SolveRows {
  static constexpr int kWarps = 8;
  static constexpr int kRowsEach = 16;
  static constexpr int kPanel = 64;
  /// The solved panels of wider rows would not stay in the L2 cache.
  static constexpr int kWidest = 256;

  /// Lower triangular, and read fastest if it is row-major.
  MatrixView<const double> l;
  MatrixView<const double> a;
  /// It may be `a`.
  MatrixView<double> x;

  [[nodiscard]] constexpr Index blocks() const {
    return ceil_div(a.rows, Index{kWarps} * kRowsEach);
  }

  /// Lane 4 g + t has columns t and t + 4 of every 8, so that four lanes read a whole sector of a
  /// row-major matrix. The pairs here are in that order, as are the tile's rows.
  struct Shared {
    /// A tile of -L. The padding keeps two rows' fragments in different banks.
    DoublePair tile[kPanel][kPanel / 2 + 4];
    /// The columns of the tile's 8 × 8 diagonal blocks, below the diagonal.
    DoublePair columns[kPanel][4];
    double reciprocals[kPanel];
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const int width = static_cast<int>(a.cols);
    const int t = block.lane % 4;
    const Index row = (Index{block.index} * kWarps + block.warp) * kRowsEach + block.lane / 4;
    const Rows<const double> given(a, row, t);
    const Rows<double> solved(x, row, t);
    const auto factor = [&](int across, int down) {
      return shared.tile[8 * down + block.lane / 4][4 * across + t];
    };

    for (int first = 0; first < width; first += kPanel) {
      Fragment panel[kSquares];
      LAPILLI_UNROLL_ALL
      for (int s = 0; s < kSquares; ++s) panel[s] = given.load(first + 8 * s);

      for (int done = 0; done < first; done += kPanel) {
        Fragment next = solved.load(done);
        stage(block, shared, first, done);
        LAPILLI_NO_UNROLL
        for (int k = 0; k < kSquares; ++k) {
          const Fragment known = next;
          if (k + 1 < kSquares) next = solved.load(done + 8 * (k + 1));
          LAPILLI_UNROLL_ALL
          for (int s = 0; s < kSquares; ++s) block.multiply(panel[s], known, factor(k, s));
        }
      }

      stage(block, shared, first, first);
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < kSquares; ++k) {
        if (first + 8 * k >= width) break;
        solve_square(block, shared, 8 * k, panel[k]);
        solved.store(first + 8 * k, panel[k]);
        LAPILLI_UNROLL_ALL
        for (int s = k + 1; s < kSquares; ++s) block.multiply(panel[s], panel[k], factor(k, s));
      }
    }
  }

 private:
  static constexpr int kSquares = kPanel / 8;

  /// A lane's entries of a matrix. Those outside it are read as zero.
  template <class X>
  struct Rows {
    LAPILLI_PORTABLE Rows(MatrixView<X> matrix, Index row, int col)
        : upper(&matrix(row, col)),
          down(8 * matrix.row_stride()),
          across(matrix.col_stride()),
          upper_cols(row < matrix.rows ? static_cast<int>(matrix.cols) - col : 0),
          lower_cols(row + 8 < matrix.rows ? upper_cols : 0) {}

    [[nodiscard]] LAPILLI_PORTABLE Fragment load(int col) const {
      const auto pair = [&](const X* start, int cols) {
        return DoublePair{col < cols ? start[col * across] : 0,
                          col + 4 < cols ? start[(col + 4) * across] : 0};
      };
      return {pair(upper, upper_cols), pair(upper + down, lower_cols)};
    }

    LAPILLI_PORTABLE void store(int col, const Fragment& entries) const {
      const auto put = [&](X* start, int cols, DoublePair pair) {
        if (col < cols) start[col * across] = pair.first;
        if (col + 4 < cols) start[(col + 4) * across] = pair.second;
      };
      put(upper, upper_cols, entries.upper);
      put(upper + down, lower_cols, entries.lower);
    }

    X* upper;
    Index down;
    Index across;
    int upper_cols;
    int lower_cols;
  };

  /// Replaces the tile in shared memory with the one whose corner is at `top` and `left`.
  template <class Block>
  LAPILLI_PORTABLE void stage(const Block& block, Shared& shared, int top, int left) const {
    const int order = static_cast<int>(l.rows);
    const auto below = [&](int i, int j) {
      return top + i < order && top + i > left + j ? -l(top + i, left + j) : 0.0;
    };
    const int col = block.lane / 4 * 8 + block.lane % 4;
    const int row = block.warp / 2 + block.warp % 2 * 4;
    block.sync();
    LAPILLI_UNROLL
    for (int i = 0; i < kPanel; i += 8) {
      shared.tile[i + block.warp][block.lane] = {below(i + row, col), below(i + row, col + 4)};
    }
    if (top == left) {
      const int j = 8 * block.warp + block.lane / 4;
      const int i = 8 * block.warp + block.lane % 4;
      shared.columns[j][block.lane % 4] = {below(i, j), below(i + 4, j)};
      if (block.lane % 4 == 0)
        shared.reciprocals[j] = top + j < order ? 1 / l(top + j, top + j) : 0;
    }
    block.sync();
  }

  /// Substitutes within the 8 columns from `first` of the panel.
  template <class Block>
  LAPILLI_PORTABLE static void solve_square(const Block& block, const Shared& shared, int first,
                                            Fragment& square) {
    const int t = block.lane % 4;
    LAPILLI_UNROLL_ALL
    for (int col = 0; col < 7; ++col) {
      const DoublePair column = shared.columns[first + col][t];
      const auto eliminate = [&](DoublePair& row) {
        const double known =
            block.from(block.lane - t + col % 4, col < 4 ? row.first : row.second) *
            shared.reciprocals[first + col];
        if (col < 3) row.first += known * column.first;
        row.second += known * column.second;
      };
      eliminate(square.upper);
      eliminate(square.lower);
    }
    const auto divided = [&](DoublePair row) {
      return DoublePair{row.first * shared.reciprocals[first + t],
                        row.second * shared.reciprocals[first + t + 4]};
    };
    square = {divided(square.upper), divided(square.lower)};
  }
};

}  // namespace lapilli::ops
