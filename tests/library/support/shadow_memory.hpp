#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "runtime/region.hpp"

namespace lapilli::testing {

/// A vector clock: for each queue, how many of its jobs are known to happen before.
using Clock = std::vector<int>;

/// Remembers which jobs last wrote and read each entry of memory.
class ShadowMemory {
 public:
  /// Notes an access by the job that `clock` belongs to. False if it conflicts with an earlier
  /// access that the clock does not order it after.
  bool touch(const Region& region, Part part, bool writes, int queue, const Clock& clock);

 private:
  struct Visit {
    int queue = 0;
    int count = 0;
  };

  static constexpr std::uintptr_t kCellBytes = 4;
  static constexpr std::uintptr_t kPageCells = 256;

  struct Page {
    std::array<Visit, kPageCells> writes{};
    /// For each queue, the count of its last job that read each cell.
    std::vector<std::array<int, kPageCells>> reads;
  };

  std::unordered_map<std::uintptr_t, Page> pages_;
};

}  // namespace lapilli::testing
