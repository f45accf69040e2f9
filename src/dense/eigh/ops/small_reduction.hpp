#pragma once

#include "dense/eigh/ops/band.hpp"

namespace lapilli::ops {

/// LAPACK's hetrd on the lower triangles of matrices that fit in a thread block's registers. It
/// scales its input and takes the same steps on any entries, so nothing need be inspected first.
template <Scalar T>
struct SmallReduction {
  static constexpr Index kLargest = sizeof(T) <= 8 ? 4 * kBand : 2 * kBand;

  MatrixBatch<T> a;
  MatrixBatch<Real<T>> d;
  /// The subdiagonal. If it is as long as `d`, it ends in a zero.
  MatrixBatch<Real<T>> e;
  MatrixBatch<T> taus;
  /// Reports a member whose d or e overflows. It may be null.
  StatusFlag* overflow;
};

/// One thread block reduces each member. A lane holds `kRowsEach` rows, and the columns are
/// distributed cyclically over the warps.
template <Scalar T, int kRowsEach>
struct ReduceInRegisters : SmallReduction<T> {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kWarps = 8;
  static constexpr int kOrder = kRowsEach * kBand;
  static constexpr int kColumnsEach = kOrder / kWarps;

  /// `v` and `tau` are double-buffered, so that one reflector is made while the other is read.
  struct Shared {
    N v[2][kOrder];
    N tau[2];
    N sums[kRowsEach][kWarps][kBand];
    N w[kWarps][kOrder];
    R largest[kWarps];
    /// Each column's sum of squares below the diagonal, before the reduction.
    R squares[kOrder];
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const int n = static_cast<int>(this->a.rows);
    Entries m;
    const int exponent = load_scaled(block, shared, m);
    for (int first = 0; first < n; first += kWarps) {
      for (int k = first; k < min(n, first + kWarps); ++k) {
        if (block.warp == k - first) finish_column(block, shared, m[0], k, exponent);
        block.sync();
        if (k + 1 < n) transform(block, shared, m, k % 2, first);
      }
      // Registers cannot be indexed, so the next column moves to the front.
      LAPILLI_UNROLL_ALL
      for (int q = 1; q < kColumnsEach; ++q) each_row([&](int r) { m[q - 1][r] = m[q][r]; });
    }
  }

 private:
  using Column = N[kRowsEach];
  using Entries = Column[kColumnsEach];

  template <class Visit>
  LAPILLI_PORTABLE static void each_row(Visit visit) {
    LAPILLI_UNROLL_ALL
    for (int r = 0; r < kRowsEach; ++r) visit(r);
  }

  /// Calls `visit(q, col)` for the warp's columns from `first` on.
  template <class Block, class Visit>
  LAPILLI_PORTABLE static void each_column(const Block& block, int first, Visit visit) {
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kColumnsEach; ++q) {
      if (first + q * kWarps < kOrder) visit(q, first + q * kWarps + block.warp);
    }
  }

  /// Fills both triangles, and returns the exponent that undoes the scaling.
  template <class Block>
  LAPILLI_PORTABLE int load_scaled(const Block& block, Shared& shared, Entries& m) const {
    each_column(block, 0, [&](int q, int col) {
      each_row([&](int r) {
        m[q][r] = hermitian_entry(this->a, block.index, r * kBand + block.lane, col);
      });
    });
    R largest = 0;
    each_column(block, 0, [&](int q, int /*col*/) {
      each_row([&](int r) { largest = max(largest, magnitude(m[q][r])); });
    });
    for (int distance = kBand / 2; distance > 0; distance /= 2) {
      largest = max(largest, block.shuffle_xor(distance, largest));
    }
    if (block.lane == 0) shared.largest[block.warp] = largest;
    block.sync();
    for (const R other : shared.largest) largest = max(largest, other);
    const int exponent = exponent_of(largest) - Limits<R>::kOrdinaryExponent;
    // The scale is applied in two factors, since 2^-exponent itself may be out of range.
    const R half = std::ldexp(R{1}, -exponent / 2);
    const R rest = std::ldexp(R{1}, -exponent - -exponent / 2);
    each_column(block, 0, [&](int q, int col) {
      R squares = 0;
      each_row([&](int r) {
        m[q][r] = m[q][r] * half * rest;
        if (r * kBand + block.lane > col) squares += square(m[q][r]);
      });
      squares = sum_over_warp(block, squares);
      if (block.lane == 0) shared.squares[col] = squares;
    });
    block.sync_warp();
    return exponent;
  }

  /// Makes the reflector of column k, and stores it with that column's d, e and τ.
  template <class Block>
  LAPILLI_PORTABLE void finish_column(const Block& block, Shared& shared, const Column& x, int k,
                                      int exponent) const {
    N alpha{};
    R tail = 0;
    each_row([&](int r) {
      const int row = r * kBand + block.lane;
      if (row == k + 1) alpha = x[r];
      if (row > k + 1) tail += square(x[r]);
    });
    const auto h = Reflector<N>::after_updates(block.from((k + 1) % kBand, alpha),
                                               sum_over_warp(block, tail), shared.squares[k]);
    const Index member = block.index;
    const auto unscaled = [&](R scaled) {
      const R value = std::ldexp(scaled, exponent);
      if (this->overflow != nullptr && !isfinite(value)) report(this->overflow, member);
      return value;
    };
    if (block.lane == 0) {
      shared.tau[k % 2] = h.tau;
      if (k + 1 < this->a.rows) at(this->taus, member, k) = h.tau;
      if (k + 1 == this->a.rows && k < this->e.rows) this->e(member, k) = 0;
    }
    each_row([&](int r) {
      const int row = r * kBand + block.lane;
      N entry = row > k + 1 ? x[r] * h.scale : N(row == k + 1 ? 1 : 0);
      shared.v[k % 2][row] = entry;
      if (row < k || row >= this->a.rows) return;
      if (row <= k + 1) {
        const R value = unscaled(row == k ? re(x[r]) : h.beta);
        (row == k ? this->d : this->e)(member, k) = value;
        entry = N(value);
      }
      at(this->a, member, row, k) = entry;
    });
  }

  /// Hᴴ A H = A - v wᴴ - w vᴴ, with w = τ A v - |τ|² (vᴴ A v) v / 2.
  template <class Block>
  LAPILLI_PORTABLE static void transform(const Block& block, Shared& shared, Entries& m, int turn,
                                         int first) {
    const N* const all_v = shared.v[turn];
    N* const all_w = shared.w[block.warp];
    Column w{};
    each_column(block, first, [&](int q, int col) {
      const N weight = all_v[col];
      each_row([&](int r) { w[r] += m[q][r] * weight; });
    });
    each_row([&](int r) { shared.sums[r][block.warp][block.lane] = w[r]; });
    block.sync();

    Column v;
    R form = 0;
    each_row([&](int r) {
      v[r] = all_v[r * kBand + block.lane];
      w[r] = sum_of_warps(shared.sums[r], block.lane);
      form += re(conj(v[r]) * w[r]);
    });
    const N tau = shared.tau[turn];
    form = square(tau) * sum_over_warp(block, form) / 2;
    each_row([&](int r) { all_w[r * kBand + block.lane] = w[r] = tau * w[r] - form * v[r]; });
    block.sync_warp();
    each_column(block, first, [&](int q, int col) {
      const N of_v = conj(all_w[col]);
      const N of_w = conj(all_v[col]);
      each_row([&](int r) { m[q][r] = m[q][r] - v[r] * of_v - w[r] * of_w; });
    });
  }
};

}  // namespace lapilli::ops
