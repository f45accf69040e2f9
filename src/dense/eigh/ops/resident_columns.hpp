#pragma once

// What the persistent one-stage reductions share. A group of thread blocks shares each matrix, by a
// cyclic distribution of its columns, and keeps as many of them as fit in shared memory.
//
// A step is a chain of dependent instructions, so loops are kept rolled and sizes constant.

#include "dense/eigh/ops/band.hpp"
#include "simt/message.hpp"

namespace lapilli::ops {

struct ResidentGroups {
  static constexpr int kMaxWarps = 16;
  /// A warp's pass takes so many columns at once, to reuse what it reads of the vectors.
  static constexpr int kColumns = 4;

  /// The blocks for each member, which must all be resident at once, and no more than its order.
  int blocks = 1;
  /// How many of a block's columns, the last ones, are in shared memory. The others stay in place.
  int cached = 0;

  [[nodiscard]] constexpr int most_columns(Index order) const {
    return static_cast<int>(ceil_div(order, blocks));
  }
  /// The entries of shared memory that ResidentColumns takes.
  [[nodiscard]] constexpr Index entries(Index order) const {
    return sum_count(order) + cached * order;
  }
  [[nodiscard]] constexpr int sum_count(Index order) const {
    return most_columns(order) + kMaxWarps * kColumns;
  }
};

/// How many launches `count` matrices of `bytes` each take, on a GPU that runs `blocks` blocks at
/// once, each with `shared` bytes.
constexpr Index resident_waves(Bytes bytes, Index count, Index blocks, Bytes shared) {
  // A fifth of the columns can come from the L2 cache before larger groups are faster.
  const Index least = std::min(ceil_div(bytes * 4 / 5, shared), blocks);
  return ceil_div(count, blocks / least);
}

/// Sets `op.groups` for such a GPU. Returns
/// how many members to launch at once, or 0 if not even the vectors fit.
template <class Op>
constexpr Index fit_groups(Op& op, Index blocks, Bytes shared) {
  const Index n = op.a.rows;
  const Bytes column = n * static_cast<Bytes>(sizeof(*op.a.data));
  const Index waves = resident_waves(n * column, op.a.count, blocks, shared);
  const Index at_once = ceil_div(op.a.count, waves);
  op.groups = {static_cast<int>(std::min(blocks / at_once, ceil_div(n, Op::kLeastColumns))), 0};
  const Bytes left = shared - op.shared_bytes();
  if (left < 0) return 0;
  op.groups.cached = static_cast<int>(std::min<Index>(left / column, op.groups.most_columns(n)));
  return op.groups.blocks == 1 ? op.a.count : at_once;
}

/// One block's columns. They are numbered from the last, so that those which are still live always
/// come first. Where a thread has rows, they equal its number modulo kThreads.
template <Scalar T, int kWarps, class Block>
struct ResidentColumns {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kThreads = kWarps * kBand;
  static constexpr int kColumns = ResidentGroups::kColumns;
  /// A pair of complex numbers travels as a packet of real parts and one of imaginary parts.
  static constexpr int kParts = is_complex<T> ? 2 : 1;
  static_assert(kWarps <= ResidentGroups::kMaxWarps);

  LAPILLI_PORTABLE ResidentColumns(const MatrixBatch<T>& matrices, const ResidentGroups& all,
                                   const Block& own, N* shared)
      : a(matrices), groups(all), block(own), sums(shared) {}

  const MatrixBatch<T>& a;
  const ResidentGroups& groups;
  const Block& block;
  /// The columns' products, in `segments` terms that are `live` apart.
  N* const sums;
  const int n = static_cast<int>(a.rows);
  const int member = block.index / groups.blocks;
  const int rank = block.index % groups.blocks;
  /// The index of the block's last column.
  const int last = n - 1 - (n - 1 - rank) % groups.blocks;
  const int thread = block.warp * kBand + block.lane;
  N* const matrix = as_number(a[member].data);
  N* const cache = sums + groups.sum_count(n);
  int live = last / groups.blocks + 1;
  int segments = 0;

