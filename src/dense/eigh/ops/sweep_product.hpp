#pragma once

// The back-transformation of stage 2: multiplies Z by the reflectors of a group of bulge-chasing
// sweeps, on the double-precision tensor cores.
//
// A complex Z is treated as a real one with twice the rows. The reflectors of a few neighbouring
// sweeps at one step form a "bundle": a WY block reflector I - Y Vᴴ of 8 real columns, with few
// zeros. A warp keeps a window on 16 columns of Z in registers, applies a step's bundles, and
// slides the window down. So Z is read and written once for the whole group.

#include <cstdint>

#include "dense/eigh/ops/wavefront.hpp"

namespace lapilli::ops {

struct alignas(16) DoublePair {
  double first;
  double second;

  constexpr DoublePair operator+(DoublePair other) const {
    return {first + other.first, second + other.second};
  }
};

/// A lane's part of a warp's 16 × 8 matrix: lane 4 g + t has columns 2 t and 2 t + 1 of rows g and
/// g + 8. Its part of an 8 × 8 matrix is a DoublePair: rows 2 t and 2 t + 1 of column g.
struct Fragment {
  DoublePair upper;
  DoublePair lower;
};

/// C += A B by warp shuffles, for use without tensor cores.
template <class Block>
LAPILLI_PORTABLE void multiply_by_shuffles(const Block& block, Fragment& c, const Fragment& a,
                                           DoublePair b) {
  const auto dot = [](DoublePair x, DoublePair y) {
    return x.first * y.first + x.second * y.second;
  };
  for (int t = 0; t < 4; ++t) {
    const auto [upper, lower] = block.from(block.lane / 4 * 4 + t, a);
    const DoublePair even = block.from(block.lane % 4 * 8 + t, b);
    const DoublePair odd = block.from(block.lane % 4 * 8 + 4 + t, b);
    c = {{c.upper.first + dot(upper, even), c.upper.second + dot(upper, odd)},
         {c.lower.first + dot(lower, even), c.lower.second + dot(lower, odd)}};
  }
}

/// The bundles of `groups` groups of kSweeps sweeps. They are in the order in which they are
/// applied: by group from the last, then by step, and then from the last sweep to the first.
template <Scalar T>
struct Bundles {
  static constexpr int kParts = is_complex<T> ? 2 : 1;
  static constexpr int kSweepsEach = 8 / kParts;
  static constexpr int kPerStep = 8;
  static constexpr int kSweeps = kPerStep * kSweepsEach;
  /// A tile is 8 real rows. The window slides by kSlide tiles a step, and a bundle spans one more.
  static constexpr int kSlide = kBand * kParts / 8;
  static constexpr int kTiles = kSlide + 1;

  struct Bundle {
    DoublePair v[kTiles][kBand];
    /// Y, transposed and negated.
    DoublePair y[kTiles][kBand];
  };

  Bundle* data;
  /// The end of the sweeps, which is a multiple of kSweeps.
  Index end;
  Index groups;
  Index order;

  [[nodiscard]] constexpr Index first_sweep(Index group) const {
    return end - (group + 1) * kSweeps;
  }
  [[nodiscard]] constexpr Index steps(Index group) const {
    return ceil_div(order - first_sweep(group), kBand);
  }
  [[nodiscard]] constexpr Index per_group() const { return steps(groups - 1) * kPerStep; }
  [[nodiscard]] constexpr Index count() const { return groups * per_group(); }
};

/// A warp makes each bundle. Sweeps that are not among `sweeps` count as the identity.
template <Scalar T>
struct MakeBundles {
  using B = Bundles<T>;
  using N = Number<Wide<T>>;

