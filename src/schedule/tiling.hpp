#pragma once

#include <algorithm>

#include "device/region.hpp"

namespace lapilli {

/// One dimension of a matrix, cut into tiles of which only the last may be short.
struct Tiling {
  Index extent = 0;
  Index edge = 1;

  [[nodiscard]] Index count() const { return ceil_div(extent, edge); }
  [[nodiscard]] Index begin(Index tile) const { return tile * edge; }
  [[nodiscard]] Index size(Index tile) const { return std::min(edge, extent - begin(tile)); }
};

/// The bytes from one column of a tile's copy to the next: vector loads need it aligned.
constexpr Bytes slot_pitch(Index rows, Bytes element) {
  return rows == 1 ? element : round_up(rows * element, 16);
}

/// The device memory that holds one tile of that shape in either layout.
constexpr Bytes slot_bytes(Index rows, Index cols, Bytes element) {
  return round_up(std::max(slot_pitch(rows, element) * cols, slot_pitch(cols, element) * rows), 256);
}

}  // namespace lapilli
