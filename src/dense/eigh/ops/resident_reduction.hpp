#pragma once

// One-stage Householder reduction to tridiagonal form (LAPACK's hetd2) in one persistent kernel.
// A group of thread blocks shares each matrix, by a cyclic distribution of its columns, and keeps
// as many of them as fit in shared memory. A step costs one exchange within the group.
//
// With q = A v and w = τ q - |τ|² (vᴴ q) v / 2, a step makes Hᴴ A H = A - v wᴴ - w vᴴ. Here v is a
// leading 1 and then a multiple of the column's tail x. The owner of column j sends entry j of A x,
// and entry j of the next column as it was before the step. From those every block works out q, w,
// the next column and its reflector by itself. One pass over a block's columns then applies the
// step and multiplies by the next x.
//
// A step is a chain of dependent instructions, so loops are kept rolled and sizes constant.

#include "dense/eigh/ops/band.hpp"
#include "simt/message.hpp"

namespace lapilli::ops {

template <Scalar T>
struct ResidentReduction {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kMaxWarps = 16;
  /// A warp's pass takes so many columns at once, to reuse what it reads of the vectors.
  static constexpr int kColumns = 4;
  /// A complex column sends a packet of real parts and one of imaginary parts.
  static constexpr int kParts = is_complex<T> ? 2 : 1;

  /// It holds both triangles, scaled as kScale says. Its lower one receives the reflectors' tails.
  MatrixBatch<T> a;
  /// The diagonal and the subdiagonal, as two columns.
  MatrixBatch<R> diagonals;
  MatrixBatch<T> taus;
  /// Each column's sum of squares below the diagonal, before the reduction.
  MatrixBatch<const double> squares;
  /// The blocks for each member, which must all be resident at once, and no more than its order.
  int group = 1;
  /// How many of a block's columns, the last ones, are in shared memory. The others stay in `a`.
  int cached = 0;
  /// packets_needed() zeros for each member.
  Packet<R>* packets = nullptr;

  /// Sets `group` and `cached` for a GPU that runs `blocks` blocks at once, each with `shared`
  /// bytes. Returns how many members to launch at once, or 0 if not even the vectors fit.
  constexpr Index fit_to(Index blocks, Bytes shared) {
    // A fifth of the columns can come from the L2 cache before larger groups are faster.
    const Index least = std::min(ceil_div(a.rows * a.rows * size_of<T> * 4 / 5, shared), blocks);
    const Index waves = ceil_div(a.count, blocks / least);
    const Index at_once = ceil_div(a.count, waves);
    group = static_cast<int>(std::min(blocks / at_once, ceil_div(a.rows, kColumns)));
    cached = 0;
    const Bytes left = shared - shared_bytes();
    if (left < 0) return 0;
    cached = static_cast<int>(std::min<Index>(left / (a.rows * size_of<T>), most_columns()));
    return group == 1 ? a.count : at_once;
  }

  /// The reduction of `count` members, from `first` on.
  [[nodiscard]] constexpr ResidentReduction members(Index first, Index count) const {
    return {a.members(first, count),
            diagonals.members(first, count),
            taus.members(first, count),
            squares.members(first, count),
            group,
            cached,
            packets + first * packets_needed()};
  }

  [[nodiscard]] constexpr Index packets_needed() const { return 2 * kParts * a.rows; }
  [[nodiscard]] constexpr int most_columns() const {
    return static_cast<int>(ceil_div(a.rows, group));
  }
  [[nodiscard]] constexpr Bytes shared_bytes() const {
    return size_of<Scalars> + ((3 + cached) * a.rows + sum_count()) * size_of<T>;
  }

