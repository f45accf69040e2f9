#include "runtime/cpu/parallel.hpp"

#include <algorithm>

#include "core/thread_pool.hpp"

// This is declared by hand because clang-tidy cannot find GCC's omp.h.
extern "C" int omp_get_max_threads();

namespace lapilli::cpu {

int threads() { return omp_get_max_threads(); }

void for_each_range(Index count, Index entries, const std::function<void(Range)>& visit) {
  // Many pieces balance uneven work, but each must outweigh the atomic increment that takes it.
  constexpr Index kLeastEntries = 1 << 13;
  constexpr Index kMostPiecesForEachThread = 256;
  const int team = entries < kEntriesWorthThreads ? 1 : threads();
  if (team == 1) return visit({0, count});
  const Index pieces = std::min({count, entries / kLeastEntries, kMostPiecesForEachThread * team});
  run_on_threads(team, pieces, [&](Index piece) {
    visit({count * piece / pieces, count * (piece + 1) / pieces});
  });
}

}  // namespace lapilli::cpu
