#pragma once

#include "dense/lu/ops/unblocked.hpp"
#include "simt/message.hpp"
#include "simt/team.hpp"

namespace lapilli::ops {

/// The width of an LU panel. A warp has a lane for each column.
inline constexpr int kLuPanelWidth = kWarpSize;

/// LU with partial pivoting of a panel (LAPACK's getf2), as a cooperative kernel that keeps the
/// rows in registers. Swaps only renumber the rows until the end, so a column costs one exchange
/// over the grid, in which each block offers its best candidate for the pivot row.
///
/// The Block needs `index`, `count`, `lanes()` and messages. Every wait is for a fixed tag, so no
/// entry, not even a NaN, can make the kernel hang.
template <Scalar T>
struct FactorLuPanel {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kWidth = kLuPanelWidth;
  static constexpr int kWarps = 8;
  static constexpr int kThreads = kWarps * kWarpSize;
  /// Each thread holds as many rows as fill 128 registers.
  static constexpr int kRowsEach = 16 / sizeof(T);
  static constexpr int kMaxBlocks = 256;

  /// The size of a row's entry in the current column. Its `at` is the row's position times kOwners,
  /// plus the number in the grid of the warp that holds it.
  using Key = Peak<R>;

  struct alignas(16) Candidate {
    N row[kWidth];
    Key key;
  };

  /// A Candidate as it is sent to the other blocks.
  struct Offer {
    Message<N> row[kWidth];
    Message<Key> key;
  };

  /// `of_warps` is double-buffered, by the parity of the column.
  struct Shared {
    Candidate of_warps[2][kWarps];
    Candidate of_grid;
  };

  /// The panel must have at least as many rows as columns.
  MatrixBatch<T> panel;
  /// The pivots are stored with `first_row` added.
  MatrixBatch<Index> pivots;
  Index first_row;
  /// Each block needs two offers, unless it is alone. The panels of one matrix may reuse them.
  Offer* offers;

  static constexpr Index blocks_for(Index rows) {
    return ceil_div(rows, Index{kRowsEach} * kThreads);
  }
  [[nodiscard]] constexpr int blocks() const { return static_cast<int>(blocks_for(panel.rows)); }

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const StridedMatrix<N> home = strided_matrix(panel[0]);
    const int thread = block.warp * kWarpSize + block.lane;
    Row rows[kRowsEach];
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) {
      const int index = (block.index * kRowsEach + r) * kThreads + thread;
      rows[r].position = index < home.rows ? index : -1;
      LAPILLI_UNROLL_ALL
      for (int j = 0; j < kWidth; ++j) {
        rows[r].entries[j] = index < home.rows && j < home.cols ? home(index, j) : N{};
      }
    }

    factor_from<0>(block, shared, rows);