  /// Runs on a Block of `kWarps` warps, which needs `index` and packets. Every wait is for a fixed
  /// tag, so no entry, not even a NaN, can make the kernel hang.
  template <int kWarps, class Block>
  LAPILLI_PORTABLE void run(const Block& block, std::byte* shared) const {
    static_assert(kWarps <= kMaxWarps);
    Shard<kWarps, Block> own(*this, block, shared);
    own.load();
    Reflector<N> h{};
    for (int k = 0;; ++k) {
      const double original = squares(own.member, max(k - 1, 0));
      own.send(k);
      // The reflector is made while the packets travel.
      if (k > 0) h = own.reflector(k - 1, original);
      if (own.index_of(own.live_columns) == k - 1 && k > 0) own.store(k - 1, h);
      if (own.last < k) return;
      own.receive(k, h);
      block.sync();
      own.form_column(k, h);
      block.sync();
      own.update_and_multiply(k);
      block.sync();
    }
  }

 private:
  struct alignas(16) Scalars {
    /// Each warp's part of vᴴ q, and of the squares below `alpha`.
    R forms[kMaxWarps];
    R tails[kMaxWarps];
    /// Entry k of q, and entries k and k + 1 of column k.
    N leading_q;
    N diagonal;
    N alpha;
  };

  [[nodiscard]] constexpr int sum_count() const { return most_columns() + kMaxWarps * kColumns; }

  /// One block's part of the work. Its columns are numbered from the last, so that those which are
  /// still live always come first.
  template <int kWarps, class Block>
  struct Shard {
    static constexpr int kThreads = kWarps * kBand;

    LAPILLI_PORTABLE Shard(const ResidentReduction& whole, const Block& own, std::byte* shared)
        : op(whole), block(own), scalars(*reinterpret_cast<Scalars*>(shared)) {}

    const ResidentReduction& op;
    const Block& block;
    Scalars& scalars;
    const int n = static_cast<int>(op.a.rows);
    const int member = block.index / op.group;
    /// The index of the block's last column.
    const int last = n - 1 - (n - 1 - block.index % op.group) % op.group;
    const int thread = block.warp * kBand + block.lane;
    N* const matrix = as_number(op.a[member].data);
    Packet<R>* const packets = op.packets + member * op.packets_needed();
    /// In step k, `v` and `w` are those of step k - 1, and `x` is column k, with zeros down to row
    /// k + 1. A thread owns the rows that equal its number, modulo kThreads.
    N* const v = reinterpret_cast<N*>(&scalars + 1);
    N* const w = v + n;
    N* const x = w + n;
    /// The products of the columns with `x`, in `segments` terms that are `live_columns` apart.
    N* const sums = x + n;
    N* const cache = sums + op.sum_count();
    int live_columns = last / op.group + 1;
    int segments = 0;

    [[nodiscard]] LAPILLI_PORTABLE int index_of(int column) const {
      return last - column * op.group;
    }
    [[nodiscard]] LAPILLI_PORTABLE N* home_of(int column) const {
      return matrix + index_of(column) * op.a.ld;
    }
    [[nodiscard]] LAPILLI_PORTABLE N* entries_of(int column) const {
      return column < op.cached ? cache + column * n : home_of(column);
    }
    /// The thread's first row that is at least `row`.
    [[nodiscard]] LAPILLI_PORTABLE int first_row_from(int row) const {
      return row + ((thread - row) & (kThreads - 1));
    }
    /// Even and odd steps have a buffer each, whose tag changes with each use.
    [[nodiscard]] LAPILLI_PORTABLE Packet<R>* packets_of(int k, int row) const {
      return packets + ((k & 1) * n + row) * kParts;
    }
    LAPILLI_PORTABLE static unsigned tag_of(int k) { return ~k >> 1 & 1; }

    LAPILLI_PORTABLE void load() const {
      for (int column = 0; column < min(live_columns, op.cached); ++column) {
        for (int i = thread; i < n; i += kThreads) cache[column * n + i] = home_of(column)[i];
      }
      for (int i = thread; i < n; i += kThreads) x[i] = N{};
      block.sync();
    }

