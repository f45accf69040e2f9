#pragma once

// The parallel loops of the CPU's kernels.

#include <functional>

#include "core/part.hpp"

namespace lapilli::cpu {

/// The number of threads, which OMP_NUM_THREADS sets.
int threads();

/// A loop that touches fewer entries is over before other threads could start.
inline constexpr Index kEntriesWorthThreads = 1 << 18;

/// Calls `visit` in parallel on ranges that cover the indices below `count`. `entries` estimates
/// the work of the whole loop.
void for_each_range(Index count, Index entries, const std::function<void(Range)>& visit);

template <class Visit>
void for_each_index(Index count, Index entries, const Visit& visit) {
  const auto visit_all = [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) visit(i);
  };
  entries < kEntriesWorthThreads ? visit_all({0, count})
                                 : for_each_range(count, entries, visit_all);
}

}  // namespace lapilli::cpu
