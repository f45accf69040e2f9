#pragma once

// LU with partial pivoting of a panel (LAPACK's getrf), as one cooperative kernel. Beside a large
// GEMM every launch waits for multiprocessors, so the kernel does its own updates.
//
// Each thread keeps its rows throughout, a few columns at a time in registers. Swaps only renumber
// the rows until the end.

#include "dense/lu/ops/pivot_search.hpp"

namespace lapilli::ops {

/// The widest panel of FactorLuPanel.
inline constexpr int kWidestLuPanel = 128;

template <Scalar T>
struct FactorLuPanel {
  /// The panel is column-major, and has at least as many rows as columns.
  MatrixBatch<T> panel;
  /// The pivots are stored with `first_row` added.
  MatrixBatch<Index> pivots;
  Index first_row;
  /// What the blocks share, of mail_bytes(). It must start as zeros, and the panels of one matrix
  /// may reuse it if all but the last have a multiple of 32 columns.
  std::byte* mail = nullptr;
  /// The back end sets these two. `u` is square workspace, with the panel's columns.
  MatrixBatch<T> u{};
  bool is_cluster = false;

  struct Mail {
    /// The pivot rows' indices before the swaps.
    int sources[kWidestLuPanel];
    /// Where the swaps take the top rows.
    int destinations[kWidestLuPanel];
    /// The last column that each block has stored, counted from 1 in the whole matrix.
    int progress[PivotSearch<T>::kMaxBlocks];
  };

  /// The Mail is followed by each block's offers.
  static constexpr Bytes mail_bytes(Index rows) {
    using Search = PivotSearch<T>;
    return size_of<Mail> +
           2 * ceil_div(rows, Search::kWarps * kWarpSize) * size_of<typename Search::Offer>;
  }
};

/// The kernel, with kWidth columns of kRowsEach rows in each thread's registers. Beyond what
/// PivotSearch needs, the Block must provide `publish(counter, value)` and `await(counter, least)`.
template <Scalar T, int kRowsEach>
struct FactorLuPanelBy : FactorLuPanel<T> {
  using N = Number<T>;
  using R = Real<T>;
  using Search = PivotSearch<T>;
  using Mail = typename FactorLuPanel<T>::Mail;
  using Key = typename Search::Key;
  using Candidate = typename Search::Candidate;
  using FactorLuPanel<T>::panel;

  static constexpr int kWidth = Search::kWidth;
  static constexpr int kWarps = Search::kWarps;
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kRowsPerBlock = kRowsEach * kThreads;

  /// Padding by one 16-byte access keeps the columns aligned and in different banks.
  using Column = N[kWidth + 16 / sizeof(N)];

  struct alignas(16) Shared {
    /// The columns of L₁₁ and then of U₁₂.
    Column pivot_rows[kWidestLuPanel];
    typename Search::Shared search;
  };

  [[nodiscard]] constexpr int blocks() const {
    return static_cast<int>(ceil_div(panel.rows, kRowsPerBlock));
  }

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    if (this->is_cluster) block.open(shared.search.mailboxes);
    Row rows[kRowsEach];
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r)
      rows[r].position = index_of(block, r) < panel.rows ? index_of(block, r) : -1;
    for (int first = 0; first < panel.cols; first += kWidth) {
      load(block, rows, first);
      factor_from<0>(block, shared, rows, first);
      store(block, rows, first);
      if (first + kWidth >= panel.cols) break;
      solve_for_u(block, shared, first);
      update(block, shared, rows, first + kWidth);
    }

