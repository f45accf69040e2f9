#include "runtime/cpu/parallel.hpp"

#include <algorithm>
#include <vector>

#include "core/thread_pool.hpp"

// These are declared by hand because clang-tidy cannot find GCC's omp.h.
extern "C" int omp_get_max_threads();
extern "C" int omp_get_num_places();
extern "C" int omp_get_place_num_procs(int place);
extern "C" void omp_get_place_proc_ids(int place, int* ids);

namespace lapilli::cpu {
namespace {

/// With OMP_PROC_BIND or OMP_PLACES, OpenMP binds the main thread to its first place. Threads that
/// start from there would share that one core.
std::vector<int> cores_of_all_places() {
  std::vector<int> cores;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t before = cores.size();
    cores.resize(before + omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data() + before);
  }
  return cores;
}

}  // namespace

int threads() { return omp_get_max_threads(); }

void for_each_range(Index count, Index entries, const std::function<void(Range)>& visit) {
  // Many pieces balance uneven work, but each must outweigh the atomic increment that takes it.
  constexpr Index kLeastEntries = 1 << 13;
  constexpr Index kMostPiecesForEachThread = 256;
  const int team = entries < kEntriesWorthThreads ? 1 : threads();
  if (team == 1) return visit({0, count});
  const Index pieces = std::min({count, entries / kLeastEntries, kMostPiecesForEachThread * team});
  const auto visit_piece = [&](Index piece) {
    visit({count * piece / pieces, count * (piece + 1) / pieces});
  };
  run_on_threads(team, pieces, visit_piece, cores_of_all_places());
}

}  // namespace lapilli::cpu
