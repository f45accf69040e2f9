#pragma once

// X = A U for a real symmetric A and kBand columns (BLAS's symm), on the double-precision tensor
// cores. The product is bound by reading A, so only the lower triangle is read. At time t, the
// block with tile row i takes tile column t - i, as in a round-robin tournament. So the two blocks
// that need a stored tile read it at the same time, and one of them finds it in the L2 cache.

#include "dense/eigh/ops/sweep_product.hpp"

namespace lapilli::ops {

/// The Block must provide `index`, `multiply` as for ApplyBundles, and asynchronous copies:
/// `fetch(to, from)`, `commit_fetches()` to end a group, and `await_fetches(n)` for all but the
/// last n.
template <class R>
struct SymmetricProduct {
  static constexpr int kWarps = 2;
  static constexpr int kTile = kWarps * kBand;

  /// Its diagonal blocks of kBand rows hold both triangles.
  MatrixBatch<const R> a;
  MatrixBatch<const R> u;
  /// Each member gets the terms of some tile columns, and X is their sum. It must be in_pairs().
  MatrixBatch<R> terms;

  [[nodiscard]] constexpr int tiles() const { return static_cast<int>(ceil_div(a.rows, kTile)); }
  [[nodiscard]] constexpr Index blocks() const { return tiles() * terms.count; }

  struct alignas(2 * sizeof(R)) Pair {
    R first;
    R second;
  };

  /// Whether the columns consist of aligned pairs, which are copied faster than single entries.
  [[nodiscard]] LAPILLI_PORTABLE static bool in_pairs(const MatrixBatch<const R>& x) {
    return x.rows % 2 == 0 && x.ld % 2 == 0 &&
           reinterpret_cast<std::uintptr_t>(x.data) % sizeof(Pair) == 0;
  }

  /// kDepth columns of A, and those rows of U, as fragments. A lane's place in a fragment is
  /// swizzled, so that neither the coalesced copies nor the reads meet bank conflicts.
  struct Stage {
    Pair a[kWarps][8][kBand];
    Pair u[8][kBand];
  };
  static constexpr int kStages = 4;
  struct Shared {
    Stage stages[kStages];
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    if (in_pairs(a) && in_pairs(u)) return run<true>(block, shared);
    run<false>(block, shared);
  }

 private:
  static constexpr int kDepth = 16;

  template <bool kInPairs, class Block>
  LAPILLI_PORTABLE void run(const Block& block, Shared& shared) const {
    constexpr int kPerTile = kTile / kDepth;
    const int row_tile = block.index % tiles();
    const int member = block.index / tiles();
    const int count = static_cast<int>(terms.count);
    const int start = member * tiles() / count;
    const int steps = ((member + 1) * tiles() / count - start) * kPerTile;
    const int top = row_tile * kTile + block.warp * kBand;
    const auto column_of = [&](int step) {
      const int tile = start + step / kPerTile - row_tile;
      return (tile < 0 ? tile + tiles() : tile) * kTile + step % kPerTile * kDepth;
    };
    const auto request = [&](int step) {
      if (step < steps) fetch<kInPairs>(block, shared.stages[step % kStages], top, column_of(step));
      block.commit_fetches();
    };

    Fragment sums[2][4] = {};
    for (int step = 0; step < kStages - 1; ++step) request(step);
    for (int step = 0; step < steps; ++step) {
      block.await_fetches(kStages - 2);
      block.sync();
      request(step + kStages - 1);
      multiply(block, shared.stages[step % kStages], is_stored(top, column_of(step)), sums);
    }

    LAPILLI_UNROLL_ALL
    for (int k = 0; k < 8; ++k) {
      const auto [upper, lower] = sums[k / 4][k % 4];
      const int row = top + k / 4 * 16 + block.lane / 4 * 2;
      const int col = k % 4 * 8 + block.lane % 4 * 2;
      const auto store = [&](int j, double x, double y) {
        *reinterpret_cast<Pair*>(&terms(member, row, j)) = {static_cast<R>(x), static_cast<R>(y)};
      };
      if (row >= a.rows) continue;
      store(col, upper.first, lower.first);
      store(col + 1, upper.second, lower.second);
    }
  }

  /// Whether the entries of a warp's rows, from column `col` on, are read in place of their mirror.
  LAPILLI_PORTABLE static bool is_stored(int top, int col) { return col < top + kBand; }

  /// Fragment 4 h + 2 i + e belongs to columns 8 h to 8 h + 7 and rows 16 i to 16 i + 15. Lane 4 g
  /// + t has its rows 2 g and 2 g + 1 and columns 2 t and 2 t + 1, as two pairs along the stored
  /// columns.
  template <bool kInPairs, class Block>
  LAPILLI_PORTABLE void fetch(const Block& block, Stage& to, int top, int col) const {
    const int lane = block.lane;
    const int order = static_cast<int>(a.rows);
    const auto copy = [&](Pair& place, const MatrixBatch<const R>& from, int row, int j) {
      const R* const first = from.data + row + j * from.ld;
      if (row >= order || j >= static_cast<int>(from.cols)) {
        place = {};
      } else if constexpr (kInPairs) {
        block.fetch(&place, reinterpret_cast<const Pair*>(first));
      } else {
        block.fetch(&place.first, first);
        if (row + 1 < order) {
          block.fetch(&place.second, first + 1);
        } else {
          place.second = 0;
        }
      }
    };
    const int h = lane / 4 % 2;
    if (is_stored(top, col)) {
      LAPILLI_UNROLL_ALL
      for (int q = 0; q < 8; ++q) {
        copy(to.a[block.warp][q / 4 * 4 + lane / 8 % 2 * 2 + lane / 16]
                 [q % 4 * 8 + (lane % 8 ^ q % 4 * 2)],
             a, top + lane % 16 * 2, col + 2 * q + lane / 16);
      }
    } else {
      LAPILLI_UNROLL_ALL
      for (int q = 0; q < 8; ++q) {
        copy(to.a[block.warp][4 * h + q / 4 * 2 + lane / 8 % 2]
                 [(q % 4 * 8 + lane / 16 * 4 + lane % 4) ^ 4 * h],
             a, col + lane % 8 * 2, top + 4 * q + lane / 8);
      }
    }
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < 8 / kWarps; ++q) {
      const int j = 4 * (q * kWarps + block.warp) + lane / 8;
      copy(to.u[4 * h + j / 8][(j % 8 * 4 + lane % 4) ^ 4 * h], u, col + lane % 8 * 2, j);
    }
  }

  template <class Block>
  LAPILLI_PORTABLE static void multiply(const Block& block, const Stage& stage, bool stored,
                                        Fragment (&sums)[2][4]) {
    const int t = block.lane % 4;
    LAPILLI_UNROLL_ALL
    for (int h = 0; h < 2; ++h) {
      const int place = stored ? 8 * t + (block.lane / 4 ^ 2 * t) : block.lane ^ 4 * h;
      Fragment rows[2];
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < 2; ++i) {
        const Pair p = stage.a[block.warp][4 * h + 2 * i][place];
        const Pair q = stage.a[block.warp][4 * h + 2 * i + 1][place];
        rows[i] = {{p.first, stored ? q.first : p.second}, {stored ? p.second : q.first, q.second}};
      }
      LAPILLI_UNROLL_ALL
      for (int j = 0; j < 4; ++j) {
        const Pair x = stage.u[4 * h + j][block.lane ^ 4 * h];
        for (int i = 0; i < 2; ++i) block.multiply(sums[i][j], rows[i], {x.first, x.second});
      }
    }
  }
};

}  // namespace lapilli::ops
