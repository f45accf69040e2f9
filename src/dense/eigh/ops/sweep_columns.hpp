#pragma once

// The back-transformation of stage 2 in Z's own precision, for GPUs whose double precision is slow.
// A lane keeps a window on one column of Z in its registers, and applies a reflector at a time.

#include "dense/eigh/ops/wavefront.hpp"

namespace lapilli::ops {

template <Scalar T>
struct ApplySweeps {
  using N = Number<T>;

  static constexpr int kSweeps = is_complex<T> ? 32 : 64;
  static constexpr int kWarps = 4;

  Sweeps<const T> sweeps;
  /// The end of the groups of sweeps, which is a multiple of kSweeps.
  Index end;
  MatrixBatch<T> z;
  Wavefront wavefront;

  static constexpr Wavefront wavefront_for(Index groups, Index cols) {
    return {groups, ceil_div(cols, Index{kWarps} * kBand), kWarps};
  }

  struct alignas(16) Shared {
    N reflectors[kSweeps][kBand];
    /// Each warp transposes through one of these, so that it reads and writes Z along its columns.
    N tiles[kWarps][kBand][kBand + 1];
    int ticket;
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const Wavefront::Place place = wavefront.take(block, shared.ticket);
    const Index first = end - (place.group + 1) * kSweeps;
    const int cols = static_cast<int>(min<Index>(z.cols - place.warp * kBand, kBand));
    auto& tile = shared.tiles[block.warp];
    const auto each_entry = [&](Index row, auto visit) {
      LAPILLI_UNROLL
      for (int c = 0; c < cols && first + row + block.lane < z.rows; ++c)
        visit(tile[c][block.lane], at(z, 0, first + row + block.lane, place.warp * kBand + c));
    };
    N window[kSweeps + kBand];
    const auto load = [&](Index row, int to) {
      each_entry(row, [](N& staged, N entry) { staged = entry; });
      block.sync_warp();
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kBand; ++i)
        window[to + i] = block.lane < cols && first + row + i < z.rows ? tile[block.lane][i] : N{};
      block.sync_warp();
    };

    LAPILLI_UNROLL_ALL
    for (int row = 0; row < kSweeps; row += kBand) load(row, row);
    for (int step = 0; first + Index{step} * kBand < z.rows; ++step) {
      const Index top = Index{step} * kBand;
      for (int j = block.warp; j < kSweeps; j += kWarps)
        shared.reflectors[j][block.lane] = reflector_entry(sweeps, first + j, top, block.lane);
      place.before_step(block, step);
      load(top + kSweeps, kSweeps);
      block.sync();
      LAPILLI_UNROLL_ALL
      for (int j = kSweeps - 1; j >= 0; --j) reflect(shared.reflectors[j], window + j);

      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kBand; ++i) tile[block.lane][i] = window[i];
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kSweeps; ++i) window[i] = window[i + kBand];
      block.sync();
      place.before_stores(block, step);
      each_entry(top, [](N staged, N& entry) { entry = staged; });
    }
    place.report(block);
  }

 private:
  /// x = (I - τ v vᴴ) x, where `stored` has τ in place of v's leading 1.
  LAPILLI_PORTABLE static void reflect(const N (&stored)[kBand], N* x) {
    N sums[4] = {x[0]};
    LAPILLI_UNROLL_ALL
    for (int i = 1; i < kBand; ++i) sums[i % 4] += conj(stored[i]) * x[i];
    const N weight = stored[0] * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
    x[0] -= weight;
    LAPILLI_UNROLL_ALL
    for (int i = 1; i < kBand; ++i) x[i] -= stored[i] * weight;
  }
};

}  // namespace lapilli::ops
