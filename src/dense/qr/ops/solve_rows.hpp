#pragma once

// X = A L⁻ᵀ for a tall A in double precision, by left-looking substitution on the tensor cores. It
// reads A and writes X once, in any layouts. A warp keeps 16 rows of a panel of columns in its
// registers, subtracts the products with the panels that it has solved, and solves the panel 8
// columns at a time. The tiles of L are packed beforehand, and pipelined through shared memory.
//
// Lane 4 g + t has columns t and t + 4 of every 8, so that four lanes read a whole sector of a
// row-major matrix. The packed tiles have their rows and columns in that order too.

#include "dense/eigh/ops/sweep_product.hpp"

namespace lapilli::ops {

/// Packs the tiles of a lower triangular L, row by row, one in each member of the target.
struct PackTriangle {
  static constexpr int kTile = 64;

  /// Its length keeps the fragments of two rows in different banks.
  struct Line {
    /// A row of -L.
    DoublePair row[kTile / 2];
    /// A column of an 8 × 8 diagonal block of -L, below the diagonal and divided by it. The last
    /// column has no such entries, and holds the reciprocals of the block's diagonal.
    DoublePair column[4];
  };
  static constexpr int kPairs = sizeof(Line) / sizeof(DoublePair);

  /// Contiguous and column-major, kPairs × kTile.
  MatrixBatch<DoublePair> target;
  MatrixView<const double> l;

  static constexpr Index tiles_for(Index order) {
    return ceil_div(order, Index{kTile}) * (ceil_div(order, Index{kTile}) + 1) / 2;
  }

  LAPILLI_PORTABLE void operator()(Index member, Index pair, Index line) const {
    Index top = 0;
    Index left = member * kTile;
    while (left > top) {
      top += kTile;
      left -= top;
    }
    const auto below = [&](Index i, Index j) { return i < l.rows && i > j ? -l(i, j) : 0; };
    const auto reciprocal = [&](Index i) { return i < l.rows ? 1 / l(i, i) : 0; };
    const Index square = top + line / 8 * 8;
    const Index t = pair % 4;
    DoublePair& packed = target(member, pair, line);
    if (pair < kTile / 2) {
      const Index i = square + line % 8 / 2 + line % 2 * 4;
      const Index j = left + pair / 4 * 8 + t;
      packed = {below(i, j), below(i, j + 4)};
    } else if (line % 8 == 7) {
      packed = {reciprocal(square + t), reciprocal(square + t + 4)};
    } else {
      const Index j = top + line;
      packed = {below(square + t, j) * reciprocal(j), below(square + t + 4, j) * reciprocal(j)};
    }
  }
};

/// The Block must provide `index`, `multiply` and asynchronous copies, as for SymmetricProduct.
struct SolveRows {
  static constexpr int kWarps = 8;
  static constexpr int kRowsEach = 16;
  static constexpr int kPanel = PackTriangle::kTile;
  /// The solved panels of wider rows would not stay in the L2 cache.
  static constexpr int kWidest = 256;

  /// From PackTriangle.
  const DoublePair* tiles;
  MatrixView<const double> a;
  /// It may be `a`.
  MatrixView<double> x;

  [[nodiscard]] constexpr Index blocks() const {
    return ceil_div(a.rows, Index{kWarps} * kRowsEach);
  }

  using Line = PackTriangle::Line;
  struct Shared {
    Line slots[2][kPanel];
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const int width = static_cast<int>(a.cols);
    const int g = block.lane / 4;
    const int t = block.lane % 4;
    const Index row = (Index{block.index} * kWarps + block.warp) * kRowsEach + g;
    const Rows<const double> given(a, row, t);
    const Rows<double> solved(x, row, t);

    // Waits for a tile, and requests the one after it, whose first row is `next_top`.
    int turn = 0;
    const auto next_tile = [&](int next_top) {
      block.await_fetches(0);
      block.sync();
      request(block, shared, ++turn, width - next_top);
      return shared.slots[(turn - 1) % 2];
    };
    request(block, shared, 0, width);

    for (int first = 0; first < width; first += kPanel) {
      Fragment panel[kSquares];
      LAPILLI_UNROLL_ALL
      for (int s = 0; s < kSquares; ++s) panel[s] = given.load(first + 8 * s);

      Fragment next = first > 0 ? solved.load(0) : Fragment{};
      for (int done = 0; done < first; done += kPanel) {
        const Line* const tile = next_tile(first);
        LAPILLI_NO_UNROLL
        for (int k = 0; k < kSquares; ++k) {
          const Fragment known = next;
          if (const int col = done + 8 * (k + 1); col < first) next = solved.load(col);
          LAPILLI_UNROLL_ALL
          for (int s = 0; s < kSquares; ++s)
            block.multiply(panel[s], known, tile[8 * s + g].row[4 * k + t]);
        }
      }

      const Line* const tile = next_tile(first + kPanel);
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < kSquares; ++k) {
        if (first + 8 * k >= width) break;
        solve_square(block, tile + Index{8} * k, panel[k]);
        solved.store(first + 8 * k, panel[k]);
        LAPILLI_UNROLL_ALL
        for (int s = k + 1; s < kSquares; ++s) {
          if (first + 8 * s < width)
            block.multiply(panel[s], panel[k], tile[8 * s + g].row[4 * k + t]);
        }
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

  /// Starts to copy the squares of tile number `turn` that hold its first `rows` rows. The others
  /// stay stale, and reach only columns beyond the matrix.
  template <class Block>
  LAPILLI_PORTABLE void request(const Block& block, Shared& shared, int turn, int rows) const {
    constexpr int kPairs = PackTriangle::kPairs;
    auto* const to = reinterpret_cast<DoublePair*>(shared.slots[turn % 2]);
    const int pairs = min((rows + 7) / 8, int{kSquares}) * 8 * kPairs;
    for (int i = block.warp * kBand + block.lane; i < pairs; i += kWarps * kBand)
      block.fetch(to + i, tiles + Index{turn} * kPanel * kPairs + i);
    block.commit_fetches();
  }

  /// Substitutes within 8 columns, whose diagonal block is in `lines`.
  template <class Block>
  LAPILLI_PORTABLE static void solve_square(const Block& block, const Line* lines,
                                            Fragment& square) {
    const int t = block.lane % 4;
    LAPILLI_UNROLL_ALL
    for (int col = 0; col < 7; ++col) {
      const DoublePair column = lines[col].column[t];
      const auto eliminate = [&](DoublePair& row) {
        const double known = block.from(block.lane - t + col % 4, col < 4 ? row.first : row.second);
        if (col < 3) row.first += known * column.first;
        row.second += known * column.second;
      };
      eliminate(square.upper);
      eliminate(square.lower);
    }
    const DoublePair reciprocals = lines[7].column[t];
    const auto divided = [&](DoublePair row) {
      return DoublePair{row.first * reciprocals.first, row.second * reciprocals.second};
    };
    square = {divided(square.upper), divided(square.lower)};
  }
};

}  // namespace lapilli::ops
