#pragma once

#include "dense/eigh/ops/band.hpp"

namespace lapilli::ops {

/// What the two methods of FactorPanel share. The thread blocks take the panel's tiles of
/// kRowsPerTile rows in turn. With one tile each, it stays in their registers.
template <Scalar T>
struct PanelOperands {
  using N = Number<T>;

  static constexpr int kWarps = 8;
  static constexpr int kRowsPerTile = kWarps * kBand;
  /// Padding by one 16-byte access keeps shared memory's columns aligned and in different banks.
  static constexpr int kPadding = 16 / sizeof(T);

  /// A matrix in shared memory, indexed by column and then by row.
  using Square = N[kBand][kBand + kPadding];

  /// The panel has kBand columns, and is overwritten as by geqrf.
  MatrixBatch<T> panel;
  /// The kBand scalar factors τ. Any beyond the panel's row count are zero.
  MatrixBatch<T> taus;
  /// V, with its zeros and ones stored explicitly, and V T, where Q = I - V T Vᴴ.
  MatrixBatch<T> v;
  MatrixBatch<T> vt;
  /// Whether a column that has cancelled to rounding errors gets no reflector: see Reflector::of.
  bool drops_noise = true;
  /// The most blocks that can run at once.
  int capacity = 1;
  /// The buffer through which blocks share their sums: kBand rows and exchanged() columns.
  MatrixBatch<T> exchange{};
  /// The grid barrier's counter, which must start at zero.
  int* arrivals = nullptr;

  [[nodiscard]] constexpr int tiles() const {
    return static_cast<int>(ceil_div(panel.rows, kRowsPerTile));
  }
  [[nodiscard]] constexpr int blocks() const {
    return static_cast<int>(ceil_div(tiles(), ceil_div(tiles(), capacity)));
  }
  [[nodiscard]] constexpr Index exchanged() const { return Index{kBand} * (blocks() + 2); }

  /// The thread's row of a tile, in the steps where each thread has one.
  template <class Block>
  LAPILLI_PORTABLE static int row_of(const Block& block, int tile) {
    return tile * kRowsPerTile + block.warp * kBand + block.lane;
  }

  /// Rows beyond the matrix read as zeros.
  LAPILLI_PORTABLE static void load_row(const MatrixBatch<T>& from, int row, N (&x)[kBand]) {
    const N* const first = as_number(from.data) + row;
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kBand; ++c) x[c] = row < from.rows ? first[c * from.ld] : N{};
  }

  /// Calls `use(c, entry)` for each entry of the row x U, where U has zeros below its diagonal.
  template <class Use>
  LAPILLI_PORTABLE static void times_upper(const N (&x)[kBand], const Square& u, Use use) {
    constexpr int kGroup = 8;
    LAPILLI_UNROLL_ALL
    for (int end = kGroup; end <= kBand; end += kGroup) {
      LAPILLI_NO_UNROLL
      for (int c = end - kGroup; c < end; c += 2) {
        N sums[2][2] = {};
        LAPILLI_UNROLL_ALL
        for (int i = 0; i < end; ++i) {
          sums[0][i % 2] += x[i] * u[c][i];
          sums[1][i % 2] += x[i] * u[c + 1][i];
        }
        use(c, sums[0][0] + sums[0][1]);
        use(c + 1, sums[1][0] + sums[1][1]);
      }
    }
  }
};

}  // namespace lapilli::ops
