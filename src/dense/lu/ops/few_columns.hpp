#pragma once

#include "simt/message.hpp"
#include "simt/team.hpp"

namespace lapilli::ops {

/// A triangular solve B = L⁻¹ B in one kernel, for any order and up to kMaxColumns columns, in less
/// time than BLAS's trsv takes for one. A block solves kTile rows, with a warp for each column: it
/// subtracts the rows above as other blocks finish them, and then substitutes.
///
/// The Block needs `take_ticket(counter)`, `sync_any(flag)` and messages. Blocks claim rows in
/// order from an atomic counter, so they cannot deadlock however few are resident.
template <Scalar T>
struct SolveFewColumns {
  using N = Number<T>;

  static constexpr int kTile = kWarpSize;
  static constexpr int kWarps = 8;
  static constexpr int kMaxColumns = kWarps;

  MatrixBatch<const T> a;
  MatrixBatch<T> b;
  Triangle triangle;
  bool unit_diagonal;
  bool conjugated;
  /// The counter from which blocks claim tiles of rows. It must start at zero.
  int* tickets = nullptr;
  /// One message for each entry of `b`, through which the solution reaches the other blocks.
  Message<N>* solved = nullptr;

  [[nodiscard]] constexpr Index tiles() const { return b.count * ceil_div(b.rows, kTile); }

  /// A tile is stored by columns, and padded so that writing a row causes no bank conflicts.
  using Tile = N[kTile][kTile + 1];

  struct alignas(16) Shared {
    N received[kWarps][kTile];
    /// The tiles left of the diagonal are double-buffered.
    Tile left[2];
    Tile diagonal;
    int ticket;
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    while (true) {
      if (block.warp == 0 && block.lane == 0) shared.ticket = block.take_ticket(tickets);
      block.sync();
      const int ticket = shared.ticket;
      if (ticket >= tiles()) return;
      const int members = static_cast<int>(b.count);
      solve_rows(block, shared, ticket % members, ticket / members * kTile);
      block.sync();
    }
  }

 private:
  static constexpr std::uint32_t kTag = 1;

  /// A thread's entries of a tile, prefetched into registers before they go to shared memory.
  template <class Block>
  struct Fetched {
    /// Entries outside the triangle are loaded as those of the identity.
    LAPILLI_PORTABLE void load(StridedMatrix<const N> l, int top, int left, bool unit,
                               bool conjugate) {
      by_column = l.row_stride * l.row_stride == 1;
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < kTile / kWarps; ++k) {
        const int i = top + row(k);
        const int j = left + col(k);
        const bool stored = i < l.rows && (j < i || (j == i && !unit));
        entries[k] = stored ? conj_if(conjugate, l(i, j)) : N(i == j ? 1 : 0);
      }
    }
    LAPILLI_PORTABLE void store(Tile& tile) const {
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < kTile / kWarps; ++k) tile[col(k)][row(k)] = entries[k];
    }
    [[nodiscard]] LAPILLI_PORTABLE int row(int k) const {
      return by_column ? block.lane : block.warp + k * kWarps;
    }
    [[nodiscard]] LAPILLI_PORTABLE int col(int k) const {
      return by_column ? block.warp + k * kWarps : block.lane;
    }

    const Block& block;
    bool by_column = true;
    N entries[kTile / kWarps]{};
  };

  template <class Block>
  LAPILLI_PORTABLE void solve_rows(const Block& block, Shared& shared, int member, int top) const {
    const bool upper = triangle == Triangle::upper;
    const StridedMatrix<const N> l =
        upper ? strided_matrix(a[member]).reversed() : strided_matrix(a[member]);
    const StridedMatrix<N> x =
        upper ? strided_matrix(b[member]).rows_reversed() : strided_matrix(b[member]);
    const int row = top + block.lane;
    const bool solves = block.warp < x.cols;
    Message<N>* const column = solved + (member * b.cols + (solves ? block.warp : 0)) * b.rows;

    N own = solves && row < x.rows ? x(row, block.warp) : N{};
    Fetched<Block> diagonal{block};
    Fetched<Block> next{block};
    diagonal.load(l, top, top, unit_diagonal, conjugated);
    if (top > 0) next.load(l, top, 0, false, conjugated);
    diagonal.store(shared.diagonal);
    block.sync();
    const N pivot = shared.diagonal[block.lane][block.lane];
    const N reciprocal = quotient(N(1), pivot);
    const bool subnormal = block.sync_any(isfinite(reciprocal) ? 0 : 1);

    for (int left = 0; left < top; left += kTile) {
      Tile& tile = shared.left[left / kTile % 2];
      next.store(tile);
      block.sync();
      if (left + kTile < top) next.load(l, top, left + kTile, false, conjugated);
      if (solves) own -= product(block, tile, column + left, shared.received[block.warp]);
    }
    if (!solves) return;

    if (subnormal) {
      own = substitute(block, shared.diagonal, own, [&](N y) { return quotient(y, pivot); });
    } else {
      own = substitute(block, shared.diagonal, own, [&](N y) { return y * reciprocal; });
    }
    if (row >= x.rows) return;
    block.send(column[row], own, kTag);
    x(row, block.warp) = own;
  }

  /// Returns this lane's row of `tile` times the solved rows, and loads it before waiting for them.
  template <class Block>
  LAPILLI_PORTABLE static N product(const Block& block, const Tile& tile, Message<N>* rows,
                                    N (&received)[kTile]) {
    N entries[kTile];
    LAPILLI_UNROLL_ALL
    for (int k = 0; k < kTile; ++k) entries[k] = tile[k][block.lane];
    received[block.lane] = receive(block, rows[block.lane], kTag);
    block.sync_warp();
    N sums[4] = {};
    LAPILLI_UNROLL_ALL
    for (int k = 0; k < kTile; ++k) sums[k % 4] += entries[k] * received[k];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// Forward substitution with a lane for each row. `divide` divides by that row's diagonal entry.
  template <class Block, class Divide>
  LAPILLI_PORTABLE static N substitute(const Block& block, const Tile& l, N x, Divide divide) {
    LAPILLI_UNROLL_ALL
    for (int k = 0; k + 1 < kTile; ++k) {
      const N above = block.from(k, divide(x));
      if (block.lane > k) x -= l[k][block.lane] * above;
    }
    return divide(x);
  }
};

}  // namespace lapilli::ops