    if (index_of(block, 0) < panel.cols) mail().destinations[index_of(block, 0)] = rows[0].position;
    await_stores(block, static_cast<int>(panel.cols));
    move_rows(block);
  }

 private:
  /// Registers cannot be indexed dynamically, and unrolling every column would overflow the
  /// instruction cache. So one loop serves a group of columns, whose entries rotate by one place at
  /// each step.
  static constexpr int kGroup = 8;

  struct Row {
    N entries[kWidth];
    /// The row's index after the swaps so far, or -1 for padding beyond the panel.
    int position;
    /// Where the row was when it became a pivot row.
    int pivot;
  };

  [[nodiscard]] LAPILLI_PORTABLE Mail& mail() const {
    return *reinterpret_cast<Mail*>(FactorLuPanel<T>::mail);
  }

  template <class Block>
  LAPILLI_PORTABLE static int index_of(const Block& block, int r) {
    return block.index * kRowsPerBlock + r * kThreads + block.warp * kWarpSize + block.lane;
  }

  /// A barrier over the grid, once each block has stored the columns before `end`.
  template <class Block>
  LAPILLI_PORTABLE void await_stores(const Block& block, int end) const {
    const int thread = block.warp * kWarpSize + block.lane;
    const int progress = static_cast<int>(this->first_row) + end;
    block.sync();
    if (block.count == 1) return;
    if (thread == kThreads - 1) block.publish(mail().progress + block.index, progress);
    if (thread < block.count) block.await(mail().progress + thread, progress);
    block.sync();
  }

  /// Carries out the swaps, and puts U₁₂ in place. A warp takes two columns at a time.
  template <class Block>
  LAPILLI_PORTABLE void move_rows(const Block& block) const {
    constexpr int kEach = kWidestLuPanel / kWarpSize;
    const int cols = static_cast<int>(panel.cols);
    int sources[kEach];
    int destinations[kEach];
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kEach; ++q) {
      const int i = min(q * kWarpSize + block.lane, cols - 1);
      sources[q] = mail().sources[i];
      destinations[q] = mail().destinations[i];
    }
    LAPILLI_NO_UNROLL
    for (int col = 2 * (block.warp * block.count + block.index); col < cols;
         col += 2 * kWarps * block.count) {
      N pivot_rows[2 * kEach];
      N top_rows[2 * kEach];
      const auto for_each_entry = [&](auto visit) {
        LAPILLI_UNROLL_ALL
        for (int k = 0; k < 2 * kEach; ++k) {
          const int i = k % kEach * kWarpSize + block.lane;
          const int j = col + k / kEach;
          if (i < cols && j < cols) visit(k, i, j, as_number(panel.data) + j * panel.ld);
        }
      };
      for_each_entry([&](int k, int i, int j, const N* column) {
        pivot_rows[k] = *(j / kWidth > i / kWidth ? as_number(this->u.data) + i + j * this->u.ld
                                                  : column + sources[k % kEach]);
        top_rows[k] = column[i];
      });
      block.sync_warp();
      for_each_entry([&](int k, int i, int /*j*/, N* column) {
        column[i] = pivot_rows[k];
        if (destinations[k % kEach] >= cols) column[destinations[k % kEach]] = top_rows[k];
      });
    }
  }

  template <class Block>
  LAPILLI_PORTABLE void load(const Block& block, Row (&rows)[kRowsEach], int first) const {
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) {
      const N* const from = as_number(panel.data) + index_of(block, r) + first * panel.ld;
      const int cols = rows[r].position >= first ? static_cast<int>(panel.cols) - first : 0;
      LAPILLI_UNROLL_ALL
      for (int j = 0; j < kWidth; ++j) rows[r].entries[j] = j < cols ? from[j * panel.ld] : N{};
    }
  }

  template <class Block>
  LAPILLI_PORTABLE void store(const Block& block, const Row (&rows)[kRowsEach], int first) const {
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) {
      N* const to = as_number(panel.data) + index_of(block, r) + first * panel.ld;
      const int cols = rows[r].position >= first ? static_cast<int>(panel.cols) - first : 0;
      LAPILLI_UNROLL_ALL
      for (int j = 0; j < kWidth; ++j) {
        if (j < cols) to[j * panel.ld] = rows[r].entries[j];
      }
      if (const int k = rows[r].position - first; k >= 0 && k < min(cols, +kWidth)) {
        this->pivots.data[first + k] = this->first_row + rows[r].pivot;
        mail().sources[first + k] = index_of(block, r);
      }
    }
  }

  /// Factors the columns in registers from kFirst on. Their column 0 is the panel's `first`.
  template <int kFirst, class Block>
  LAPILLI_PORTABLE void factor_from(const Block& block, Shared& shared, Row (&rows)[kRowsEach],
                                    int first) const {
    LAPILLI_NO_UNROLL
    for (int k = kFirst; k < kFirst + kGroup; ++k) {
      const auto col = static_cast<unsigned>(first + k);
      offer<kFirst>(block, rows, first + k, shared.search.of_warps[col % 2][block.warp]);
      const Candidate& pivot =
          this->is_cluster ? Search::in_cluster(block, shared.search, col)
          : block.count == 1
              ? Search::in_block(block, shared.search, col)
              : Search::in_grid(block, shared.search, col,
                                reinterpret_cast<typename Search::Offer*>(&mail() + 1),
                                static_cast<unsigned>(this->first_row) + col + 1);
      eliminate<kFirst>(rows, pivot, first, k);
    }
    if constexpr (kFirst + kGroup < kWidth) {
      if (first + kFirst + kGroup < panel.cols)
        factor_from<kFirst + kGroup>(block, shared, rows, first);
    }
  }

  /// Leaves the warp's best row for column `col` in `candidate`.
  template <int kFirst, class Block>
  LAPILLI_PORTABLE static void offer(const Block& block, const Row (&rows)[kRowsEach], int col,
                                     Candidate& candidate) {
    Key best{};
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) {
      Key key = Key::of(rows[r].entries[kFirst], rows[r].position);
      if (rows[r].position < col) key.size = 0;
      best = r == 0 ? key : best.or_better(key);
    }
    if (Search::best_lane(block, best) != block.lane) return;
    candidate.key = best;
    LAPILLI_UNROLL_ALL
    for (const Row& row : rows) {
      if (kRowsEach > 1 && row.position != static_cast<int>(best.position)) continue;
      LAPILLI_UNROLL_ALL
      for (int j = kFirst; j < kWidth; ++j) candidate.row[j] = row.entries[j];
    }
  }

  /// Eliminates column k of those in registers, and rotates it from the front of its group to the
  /// back.
  template <int kFirst>
  LAPILLI_PORTABLE static void eliminate(Row (&rows)[kRowsEach], const Candidate& pivot, int first,
                                         int k) {
    constexpr int kEnd = kFirst + kGroup;
    const int col = first + k;
    const int swapped = pivot.key.size == 0 ? col : static_cast<int>(pivot.key.position);
    const N divisor = pivot.row[kFirst];
    N firsts[kRowsEach];
    N multipliers[kRowsEach] = {};
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) {
      firsts[r] = rows[r].entries[kFirst];
      int& position = rows[r].position;
      if (position == swapped) rows[r].pivot = swapped;
      position = position == swapped ? col : position == col ? swapped : position;
      // A true division is right for a subnormal pivot too, whose reciprocal overflows.
      if (position > col && !is_zero(firsts[r]))
        multipliers[r] = firsts[r] = quotient(firsts[r], divisor);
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

  /// U₁₂ = L₁₁⁻¹ A₁₂, which every block finds for itself, with a thread for each column.
  template <class Block>
  LAPILLI_PORTABLE void solve_for_u(const Block& block, Shared& shared, int first) const {
    const int thread = block.warp * kWarpSize + block.lane;
    const int right = first + kWidth;
    const int cols = static_cast<int>(panel.cols) - right;
    await_stores(block, right);
    constexpr int kStep = kThreads / kWidth;
    const int i = thread % kWidth;
    const N* const row = as_number(panel.data) + mail().sources[first + i] + first * panel.ld;
    N entries[kWidestLuPanel / kStep];
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kWidestLuPanel / kStep; ++q) {
      const int j = q * kStep + thread / kWidth;
      entries[q] = j < kWidth + cols ? row[j * panel.ld] : N{};
    }
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kWidestLuPanel / kStep; ++q)
      shared.pivot_rows[q * kStep + thread / kWidth][i] = entries[q];
    block.sync();
    if (thread < cols) substitute(shared.pivot_rows, shared.pivot_rows[kWidth + thread]);
    block.sync();
    for (int j = block.index * kStep + thread / kWidth; j < cols; j += block.count * kStep)
      at(this->u, 0, first + i, right + j) = shared.pivot_rows[kWidth + j][i];
  }

  /// x = L⁻¹ x for a unit lower triangle, which is indexed by column and then by row.
  LAPILLI_PORTABLE static void substitute(const Column* l, Column& x) {
    LAPILLI_NO_UNROLL
    for (int top = 0; top < kWidth; top += kGroup) {
      N part[kGroup];
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kGroup; ++i) part[i] = x[top + i];
      LAPILLI_UNROLL
      for (int k = 0; k < top; ++k) {
        LAPILLI_UNROLL_ALL
        for (int i = 0; i < kGroup; ++i) part[i] -= l[k][top + i] * x[k];
      }
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < kGroup; ++k) {
        LAPILLI_UNROLL_ALL
        for (int i = k + 1; i < kGroup; ++i) part[i] -= l[top + k][top + i] * part[k];
      }
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kGroup; ++i) x[top + i] = part[i];
    }
  }

  /// A₂₂ -= L₂₁ U₁₂, for the columns from `right` on.
  template <class Block>
  LAPILLI_PORTABLE void update(const Block& block, const Shared& shared,
                               const Row (&rows)[kRowsEach], int right) const {
    constexpr int kAtOnce = sizeof(N) == 16 ? 2 : 4;
    const int cols = static_cast<int>(panel.cols) - right;
    LAPILLI_NO_UNROLL
    for (int j = 0; j < cols; j += kAtOnce) {
      N* const corner = as_number(panel.data) + index_of(block, 0) + (right + j) * panel.ld;
      const auto is_live = [&](int r, int c) { return rows[r].position >= right && j + c < cols; };
      N entries[kRowsEach][kAtOnce];
      N sums[kRowsEach][kAtOnce] = {};
      LAPILLI_UNROLL_ALL
      for (int q = 0; q < kRowsEach * kAtOnce; ++q) {
        const int r = q / kAtOnce;
        const int c = q % kAtOnce;
        entries[r][c] = is_live(r, c) ? corner[r * kThreads + c * panel.ld] : N{};
      }
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < kWidth; ++k) {
        LAPILLI_UNROLL_ALL
        for (int q = 0; q < kRowsEach * kAtOnce; ++q)
          sums[q / kAtOnce][q % kAtOnce] +=
              rows[q / kAtOnce].entries[k] * shared.pivot_rows[kWidth + j + q % kAtOnce][k];
      }
      LAPILLI_UNROLL_ALL
      for (int q = 0; q < kRowsEach * kAtOnce; ++q) {
        const int r = q / kAtOnce;
        const int c = q % kAtOnce;
        if (is_live(r, c)) corner[r * kThreads + c * panel.ld] = entries[r][c] - sums[r][c];
      }
    }
  }
};

}  // namespace lapilli::ops