    /// Column k - 1 is finished, but gets a packet too. So no block can reuse a buffer before that
    /// column's owner, which may have nothing more to send, has read it.
    LAPILLI_PORTABLE void send(int k) const {
      LAPILLI_NO_UNROLL
      for (int column = thread; column <= live_columns; column += kThreads) {
        const int j = index_of(column);
        if (j < max(k - 1, 0)) break;
        N product{};
        N entry{};
        if (j >= k) {
          entry = conj(entries_of(column)[k]);
          LAPILLI_UNROLL_ALL
          for (int s = 0; s < kWarps; ++s) {
            if (s % 4 == 0 && s >= segments) break;
            if (s < segments) product += sums[s * live_columns + column];
          }
        }
        Packet<R>* const to = packets_of(k, j);
        block.post(to[0], Packet<R>::of(re(product), re(entry), tag_of(k)));
        if constexpr (kParts == 2)
          block.post(to[1], Packet<R>::of(im(product), im(entry), tag_of(k)));
      }
    }

    /// The updates leave each entry an error of some roundings of its original size. A column that
    /// has cancelled down to those errors needs no reflector.
    [[nodiscard]] LAPILLI_PORTABLE Reflector<N> reflector(int k, double original_squares) const {
      constexpr R kRoundings = 8;
      return Reflector<N>::of(k + 1 < n ? scalars.alpha : N{}, total_of(scalars.tails),
                              kRoundings * kRoundings * static_cast<R>(original_squares));
    }

    LAPILLI_PORTABLE void store(int k, const Reflector<N>& h) const {
      N* const column = matrix + k * op.a.ld;
      LAPILLI_NO_UNROLL
      for (int i = first_row_from(k + 2); i < n; i += kThreads) column[i] = x[i] * h.scale;
      if (thread != kThreads - 1) return;
      op.diagonals(member, k, 0) = re(scalars.diagonal);
      op.diagonals(member, k, 1) = h.beta;
      if (k + 1 < n) at(op.taus, member, k) = h.tau;
    }

    /// Leaves v of step k - 1 in `v`, its q in `w`, and column k before that step in `x`.
    LAPILLI_PORTABLE void receive(int k, const Reflector<N>& h) const {
      constexpr int kRows = 4 / kParts;
      R form = 0;
      LAPILLI_NO_UNROLL
      for (int top = first_row_from(max(k - 1, 0)); top < n; top += kRows * kThreads) {
        const Packet<R>* const from = packets_of(k, top);
        Packet<R> seen[kRows][kParts] = {};
        for (unsigned wrong_tags = 1; wrong_tags != 0;) {
          wrong_tags = 0;
          LAPILLI_UNROLL_ALL
          for (int r = 0; r < kRows * kParts; ++r) {
            if (top + r / kParts * kThreads < n)
              seen[r / kParts][r % kParts] =
                  block.peek(from[r / kParts * kThreads * kParts + r % kParts]);
          }
          LAPILLI_UNROLL_ALL
          for (int r = 0; r < kRows * kParts; ++r) {
            if (top + r / kParts * kThreads < n)
              wrong_tags |= seen[r / kParts][r % kParts].tag() ^ tag_of(k);
          }
          if (wrong_tags != 0) block.pause();
        }
        LAPILLI_UNROLL_ALL
        for (int r = 0; r < kRows; ++r) {
          const int i = top + r * kThreads;
          if (i >= n) break;
          const N entry = from_parts<N>(seen[r][0].second(), seen[r][kParts - 1].second());
          const N q =
              entry + from_parts<N>(seen[r][0].first(), seen[r][kParts - 1].first()) * h.scale;
          const N own = i == k ? N(1) : x[i] * h.scale;
          form += re(conj(own) * q);
          v[i] = own;
          w[i] = q;
          x[i] = entry;
          if (i == k) scalars.leading_q = q;
        }
      }
      form = sum_over_warp(block, form);
      if (block.lane == 0) scalars.forms[block.warp] = form;
    }