  [[nodiscard]] LAPILLI_PORTABLE int index_of(int column) const {
    return last - column * groups.blocks;
  }
  [[nodiscard]] LAPILLI_PORTABLE N* home_of(int column) const {
    return matrix + index_of(column) * a.ld;
  }
  [[nodiscard]] LAPILLI_PORTABLE N* entries_of(int column) const {
    return column < groups.cached ? cache + column * n : home_of(column);
  }
  /// Calls `visit(locate)` with the quickest form of entries_of() for the columns before `end`.
  template <class Visit>
  LAPILLI_PORTABLE void with_locator(int end, Visit visit) const {
    if (end <= groups.cached) {
      visit([&](int column) { return cache + column * n; });
    } else {
      visit([&](int column) { return entries_of(column); });
    }
  }
  /// The thread's first row that is at least `row`.
  [[nodiscard]] LAPILLI_PORTABLE int first_row_from(int row) const {
    return row + ((thread - row) & (kThreads - 1));
  }

  LAPILLI_PORTABLE void load() const {
    for (int column = 0; column < min(live, groups.cached); ++column) {
      for (int i = thread; i < n; i += kThreads) cache[column * n + i] = home_of(column)[i];
    }
  }

  /// Adds the warps' parts of a sum.
  template <int kCount = kWarps>
  [[nodiscard]] LAPILLI_PORTABLE static R total_of(const R* parts) {
    if constexpr (kCount == 1) {
      return *parts;
    } else {
      return total_of<kCount / 2>(parts) + total_of<kCount / 2>(parts + kCount / 2);
    }
  }

  /// Sends two numbers, of which the first loses its last bit.
  LAPILLI_PORTABLE void post(Packet<R>* to, N first, N second, unsigned tag) const {
    block.post(to[0], Packet<R>::of(re(first), re(second), tag));
    if constexpr (kParts == 2) block.post(to[1], Packet<R>::of(im(first), im(second), tag));
  }

  /// Calls `use(i, first, second)` for what was posted to `address(i)`, for the thread's i from
  /// `begin` to `end`. It waits for several at once, and for a fixed tag, so that no entry, not
  /// even a NaN, can make the kernel hang.
  template <class Address, class Use>
  LAPILLI_PORTABLE void receive(int begin, int end, unsigned tag, Address address, Use use) const {
    constexpr int kAtOnce = 4 / kParts;
    LAPILLI_NO_UNROLL
    for (int top = first_row_from(begin); top < end; top += kAtOnce * kThreads) {
      Packet<R> seen[kAtOnce][kParts] = {};
      const Packet<R>* from[kAtOnce];
      LAPILLI_UNROLL_ALL
      for (int r = 0; r < kAtOnce; ++r) from[r] = address(top + r * kThreads);
      for (unsigned wrong_tags = 1; wrong_tags != 0;) {
        wrong_tags = 0;
        LAPILLI_UNROLL_ALL
        for (int r = 0; r < kAtOnce * kParts; ++r) {
          if (top + r / kParts * kThreads < end)
            seen[r / kParts][r % kParts] = block.peek(from[r / kParts][r % kParts]);
        }
        LAPILLI_UNROLL_ALL
        for (int r = 0; r < kAtOnce * kParts; ++r) {
          if (top + r / kParts * kThreads < end)
            wrong_tags |= seen[r / kParts][r % kParts].tag() ^ tag;
        }
        if (wrong_tags != 0) block.pause();
      }
      LAPILLI_UNROLL_ALL
      for (int r = 0; r < kAtOnce; ++r) {
        if (top + r * kThreads >= end) break;
        use(top + r * kThreads, from_parts<N>(seen[r][0].first(), seen[r][kParts - 1].first()),
            from_parts<N>(seen[r][0].second(), seen[r][kParts - 1].second()));
      }
    }
  }

