#pragma once

// One-stage Householder reduction to tridiagonal form (LAPACK's hetd2) in one persistent kernel. A
// step costs one exchange within a group of thread blocks.
//
// With q = A v and w = τ q - |τ|² (vᴴ q) v / 2, a step makes Hᴴ A H = A - v wᴴ - w vᴴ. Here v is a
// leading 1 and then a multiple of the column's tail x. The owner of column j sends entry j of A x,
// and entry j of the next column as it was before the step. From those every block works out q, w,
// the next column and its reflector by itself. One pass over a block's columns then applies the
// step and multiplies by the next x.

#include "dense/eigh/ops/resident_columns.hpp"

namespace lapilli::ops {

template <Scalar T>
struct ResidentReduction {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kParts = is_complex<T> ? 2 : 1;
  /// Blocks with fewer columns gain nothing.
  static constexpr int kLeastColumns = ResidentGroups::kColumns;

  /// It holds both triangles, scaled as kScale says. Its lower one receives the reflectors' tails.
  MatrixBatch<T> a;
  /// The diagonal and the subdiagonal, as two columns.
  MatrixBatch<R> diagonals;
  MatrixBatch<T> taus;
  /// Each column's sum of squares below the diagonal, before the reduction.
  MatrixBatch<const double> squares;
  ResidentGroups groups{};
  /// packets_needed() zeros for each member.
  Packet<R>* packets = nullptr;
  /// The kernel stops after so many columns, and leaves the rest of the problem in `a`.
  Index steps = a.rows;

  /// The reduction of `count` members, from `first` on.
  [[nodiscard]] constexpr ResidentReduction members(Index first, Index count) const {
    return {a.members(first, count),
            diagonals.members(first, count),
            taus.members(first, count),
            squares.members(first, count),
            groups,
            packets + first * packets_needed(),
            steps};
  }

  /// The problem that the kernel leaves.
  [[nodiscard]] constexpr ResidentReduction rest() const {
    const Index n = a.rows - steps;
    return {a.block(steps, steps, n, n), diagonals.take_rows(steps, n),
            taus.take_rows(steps, n - 1), squares.take_rows(steps, n)};
  }

  [[nodiscard]] constexpr Index packets_needed() const { return 2 * kParts * a.rows; }
  [[nodiscard]] constexpr Bytes shared_bytes() const {
    return size_of<Scalars> + (3 * a.rows + groups.entries(a.rows)) * size_of<T>;
  }

  /// Runs on a Block of `kWarps` warps, which needs `index` and packets.
  template <int kWarps, class Block>
  LAPILLI_PORTABLE void run(const Block& block, std::byte* shared) const {
    Shard<kWarps, Block> own(*this, block, *reinterpret_cast<Scalars*>(shared));
    own.load();
    Reflector<N> h{};
    for (int k = 0;; ++k) {
      const double original = squares(own.columns.member, max(k - 1, 0));
      own.send(k);
      // The reflector is made while the packets travel.
      if (k > 0) h = own.reflector(k - 1, original);
      if (own.columns.index_of(own.columns.live) == k - 1 && k > 0) own.store(k - 1, h);
      if (own.columns.last < k) return;
      own.receive(k, h);
      block.sync();
      own.form_column(k, h);
      block.sync();
      own.update_and_multiply(k);
      block.sync();
      if (k == steps) return own.store_rest(k);
    }
  }

 private:
  struct alignas(16) Scalars {
    /// Each warp's part of vᴴ q, and of the squares below `alpha`.
    R forms[ResidentGroups::kMaxWarps];
    R tails[ResidentGroups::kMaxWarps];
    /// Entry k of q, and entries k and k + 1 of column k.
    N leading_q;
    N diagonal;
    N alpha;
  };

  /// One block's part of the work.
  template <int kWarps, class Block>
  struct Shard {
    using Columns = ResidentColumns<T, kWarps, Block>;
    static constexpr int kThreads = Columns::kThreads;

    LAPILLI_PORTABLE Shard(const ResidentReduction& whole, const Block& own, Scalars& shared)
        : op(whole), block(own), scalars(shared) {}

    const ResidentReduction& op;
    const Block& block;
    Scalars& scalars;
    const int n = static_cast<int>(op.a.rows);
    /// In step k, `v` and `w` are those of step k - 1, and `x` is column k, with zeros down to row
    /// k + 1.
    N* const v = reinterpret_cast<N*>(&scalars + 1);
    N* const w = v + n;
    N* const x = w + n;
    Columns columns{op.a, op.groups, block, x + n};
    Packet<R>* const packets = op.packets + columns.member * op.packets_needed();

