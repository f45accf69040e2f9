#pragma once

// One-stage Householder reduction to upper bidiagonal form (LAPACK's gebd2) in one persistent
// kernel.
//
// Every block knows column k, and so its reflector, which it applies to its own columns. That gives
// it its entries of row k. The row's reflector needs the product of the matrix with that row, to
// which each block contributes a term. The terms are summed by a reduce-scatter and an all-gather,
// which also bring column k + 1 to every block.

#include "dense/eigh/ops/resident_columns.hpp"

namespace lapilli::ops {

template <Scalar T>
struct ResidentBidiagonalization {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kParts = is_complex<T> ? 2 : 1;
  /// Each block sends a whole column a step, so more blocks with fewer columns than this are
  /// slower.
  static constexpr int kLeastColumns = 16;
  /// The blocks take turns to sum so many rows, whose packets are contiguous.
  static constexpr int kChunk = 4;

  /// Square, and scaled as kScale says. It receives the left reflectors as from geqrf.
  MatrixBatch<T> a;
  /// Unless it is empty, this receives the right reflectors as from hetrd.
  MatrixBatch<T> right;
  /// The diagonal and the superdiagonal, as two columns.
  MatrixBatch<R> diagonals;
  /// The left reflectors' τ and the right ones', as two columns.
  MatrixBatch<T> taus;
  /// Each column's sum of squares before the reduction.
  MatrixBatch<const double> squares;
  ResidentGroups groups{};
  /// packets_needed() zeros for each member.
  Packet<R>* packets = nullptr;

  [[nodiscard]] auto operands() const { return std::tie(a, right, diagonals, taus, squares); }

  /// The reduction of `count` members, from `first` on.
  [[nodiscard]] constexpr ResidentBidiagonalization members(Index first, Index count) const {
    return {a.members(first, count),           right.members(first, count),
            diagonals.members(first, count),   taus.members(first, count),
            squares.members(first, count),     groups,
            packets + first * packets_needed()};
  }

  [[nodiscard]] constexpr Index packets_needed() const {
    return (groups.blocks + 1) * kParts * round_up(a.rows, kChunk);
  }
  [[nodiscard]] constexpr Bytes shared_bytes() const {
    return size_of<Scalars> +
           (2 * (a.rows + groups.most_columns(a.rows)) + term_count() + groups.entries(a.rows)) *
               size_of<T>;
  }

  /// Runs on a Block of `kWarps` warps, which needs `index` and packets.
  template <int kWarps, class Block>
  LAPILLI_PORTABLE void run(const Block& block, std::byte* shared) const {
    Shard<kWarps, Block> own(*this, block, *reinterpret_cast<Scalars*>(shared));
    own.load();
    Reflector<N> h{};
    for (int k = 0;; ++k) {
      const auto original = static_cast<R>(squares(own.columns.member, k));
      own.form_column(k, h);
      block.sync();
      own.apply_right_and_multiply(k, h);
      const Reflector<N> g = own.left_reflector(original);
      block.sync();
      if (k + 1 == own.n) return own.store_left(k, g);
      own.form_row(k, g);
      block.sync();
      own.apply_left_and_send(k);
      own.reduce_scatter(k);
      own.all_gather(k, g);
      block.sync();
      h = own.right_reflector(k, original);
    }
  }

 private:
  struct alignas(16) Scalars {
    /// Entry k of column k, and each warp's part of the squares below it.
    N alpha;
    R tails[ResidentGroups::kMaxWarps];
    /// Entry k + 1 of row k, and the sum of the squares after it.
    N row_alpha;
    R row_tail;
  };

  /// The most terms that a block receives in the reduce-scatter.
  [[nodiscard]] constexpr int term_count() const {
    return static_cast<int>(round_up(a.rows, Index{kChunk} * groups.blocks));
  }

  /// One block's part of the work.
  template <int kWarps, class Block>
  struct Shard {
    using Columns = ResidentColumns<T, kWarps, Block>;
    static constexpr int kThreads = Columns::kThreads;

    LAPILLI_PORTABLE Shard(const ResidentBidiagonalization& whole, const Block& own,
                           Scalars& shared)
        : op(whole), block(own), scalars(shared) {}