  /// For each column after k, subtracts Σ `vectors[t]` `factor(t, column)` from its rows from `top`
  /// on, and multiplies its conjugate by x. If there are few columns, the warps also divide the
  /// rows.
  template <int kRank, class Factor>
  LAPILLI_PORTABLE void update_and_multiply(int k, int top, N* const (&vectors)[kRank], const N* x,
                                            Factor factor) {
    if (index_of(live - 1) == k) --live;
    const int bundles = (live + kColumns - 1) / kColumns;
    int shift = 0;
    LAPILLI_UNROLL_ALL
    for (int more = 2; more <= kWarps; more *= 2)
      shift += bundles * more <= kWarps && more * kBand <= n - k + kBand ? 1 : 0;
    segments = 1 << shift;
    LAPILLI_NO_UNROLL
    for (int item = block.warp; item < bundles << shift; item += kWarps) {
      const int first = (item >> shift) * kColumns;
      const int segment = item & (segments - 1);
      N products[kColumns] = {};
      with_locator(min(first + kColumns, live), [&](auto locate) {
        pass(first, top + segment * kBand + block.lane, vectors, x, factor, locate, products);
      });
      const N sum = transposed_sum(products);
      const int column = first + block.lane / (kBand / kColumns);
      if (block.lane % (kBand / kColumns) == 0 && column < live)
        sums[segment * live + column] = sum;
    }
  }

  /// A result of update_and_multiply(), after a barrier.
  [[nodiscard]] LAPILLI_PORTABLE N product_of(int column) const {
    N product{};
    LAPILLI_UNROLL_ALL
    for (int s = 0; s < kWarps; ++s) {
      if (s % 4 == 0 && s >= segments) break;
      if (s < segments) product += sums[s * live + column];
    }
    return product;
  }

 private:
  template <int kRank, class Factor, class Locate>
  LAPILLI_PORTABLE void pass(int first, int top, N* const (&vectors)[kRank], const N* x,
                             Factor factor, Locate locate, N (&products)[kColumns]) const {
    N* columns[kColumns];
    N factors[kColumns][kRank];
    // The last live column stands in for any beyond it, which then store the same values.
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kColumns; ++c) {
      const int column = min(first + c, live - 1);
      columns[c] = locate(column);
      LAPILLI_UNROLL_ALL
      for (int t = 0; t < kRank; ++t) factors[c][t] = factor(t, column);
    }
    constexpr int kRows = sizeof(T) == 16 ? 1 : 2;
    const int step = segments * kBand;
    LAPILLI_NO_UNROLL
    for (; top < n; top += kRows * step) {
      N entries[kRows][kColumns];
      N own[kRows][kRank + 1];
      LAPILLI_UNROLL_ALL
      for (int r = 0; r < kRows; ++r) {
        const int i = top + r * step < n ? top + r * step : top;
        LAPILLI_UNROLL_ALL
        for (int t = 0; t < kRank; ++t) own[r][t] = vectors[t][i];
        own[r][kRank] = x[i];
        LAPILLI_UNROLL_ALL
        for (int c = 0; c < kColumns; ++c) entries[r][c] = columns[c][i];
      }
      LAPILLI_UNROLL_ALL
      for (int r = 0; r < kRows; ++r) {
        if (top + r * step >= n) break;
        LAPILLI_UNROLL_ALL
        for (int c = 0; c < kColumns; ++c) {
          N entry = entries[r][c];
          LAPILLI_UNROLL_ALL
          for (int t = 0; t < kRank; ++t) entry -= own[r][t] * factors[c][t];
          columns[c][top + r * step] = entry;
          products[c] += conj(entry) * own[r][kRank];
        }
      }
    }
  }

  /// Sums four values over the warp in six shuffles. Each quarter of the lanes gets one sum.
  [[nodiscard]] LAPILLI_PORTABLE N transposed_sum(const N (&terms)[kColumns]) const {
    const auto halve = [&](int distance, N low, N high) {
      const bool is_high = (block.lane & distance) != 0;
      const auto pick = [](bool first, N p, N q) {
        return from_parts<N>(first ? re(p) : re(q), first ? im(p) : im(q));
      };
      return pick(is_high, high, low) + block.shuffle_xor(distance, pick(is_high, low, high));
    };
    const N even = halve(16, terms[0], terms[2]);
    N sum = halve(8, even, halve(16, terms[1], terms[3]));
    LAPILLI_UNROLL_ALL
    for (int distance = 4; distance > 0; distance /= 2) sum += block.shuffle_xor(distance, sum);
    return sum;
  }
};

}  // namespace lapilli::ops
