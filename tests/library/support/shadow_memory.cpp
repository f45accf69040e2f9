#include "support/shadow_memory.hpp"

#include <utility>

namespace lapilli::testing {

bool ShadowMemory::touch(const Region& region, Part part, bool writes, int queue,
                         const Clock& clock) {
  bool ordered = true;
  std::uintptr_t number = 0;
  Page* page = nullptr;
  for (Index col = 0; col < region.cols; ++col) {
    const Range rows = rows_in(part, region.rows, col);
    for (Index row = rows.begin; row < rows.end; ++row) {
      const auto index = reinterpret_cast<std::uintptr_t>(region.at(row, col)) / kCellBytes;
      if (std::exchange(number, index / kPageCells) != index / kPageCells || page == nullptr)
        page = &pages_[number];
      const std::uintptr_t cell = index % kPageCells;
      Visit& write = page->writes[cell];
      ordered = ordered && write.count <= clock[write.queue];
      if (writes) {
        for (std::size_t reader = 0; reader < page->reads.size(); ++reader) {
          if (std::exchange(page->reads[reader][cell], 0) > clock[reader]) ordered = false;
        }
        write = {queue, clock[queue]};
      } else {
        if (std::ssize(page->reads) <= queue) page->reads.resize(queue + 1);
        page->reads[queue][cell] = clock[queue];
      }
    }
  }
  return ordered;
}

}  // namespace lapilli::testing
