#include "support/shadow_memory.hpp"

#include <algorithm>

namespace lapilli::testing {

ShadowMemory::Cell& ShadowMemory::cell_at(const std::byte* address) {
  const std::uintptr_t index = reinterpret_cast<std::uintptr_t>(address) / kCellBytes;
  return pages_[index / kPageCells][index % kPageCells];
}

bool ShadowMemory::touch(const Region& region, Part part, bool writes, int queue,
                         const Clock& clock) {
  const auto comes_before = [&](Visit visit) { return visit.count <= clock[visit.queue]; };
  const Visit now{queue, clock[queue]};
  bool ordered = true;
  for (Index col = 0; col < region.cols; ++col) {
    const Range rows = rows_in(part, region.rows, col);
    for (Index row = rows.begin; row < rows.end; ++row) {
      Cell& cell = cell_at(region.at(row, col));
      ordered = ordered && comes_before(cell.write);
      if (writes) {
        ordered = ordered && std::ranges::all_of(cell.reads, comes_before);
        cell.write = now;
        cell.reads.clear();
      } else {
        std::erase_if(cell.reads, comes_before);
        cell.reads.push_back(now);
      }
    }
  }
  return ordered;
}

}  // namespace lapilli::testing