    const ResidentBidiagonalization& op;
    const Block& block;
    Scalars& scalars;
    const int n = static_cast<int>(op.a.rows);
    const int blocks = op.groups.blocks;
    /// Column k, with a zero in row k.
    N* const u = reinterpret_cast<N*>(&scalars + 1);
    /// τ A v for the previous row's reflector.
    N* const x = u + n;
    /// For each of the block's columns, its entry of row k, and the multiple of `u` that it loses.
    N* const row = x + n;
    N* const weights = row + op.groups.most_columns(n);
    N* const terms = weights + op.groups.most_columns(n);
    Columns columns{op.a, op.groups, block, terms + op.term_count()};
    Packet<R>* const packets = op.packets + columns.member * op.packets_needed();

    /// Each block has a buffer for its terms, and a last one holds their sums. One buffer suffices
    /// for each, because no block can finish either exchange before all have finished the other.
    [[nodiscard]] LAPILLI_PORTABLE Packet<R>* packets_of(int sender, int i) const {
      return packets + (sender * ((n + kChunk - 1) & -kChunk) + i) * kParts;
    }
    LAPILLI_PORTABLE static unsigned tag_of(int k) { return ~k & 1; }

    LAPILLI_PORTABLE void load() const {
      columns.load();
      for (int i = columns.thread; i < n; i += kThreads) {
        u[i] = columns.matrix[i];
        x[i] = N{};
      }
      for (int column = columns.thread; column < columns.live; column += kThreads)
        row[column] = N{};
    }

    /// Finishes x, and applies the previous row's reflector to column k.
    LAPILLI_PORTABLE void form_column(int k, const Reflector<N>& h) const {
      R tail = 0;
      LAPILLI_NO_UNROLL
      for (int i = columns.first_row_from(k); i < n; i += kThreads) {
        const N product = h.tau * (u[i] + x[i] * h.scale);
        const N entry = u[i] - product;
        x[i] = product;
        u[i] = i > k ? entry : N{};
        if (i == k) scalars.alpha = entry;
        if (i > k) tail += square(entry);
      }
      tail = sum_over_warp(block, tail);
      if (block.lane == 0) scalars.tails[block.warp] = tail;
    }

    /// Applies that reflector to the columns after k, and multiplies them by `u`.
    LAPILLI_PORTABLE void apply_right_and_multiply(int k, const Reflector<N>& h) {
      columns.update_and_multiply(
          k, k, {x}, u, [&](int /*term*/, int column) { return row[column] * conj(h.scale); });
    }

    [[nodiscard]] LAPILLI_PORTABLE Reflector<N> left_reflector(R original) const {
      return Reflector<N>::after_updates(scalars.alpha, Columns::total_of(scalars.tails), original);
    }

    [[nodiscard]] LAPILLI_PORTABLE bool has_finished(int k) const {
      return columns.index_of(columns.live) == k;
    }

    LAPILLI_PORTABLE void store_left(int k, const Reflector<N>& g) const {
      if (!has_finished(k) || columns.thread != kThreads - 1) return;
      op.diagonals(columns.member, k, 0) = g.beta;
      if (k + 1 == n) op.diagonals(columns.member, k, 1) = 0;
      at(op.taus, columns.member, k, 0) = g.tau;
    }

    /// Applies the column's reflector to row k.
    LAPILLI_PORTABLE void form_row(int k, const Reflector<N>& g) const {
      LAPILLI_NO_UNROLL
      for (int column = columns.thread; column < columns.live; column += kThreads) {
        N& entry = columns.entries_of(column)[k];
        const N weight = conj(g.tau) * (entry + conj(g.scale * columns.product_of(column)));
        entry -= weight;
        row[column] = entry;
        weights[column] = weight * g.scale;
      }
    }