  Sweeps<const T> sweeps;
  B bundles;

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Index index) const {
    const Index first = bundles.first_sweep(index / bundles.per_group()) +
                        (B::kPerStep - 1 - index % B::kPerStep) * B::kSweepsEach;
    const Index offset = index % bundles.per_group() / B::kPerStep * kBand;
    // A lane has rows `lane` and `lane` + kBand.
    N y[B::kSweepsEach][2];
    N v[B::kSweepsEach][2];
    LAPILLI_UNROLL_ALL
    for (int j = 0; j < B::kSweepsEach; ++j) {
      const N tau = stored(first + j, offset, 0);
      for (int half = 0; half < 2; ++half) {
        const int i = block.lane + half * kBand - j;
        y[j][half] = v[j][half] = i == 0 ? N(1) : stored(first + j, offset, i);
      }
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < j; ++k) {
        const N overlap = sum_over_warp(block, conj(v[k][0]) * v[j][0] + conj(v[k][1]) * v[j][1]);
        for (int half = 0; half < 2; ++half) y[j][half] -= y[k][half] * overlap;
      }
      for (int half = 0; half < 2; ++half) {
        y[j][half] *= tau;
        write(bundles.data[index], block.lane + half * kBand, j, v[j][half], -y[j][half]);
      }
    }
  }

 private:
  [[nodiscard]] LAPILLI_PORTABLE N stored(Index sweep, Index offset, int i) const {
    const Number<T> x = reflector_entry(sweeps, sweep, offset, i);
    return from_parts<N>(re(x), im(x));
  }

  LAPILLI_PORTABLE static void write(typename B::Bundle& bundle, int row, int col, N v, N y) {
    if (row >= kBand + B::kSweepsEach) return;
    const auto set = [](DoublePair* tile, int i, int j, double x) {
      DoublePair& pair = tile[4 * j + i / 2];
      (i % 2 == 0 ? pair.first : pair.second) = x;
    };
    for (int p = 0; p < B::kParts; ++p) {
      for (int q = 0; q < B::kParts; ++q) {
        const auto part = [&](N x) { return p == q ? re(x) : p > q ? im(x) : -im(x); };
        const int i = row * B::kParts + p;
        const int j = col * B::kParts + q;
        set(bundle.v[i / 8], i % 8, j, part(v));
        set(bundle.y[i / 8], j, i % 8, part(y));
      }
    }
  }
};

/// A ring buffer in shared memory, through which all of a block's warps read one stream of stages.
template <class Stage>
struct Ring {
  static constexpr int kSlots = 4;
  /// How many stages are requested beyond the one in use.
  static constexpr int kAhead = 2;

  Stage slots[kSlots];
  /// Each slot's barriers, for a Block that keeps its barriers in shared memory.
  std::uint64_t filled[kSlots];
  std::uint64_t emptied[kSlots];
};

/// Applies the bundles to Z. The Block must have the wavefront's warps, and these functions, which
/// all threads call:
///
///   multiply(c, a, b)                     C += A B
///   open(ring)
///   request(ring, stage, stages, count)   starts to copy stages[stage], if stage < count
///   await(ring, stage)                    returns when it has arrived
///   release(ring, stage)
template <Scalar T>
struct ApplyBundles {
  using B = Bundles<T>;
  using R = Real<T>;

  static constexpr int kColumnsPerWarp = 16;
  static constexpr int kPerStage = 4 / B::kParts;

  B bundles;
  /// Columns must be aligned to two entries. If Z is real with an odd number of rows, the padding
  /// after each column is overwritten.
  MatrixBatch<T> z;
  Wavefront wavefront;

  static constexpr Wavefront wavefront_for(Index groups, Index cols, int warps = 8) {
    return {groups, ceil_div(cols, Index{warps} * kColumnsPerWarp), warps};
  }

  struct Stage {
    typename B::Bundle bundles[kPerStage];
  };
  struct Shared : Ring<Stage> {
    int ticket;
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    constexpr int kWindow = B::kPerStep + B::kSlide;
    const Wavefront::Place place = wavefront.take(block, shared.ticket);
    const Index group = place.group;
    const Strip strip = strip_of(block, place.warp, bundles.first_sweep(group));
    const int steps = static_cast<int>(bundles.steps(group));
    const auto* const stages =
        reinterpret_cast<const Stage*>(bundles.data + group * bundles.per_group());
    const auto request = [&](int stage) {
      block.request(shared, stage, stages, steps * (B::kPerStep / kPerStage));
    };

    place.before_step(block, 0);
    Fragment window[kWindow];
    Stored coming[B::kSlide];
    LAPILLI_UNROLL_ALL
    for (int t = 0; t < kWindow; ++t) window[t] = strip.widen(strip.load(t), t);
    block.open(shared);
    for (int stage = 0; stage < Shared::kAhead; ++stage) request(stage);

