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

/// The bytes from one column of a tile's copy to the next. Vector loads need columns that start on
/// 16 bytes, and long ones gain from starting on a cache line.
constexpr Bytes slot_pitch(Index rows, Bytes element) {
  const Bytes bytes = rows * element;
  return rows == 1 ? bytes : round_up(bytes, bytes > 4 * kKiB ? 128 : 16);
}

/// The device memory that holds one tile of that shape in either layout.
constexpr Bytes slot_bytes(Index rows, Index cols, Bytes element) {
  return round_up(std::max(slot_pitch(rows, element) * cols, slot_pitch(cols, element) * rows),
                  256);
}

}  // namespace lapilli
