#pragma once

#include "dense/eigh/ops/band.hpp"

namespace lapilli::ops {

/// A square block X of a band matrix in a warp's registers, through which bulges are chased. A lane
/// holds a row. The block moves one place down the diagonal with each sweep, and the lane whose row
/// leaves it takes the new last row.
template <Scalar T>
struct BulgeBlock {
  using N = Number<T>;

  static constexpr int kLast = kBand - 1;

  struct alignas(16) Vectors {
    N v[kBand];
    N w[kBand];
  };
  /// The block is transposed through this, which is padded against bank conflicts.
  using Transposed = N[kBand][kBand + 1];

  N x[kBand];

  /// The reflector of a vector, whose entry `row` this lane holds.
  template <class Block>
  LAPILLI_PORTABLE static Reflector<N> reflector_of(const Block& block, int row, N entry) {
    return Reflector<N>::of(block.from((block.lane - row) & kLast, entry),
                            sum_over_warp(block, row == 0 ? 0 : square(entry)));
  }
  /// Entry `row` of that reflector as it is stored, with τ in place of its leading 1.
  LAPILLI_PORTABLE static N as_stored(const Reflector<N>& h, int row, N entry) {
    return row == 0 ? h.tau : entry * h.scale;
  }

  /// The product of a row with a reflector's vector, whose first entry is 1 whatever is stored.
  LAPILLI_PORTABLE static N times_reflector(const N (&row)[kBand], const N (&v)[kBand]) {
    N sums[4] = {row[0]};
    LAPILLI_UNROLL_ALL
    for (int c = 1; c < kBand; ++c) sums[c % 4] += row[c] * v[c];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// X ← Gᴴ X H, where G clears the first column of X H, and then X moves on. `stored` is entry
  /// `row` of H. As soon as they are known, it calls `on_reflector(entry of G as stored, β)` and
  /// `on_row(entry)`. That entry, which it also returns, is entry `lane` of the row that leaves.
  template <class Block, class OnReflector, class OnRow>
  LAPILLI_PORTABLE N step(const Block& block, int row, N stored, Vectors& shared,
                          Transposed& transposed, OnReflector on_reflector, OnRow on_row) {
    shared.v[row] = stored;
    block.sync_warp();
    const N product = shared.v[0] * times_reflector(x, shared.v);
    const N leading = x[0] - product;
    const auto g = reflector_of(block, row, leading);
    on_reflector(as_stored(g, row, leading), g.beta);

    const N v = row == 0 ? N(1) : leading * g.scale;
    LAPILLI_UNROLL_ALL
    for (int c = 1; c < kBand; ++c) {
      x[c] -= product * conj(shared.v[c]);
      transposed[c][row] = conj(v) * x[c];
    }
    block.sync_warp();
    const int col = max(block.lane, 1);
    N sums[4] = {};
    LAPILLI_UNROLL_ALL
    for (int i = 0; i < kBand; ++i) sums[i % 4] += transposed[col][i];
    const N weight = conj(g.tau) * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
    const N leaving = block.lane == 0 ? N(g.beta) : transposed[col][0] - weight;
    on_row(leaving);
    shared.w[block.lane] = weight;
    block.sync_warp();
    LAPILLI_UNROLL_ALL
    for (int c = 1; c < kBand; ++c) x[c - 1] = row == 0 ? N{} : x[c] - v * shared.w[c];
    x[kLast] = N{};
    return leaving;
  }

  /// Calls `set(i, j, entry)` for the block as step() left it, before it moved on.
  template <class Block, class Set>
  LAPILLI_PORTABLE void store(const Block& block, int row, N leaving, Set set) const {
    set(0, block.lane, leaving);
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kBand; ++c) {
      if (row > 0) set(row, c, c == 0 ? N{} : x[max(c - 1, 0)]);
    }
  }
};

}  // namespace lapilli::ops