    LAPILLI_UNROLL_ALL
    for (const Row& row : rows) {
      LAPILLI_UNROLL_ALL
      for (int j = 0; j < kWidth; ++j) {
        if (row.position >= 0 && j < home.cols) home(row.position, j) = row.entries[j];
      }
    }
  }

 private:
  static constexpr int kOwners = kMaxBlocks * kWarps;
  /// The `at` of a key that stands for no row.
  static constexpr int kNoRow = kMaxBlocks * kRowsEach * kThreads * kOwners;

  /// Registers cannot be indexed dynamically, and unrolling every column would overflow the
  /// instruction cache. So one loop serves a group of columns, whose entries rotate by one place at
  /// each step.
  static constexpr int kGroup = 8;

  struct Row {
    N entries[kWidth];
    /// The row's index after the swaps so far, or -1 for padding beyond the panel.
    int position;
  };

  template <int kFirst, class Block>
  LAPILLI_PORTABLE void factor_from(const Block& block, Shared& shared,
                                    Row (&rows)[kRowsEach]) const {
    for (int k = kFirst; k < kFirst + kGroup; ++k) {
      Candidate* const of_warps = shared.of_warps[k % 2];
      find_warp_candidate<kFirst>(block, rows, k, of_warps[block.warp]);
      block.sync();
      const Candidate* pivot =
          of_warps + block.lanes().highest(of_warps[block.lane % kWarps].key).at % kWarps;
      if (block.count > 1) {
        if (block.warp == 0) choose_in_grid(block, *pivot, k, shared.of_grid);
        block.sync();
        pivot = &shared.of_grid;
      }
      if (block.index == 0 && block.warp == 0 && block.lane == 0 && k < panel.cols) {
        pivots(0, k) = first_row + pivot->key.at / kOwners;
      }
      eliminate<kFirst>(rows, *pivot, k);
    }
    if constexpr (kFirst + kGroup < kWidth) {
      if (kFirst + kGroup < panel.cols) factor_from<kFirst + kGroup>(block, shared, rows);
    }
  }

  /// Returns the larger key. A tie goes to the earlier row, as in LAPACK.
  LAPILLI_PORTABLE static Key better(Key a, Key b) {
    return a.size > b.size || (a.size == b.size && a.at < b.at) ? a : b;
  }

  /// Leaves the warp's best row for step k in `candidate`.
  template <int kFirst, class Block>
  LAPILLI_PORTABLE static void find_warp_candidate(const Block& block, const Row (&rows)[kRowsEach],
                                                   int k, Candidate& candidate) {
    const int owner = block.index * kWarps + block.warp;
    Key best{0, kNoRow};
    LAPILLI_UNROLL_ALL
    for (const Row& row : rows) {
      const R size = pivot_size(row.entries[kFirst]);
      if (row.position >= k) {
        best = better({size > 0 ? size : 0, row.position * kOwners + owner}, best);
      }
    }
    best = block.lanes().highest(best);
    if (block.lane == 0) candidate.key = best;
    LAPILLI_UNROLL_ALL
    for (const Row& row : rows) {
      if (row.position != best.at / kOwners) continue;
      LAPILLI_UNROLL_ALL
      for (int j = kFirst; j < kWidth; ++j) candidate.row[j] = row.entries[j];
    }
  }

  /// Exchanges candidates with the other blocks and picks the pivot, on one warp of each block.
  template <class Block>
  LAPILLI_PORTABLE void choose_in_grid(const Block& block, const Candidate& own, int k,
                                       Candidate& chosen) const {
    const auto tag = static_cast<std::uint32_t>(first_row + k + 1);
    const auto offer_of = [&](int index) -> Offer& { return offers[2 * index + k % 2]; };
    if (block.lane == 0) block.send(offer_of(block.index).key, own.key, tag);
    block.send(offer_of(block.index).row[block.lane], own.row[block.lane], tag);
    Key best{0, kNoRow};
    for (int other = block.lane; other < block.count; other += kWarpSize) {
      best = better(receive(block, offer_of(other).key, tag), best);
    }
    best = block.lanes().highest(best);
    chosen.row[block.lane] =
        receive(block, offer_of(best.at % kOwners / kWarps).row[block.lane], tag);
    if (block.lane == 0) chosen.key = best;
  }

  /// Performs elimination step k, and rotates its column from the front of its group to the back.
  template <int kFirst>
  LAPILLI_PORTABLE static void eliminate(Row (&rows)[kRowsEach], const Candidate& pivot, int k) {
    constexpr int kEnd = kFirst + kGroup;
    const int source = pivot.key.at / kOwners;
    N firsts[kRowsEach];
    N multipliers[kRowsEach] = {};
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) {
      firsts[r] = rows[r].entries[kFirst];
      int& position = rows[r].position;
      position = position == source ? k : position == k ? source : position;
      // A true division is right for a subnormal pivot too, whose reciprocal overflows.
      if (position > k && pivot.key.size > 0 && !is_zero(firsts[r])) {
        multipliers[r] = firsts[r] = quotient(firsts[r], pivot.row[kFirst]);
      }
    }
    LAPILLI_UNROLL_ALL
    for (int j = kFirst + 1; j < kWidth; ++j) {
      const bool is_factored = j < kEnd && j - kFirst >= kEnd - k;
      const N above = is_factored ? N{} : pivot.row[j];
      LAPILLI_UNROLL_ALL
      for (int r = 0; r < kRowsEach; ++r) {
        rows[r].entries[j < kEnd ? j - 1 : j] = rows[r].entries[j] - multipliers[r] * above;
      }
    }
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) rows[r].entries[kEnd - 1] = firsts[r];
  }
};

}  // namespace lapilli::ops