    /// Even and odd steps have a buffer each, whose tag changes with each use.
    [[nodiscard]] LAPILLI_PORTABLE Packet<R>* packets_of(int k, int row) const {
      return packets + ((k & 1) * n + row) * kParts;
    }
    LAPILLI_PORTABLE static unsigned tag_of(int k) { return ~k >> 1 & 1; }

    LAPILLI_PORTABLE void load() const {
      columns.load();
      for (int i = columns.thread; i < n; i += kThreads) x[i] = N{};
      block.sync();
    }

    /// Column k - 1 is finished, but gets a packet too. So no block can reuse a buffer before that
    /// column's owner, which may have nothing more to send, has read it.
    LAPILLI_PORTABLE void send(int k) const {
      LAPILLI_NO_UNROLL
      for (int column = columns.thread; column <= columns.live; column += kThreads) {
        const int j = columns.index_of(column);
        if (j < max(k - 1, 0)) break;
        N product{};
        N entry{};
        if (j >= k) {
          entry = conj(columns.entries_of(column)[k]);
          product = columns.product_of(column);
        }
        columns.post(packets_of(k, j), product, entry, tag_of(k));
      }
    }

    [[nodiscard]] LAPILLI_PORTABLE Reflector<N> reflector(int k, double original_squares) const {
      return Reflector<N>::after_updates(k + 1 < n ? scalars.alpha : N{},
                                         Columns::total_of(scalars.tails),
                                         static_cast<R>(original_squares));
    }

    LAPILLI_PORTABLE void store(int k, const Reflector<N>& h) const {
      N* const column = columns.matrix + k * op.a.ld;
      LAPILLI_NO_UNROLL
      for (int i = columns.first_row_from(k + 2); i < n; i += kThreads) column[i] = x[i] * h.scale;
      if (columns.thread != kThreads - 1) return;
      op.diagonals(columns.member, k, 0) = re(scalars.diagonal);
      op.diagonals(columns.member, k, 1) = h.beta;
      if (k + 1 < n) at(op.taus, columns.member, k) = h.tau;
    }

    /// Stores both triangles from row and column k on, after step k - 1 has been applied.
    LAPILLI_PORTABLE void store_rest(int k) const {
      const auto in_column_k = [&](int i) {
        return i == k ? scalars.diagonal : i == k + 1 ? scalars.alpha : x[i];
      };
      LAPILLI_NO_UNROLL
      for (int column = 0; column <= columns.live && columns.index_of(column) >= k; ++column) {
        const int j = columns.index_of(column);
        for (int i = columns.first_row_from(k); i < n; i += kThreads) {
          columns.home_of(column)[i] = j == k   ? in_column_k(i)
                                       : i == k ? conj(in_column_k(j))
                                                : columns.entries_of(column)[i];
        }
      }
    }

    /// Leaves v of step k - 1 in `v`, its q in `w`, and column k before that step in `x`.
    LAPILLI_PORTABLE void receive(int k, const Reflector<N>& h) const {
      R form = 0;
      columns.receive(
          max(k - 1, 0), n, tag_of(k), [&](int i) { return packets_of(k, i); },
          [&](int i, N product, N entry) {
            const N q = entry + product * h.scale;
            const N own = i == k ? N(1) : x[i] * h.scale;
            form += re(conj(own) * q);
            v[i] = own;
            w[i] = q;
            x[i] = entry;
            if (i == k) scalars.leading_q = q;
          });
      form = sum_over_warp(block, form);
      if (block.lane == 0) scalars.forms[block.warp] = form;
    }

    /// Finishes w of step k - 1, and applies that step to column k.
    LAPILLI_PORTABLE void form_column(int k, const Reflector<N>& h) const {
      const R form = square(h.tau) / 2 * Columns::total_of(scalars.forms);
      const N leading_w = h.tau * scalars.leading_q - form;
      R tail = 0;
      LAPILLI_NO_UNROLL
      for (int i = columns.first_row_from(k); i < n; i += kThreads) {
        const N own = h.tau * w[i] - form * v[i];
        const N entry = x[i] - v[i] * conj(leading_w) - own;
        w[i] = own;
        x[i] = i > k + 1 ? entry : N{};
        if (i <= k + 1) (i == k ? scalars.diagonal : scalars.alpha) = entry;
        if (i > k + 1) tail += square(entry);
      }
      tail = sum_over_warp(block, tail);
      if (block.lane == 0) scalars.tails[block.warp] = tail;
    }

    /// Applies step k - 1 to the columns after k, and multiplies them by `x`.
    LAPILLI_PORTABLE void update_and_multiply(int k) {
      columns.update_and_multiply(k, k + 1, {v, w}, x, [&](int term, int column) {
        return conj((term == 0 ? w : v)[columns.index_of(column)]);
      });
    }
  };
};

}  // namespace lapilli::ops