    /// Applies it to the other rows. Sends the products of the rows with row k from column k + 2
    /// on, and the entries of column k + 1 if the block has it.
    LAPILLI_PORTABLE void apply_left_and_send(int k) const {
      constexpr int kAtOnce = Columns::kColumns;
      const bool has_next = columns.index_of(columns.live - 1) == k + 1;
      const int later = columns.live - (has_next ? 1 : 0);
      LAPILLI_NO_UNROLL
      for (int i = columns.first_row_from(k); i < n; i += kThreads) {
        const N own = u[i];
        N sums[kAtOnce] = {};
        LAPILLI_NO_UNROLL
        for (int first = 0; first < later; first += kAtOnce) {
          columns.with_locator(min(first + kAtOnce, later), [&](auto locate) {
            N entries[kAtOnce];
            LAPILLI_UNROLL_ALL
            for (int c = 0; c < kAtOnce; ++c) {
              const int column = min(first + c, later - 1);
              entries[c] = locate(column)[i] - own * weights[column];
              if (first + c < later) sums[c] += entries[c] * conj(row[column]);
            }
            LAPILLI_UNROLL_ALL
            for (int c = 0; c < kAtOnce; ++c) locate(min(first + c, later - 1))[i] = entries[c];
          });
        }
        const N next = has_next ? columns.entries_of(later)[i] - own * weights[later] : N{};
        columns.post(packets_of(columns.rank, i), (sums[0] + sums[1]) + (sums[2] + sums[3]), next,
                     tag_of(k));
      }
    }

    /// Sums the terms of the block's chunks of rows, and sends the sums.
    LAPILLI_PORTABLE void reduce_scatter(int k) const {
      const auto own_before = [&](int chunk) {
        return (chunk + blocks - 1 - columns.rank) / blocks;
      };
      const int skipped = own_before(k / kChunk);
      const int chunks = own_before((n + kChunk - 1) / kChunk) - skipped;
      const auto row_of = [&](int chunk, int i) {
        return (columns.rank + (skipped + chunk) * blocks) * kChunk + i % kChunk;
      };
      // A chunk's rows outside the live ones repeat the nearest.
      const auto live_row_of = [&](int term) {
        return min(max(row_of(term / kChunk / blocks, term), k), n - 1);
      };
      columns.receive(
          0, chunks * blocks * kChunk, tag_of(k),
          [&](int term) { return packets_of(term / kChunk % blocks, live_row_of(term)); },
          [&](int term, N product, N next) {
            terms[term] = product;
            if (term / kChunk % blocks == (k + 1) % blocks) x[live_row_of(term)] = next;
          });
      block.sync();
      LAPILLI_NO_UNROLL
      for (int chunk = block.warp; chunk < chunks; chunk += kWarps) {
        N sum{};
        LAPILLI_UNROLL
        for (int i = block.lane; i < blocks * kChunk; i += kBand)
          sum += terms[chunk * blocks * kChunk + i];
        LAPILLI_UNROLL_ALL
        for (int distance = kChunk; distance < kBand; distance *= 2)
          sum += block.shuffle_xor(distance, sum);
        const int i = row_of(chunk, block.lane);
        if (block.lane < kChunk && i >= k && i < n)
          columns.post(packets_of(blocks, i), sum, x[i], tag_of(k));
      }
    }

    /// Leaves the sums in `x`, and column k + 1 in `u`. Column k's reflector is stored only now,
    /// when every block has read column 0 from its place.
    LAPILLI_PORTABLE void all_gather(int k, const Reflector<N>& g) const {
      store_left(k, g);
      columns.receive(
          k, n, tag_of(k), [&](int i) { return packets_of(blocks, i); },
          [&](int i, N product, N next) {
            if (has_finished(k)) columns.matrix[k * op.a.ld + i] = u[i] * g.scale;
            x[i] = product;
            u[i] = next;
            if (i != k) return;
            scalars.row_alpha = next;
            scalars.row_tail = re(product);
          });
    }

    /// Makes the reflector of row k, and stores the block's part of it.
    [[nodiscard]] LAPILLI_PORTABLE Reflector<N> right_reflector(int k, R original) const {
      const auto h =
          Reflector<N>::after_updates(conj(scalars.row_alpha), scalars.row_tail, original);
      LAPILLI_NO_UNROLL
      for (int column = kThreads - 1 - columns.thread; column < columns.live; column += kThreads) {
        const int j = columns.index_of(column);
        if (!op.right.empty()) at(op.right, columns.member, j, k) = conj(row[column]) * h.scale;
        if (j > k + 1) continue;
        op.diagonals(columns.member, k, 1) = h.beta;
        at(op.taus, columns.member, k, 1) = h.tau;
      }
      return h;
    }
  };
};

}  // namespace lapilli::ops
