#pragma once

// What the back-transformations of stage 2 share. They multiply Z by groups of sweeps, the last
// group first, and each group passes down Z's columns once. Several groups run at once, each a few
// steps behind the one before, so that even a few columns fill the GPU.

#include <limits>

#include "dense/eigh/ops/band.hpp"

namespace lapilli::ops {

/// Entry i of the reflector of `sweep` that starts `offset` rows into it, with τ as entry 0. It is
/// zero outside the matrix, and for a sweep that is not among `sweeps`.
template <class T>
LAPILLI_PORTABLE Number<T> reflector_entry(const Sweeps<T>& sweeps, Index sweep, Index offset,
                                           int i) {
  const Range numbers = sweeps.numbers();
  const bool exists = sweep >= numbers.begin && sweep < numbers.end && i >= 0 && i < kBand &&
                      sweep + offset + i < sweeps.order;
  return exists ? sweeps.of(sweep)[offset + i] : Number<T>{};
}

/// A block takes one group and some columns by ticket, and so waits only for running blocks. The
/// Block must provide the counters of ChaseBulges.
struct Wavefront {
  /// Reports cost a fence, and longer gaps between them a greater lag.
  static constexpr int kStepsPerReport = 4;

  Index groups;
  Index column_blocks;
  int warps;
  /// counter_count() ints, initially zero: the tickets taken, then each warp's finished steps.
  int* counters = nullptr;

  [[nodiscard]] constexpr Index blocks() const { return groups * column_blocks; }
  [[nodiscard]] constexpr Index counter_count() const { return 1 + blocks() * warps; }

  /// A warp's work. Step k of a group finishes its rows up to kBand (k + 1), counted from its first
  /// sweep. It may read that far into the rows of the previous group, and kBand rows ahead.
  struct Place {
    Index group;
    /// The warp's number among those of its group.
    Index warp;
    int* progress;
    const int* leader;

    template <class Block>
    LAPILLI_PORTABLE void before_step(const Block& block, int step) const {
      if (group > 0 && step % kStepsPerReport == 0) block.await(leader, step + kStepsPerReport + 1);
    }
    /// A report waits for earlier stores, so it comes just before those of the step.
    template <class Block>
    LAPILLI_PORTABLE void before_stores(const Block& block, int step) const {
      if (step % kStepsPerReport == 1) report(block, step);
    }
    template <class Block>
    LAPILLI_PORTABLE void report(const Block& block,
                                 int steps = std::numeric_limits<int>::max()) const {
      block.sync_warp();
      if (block.lane == 0) block.publish(progress, steps);
    }
  };

  template <class Block>
  LAPILLI_PORTABLE Place take(const Block& block, int& ticket) const {
    if (block.warp == 0 && block.lane == 0) ticket = block.take_ticket(counters);
    block.sync();
    int* const progress = counters + 1 + Index{ticket} * warps + block.warp;
    const Index group = ticket / column_blocks;
    return {group, ticket % column_blocks * warps + block.warp, progress,
            group > 0 ? progress - column_blocks * warps : nullptr};
  }
};

}  // namespace lapilli::ops