    int stage = 0;
    for (int step = 0; step < steps; ++step) {
      const int top = step * B::kSlide;
      place.before_step(block, step);
      LAPILLI_UNROLL_ALL
      for (int t = 0; t < B::kSlide; ++t) coming[t] = strip.load(top + kWindow + t);
      LAPILLI_UNROLL_ALL
      for (int turn = 0; turn < B::kPerStep; ++turn) {
        if (turn % kPerStage == 0) {
          request(stage + Shared::kAhead);
          block.await(shared, stage);
        }
        apply(block, shared.slots[stage % Shared::kSlots].bundles[turn % kPerStage],
              window + (B::kPerStep - 1 - turn));
        if (turn % kPerStage == kPerStage - 1) block.release(shared, stage++);
      }
      place.before_stores(block, step);
      LAPILLI_UNROLL_ALL
      for (int t = 0; t < B::kSlide; ++t) strip.store(top + t, window[t]);
      LAPILLI_UNROLL_ALL
      for (int t = 0; t < B::kPerStep; ++t) window[t] = window[t + B::kSlide];
      LAPILLI_UNROLL_ALL
      for (int t = 0; t < B::kSlide; ++t) {
        window[B::kPerStep + t] = strip.widen(coming[t], top + kWindow + t);
      }
    }
    place.report(block);
  }

 private:
  struct alignas(2 * sizeof(R)) Pair {
    R first;
    R second;
  };

  struct Stored {
    Pair upper;
    Pair lower;
  };

  /// A lane's part of two columns of Z, addressed by tile. Entries outside Z read as zero.
  struct Strip {
    Pair* upper;
    Pair* lower;
    /// The real rows from the lane's first to the end, or 0 for a column that Z lacks.
    int upper_rows;
    int lower_rows;

    [[nodiscard]] LAPILLI_PORTABLE Stored load(int tile) const {
      const Index at = Index{4} * tile;
      return {8 * tile < upper_rows ? upper[at] : Pair{},
              8 * tile < lower_rows ? lower[at] : Pair{}};
    }

    [[nodiscard]] LAPILLI_PORTABLE Fragment widen(Stored x, int tile) const {
      const bool whole = is_complex<T> || 8 * tile + 1 < upper_rows;
      return {{x.upper.first, whole ? x.upper.second : 0},
              {x.lower.first, whole ? x.lower.second : 0}};
    }

    LAPILLI_PORTABLE void store(int tile, const Fragment& x) const {
      const auto narrow = [](DoublePair p) {
        return Pair{static_cast<R>(p.first), static_cast<R>(p.second)};
      };
      if (8 * tile < upper_rows) upper[Index{4} * tile] = narrow(x.upper);
      if (8 * tile < lower_rows) lower[Index{4} * tile] = narrow(x.lower);
    }
  };

  template <class Block>
  [[nodiscard]] LAPILLI_PORTABLE Strip strip_of(const Block& block, Index warp, Index first) const {
    const Index col = warp * kColumnsPerWarp + block.lane / 4;
    const int rows = static_cast<int>(z.rows - first) * B::kParts - block.lane % 4 * 2;
    const auto start = [&](Index j) {
      return reinterpret_cast<Pair*>(z.data + min(j, z.cols - 1) * z.ld + first) + block.lane % 4;
    };
    return {start(col), start(col + 8), col < z.cols ? rows : 0, col + 8 < z.cols ? rows : 0};
  }

  template <class Block>
  LAPILLI_PORTABLE static void apply(const Block& block, const typename B::Bundle& bundle,
                                     Fragment* tiles) {
    // With two accumulators, a product need not wait for the one before it.
    Fragment sums[2] = {};
    LAPILLI_UNROLL_ALL
    for (int t = 0; t < B::kTiles; ++t)
      block.multiply(sums[t % 2], tiles[t], bundle.v[t][block.lane]);
    const Fragment weights{sums[0].upper + sums[1].upper, sums[0].lower + sums[1].lower};
    LAPILLI_UNROLL_ALL
    for (int t = 0; t < B::kTiles; ++t) block.multiply(tiles[t], weights, bundle.y[t][block.lane]);
  }
};

}  // namespace lapilli::ops
