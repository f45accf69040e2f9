#include "runtime/region.hpp"

#include <algorithm>
#include <cstdint>

namespace lapilli {

bool overlap(const Region& a, const Region& b) {
  if (a.bytes() == 0 || b.bytes() == 0) return false;
  const auto address = [](const std::byte* p) { return reinterpret_cast<std::intptr_t>(p); };
  const Bytes a_span = (a.cols - 1) * a.pitch + a.column_bytes();
  const Bytes offset = address(b.data) - address(a.data);
  if (offset >= a_span || offset + (b.cols - 1) * b.pitch + b.column_bytes() <= 0) return false;

  // With equal pitches, every column of `b` that lies wholly within `a` gives the same answer.
  const Index first = std::max<Index>(-offset / b.pitch, 0);
  const Index last = a.pitch == b.pitch ? std::min(b.cols, first + 2) : b.cols;
  for (Index col = first; col < last; ++col) {
    const Bytes begin = std::max<Bytes>(offset + col * b.pitch, 0);
    const Bytes end = std::min(offset + col * b.pitch + b.column_bytes(), a_span);
    // This column of `b` overlaps `a` if it starts inside a column of `a` or reaches the next.
    if (begin < end && (begin % a.pitch < a.column_bytes() || round_up(begin, a.pitch) < end)) {
      return true;
    }
  }
  return false;
}

}  // namespace lapilli