    template <int kCount = kWarps>
    [[nodiscard]] LAPILLI_PORTABLE static R total_of(const R* parts) {
      if constexpr (kCount == 1) {
        return *parts;
      } else {
        return total_of<kCount / 2>(parts) + total_of<kCount / 2>(parts + kCount / 2);
      }
    }

    /// Finishes w of step k - 1, and applies that step to column k.
    LAPILLI_PORTABLE void form_column(int k, const Reflector<N>& h) const {
      const R form = square(h.tau) / 2 * total_of(scalars.forms);
      const N leading_w = h.tau * scalars.leading_q - form;
      R tail = 0;
      LAPILLI_NO_UNROLL
      for (int i = first_row_from(k); i < n; i += kThreads) {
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

    /// Applies step k - 1 to the columns after k, and leaves their products with `x` in `sums`. If
    /// there are few columns, the warps also divide their rows.
    LAPILLI_PORTABLE void update_and_multiply(int k) {
      if (index_of(live_columns - 1) == k) --live_columns;
      const int bundles = (live_columns + kColumns - 1) / kColumns;
      int shift = 0;
      LAPILLI_UNROLL_ALL
      for (int more = 2; more <= kWarps; more *= 2)
        shift += bundles * more <= kWarps && more * kBand <= n - k + kBand ? 1 : 0;
      segments = 1 << shift;
      LAPILLI_NO_UNROLL
      for (int item = block.warp; item < bundles << shift; item += kWarps) {
        const int first = (item >> shift) * kColumns;
        const int segment = item & (segments - 1);
        const int top = k + 1 + segment * kBand + block.lane;
        N products[kColumns] = {};
        if (min(first + kColumns, live_columns) <= op.cached) {
          pass(first, top, products, [&](int column) { return cache + column * n; });
        } else {
          pass(first, top, products, [&](int column) { return entries_of(column); });
        }
        const N sum = transposed_sum(products);
        const int column = first + block.lane / (kBand / kColumns);
        if (block.lane % (kBand / kColumns) == 0 && column < live_columns)
          sums[segment * live_columns + column] = sum;
      }
    }

    template <class Locate>
    LAPILLI_PORTABLE void pass(int first, int top, N (&products)[kColumns], Locate locate) const {
      N* columns[kColumns];
      N of_v[kColumns];
      N of_w[kColumns];
      // The last live column stands in for any beyond it, which then store the same values.
      LAPILLI_UNROLL_ALL
      for (int c = 0; c < kColumns; ++c) {
        const int column = min(first + c, live_columns - 1);
        columns[c] = locate(column);
        of_v[c] = conj(w[index_of(column)]);
        of_w[c] = conj(v[index_of(column)]);
      }
      constexpr int kRows = sizeof(T) == 16 ? 1 : 2;
      const int step = segments * kBand;
      LAPILLI_NO_UNROLL
      for (; top < n; top += kRows * step) {
        N entries[kRows][kColumns];
        N vectors[kRows][3];
        LAPILLI_UNROLL_ALL
        for (int r = 0; r < kRows; ++r) {
          const int i = top + r * step < n ? top + r * step : top;
          vectors[r][0] = v[i];
          vectors[r][1] = w[i];
          vectors[r][2] = x[i];
          LAPILLI_UNROLL_ALL
          for (int c = 0; c < kColumns; ++c) entries[r][c] = columns[c][i];
        }
        LAPILLI_UNROLL_ALL
        for (int r = 0; r < kRows; ++r) {
          if (top + r * step >= n) break;
          LAPILLI_UNROLL_ALL
          for (int c = 0; c < kColumns; ++c) {
            const N entry = entries[r][c] - vectors[r][0] * of_v[c] - vectors[r][1] * of_w[c];
            columns[c][top + r * step] = entry;
            products[c] += conj(entry) * vectors[r][2];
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
};

}  // namespace lapilli::ops
