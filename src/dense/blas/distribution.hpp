#pragma once

#include <algorithm>

#include "core/part.hpp"
#include "core/sizes.hpp"

namespace lapilli {

/// A reflected block-cyclic distribution of columns, or of rows of tiles: the order of the devices
/// reverses in each round, which balances work that grows or shrinks with the column. Local columns
/// are contiguous.
struct Distribution {
  Index cols = 0;
  Index width = 1;
  int devices = 1;

  [[nodiscard]] constexpr Index blocks() const { return ceil_div(cols, width); }
  [[nodiscard]] constexpr Range block(Index index) const {
    return {index * width, std::min(cols, (index + 1) * width)};
  }

  [[nodiscard]] constexpr int owner(Index col) const {
    return position_in_round(static_cast<int>(col / width % devices), col);
  }

  /// The owner when the rounds start from the end. Where work grows with the index, that leaves the
  /// incomplete round with the least work.
  [[nodiscard]] constexpr int owner_from_end(Index col) const { return owner(cols - 1 - col); }

  /// How many of a device's columns come before `col`.
  [[nodiscard]] constexpr Index before(int device, Index col) const {
    const Index round = col / (width * devices);
    const Index own_start = (round * devices + position_in_round(device, col)) * width;
    return round * width + std::clamp<Index>(col - own_start, 0, Index{width});
  }

  [[nodiscard]] constexpr Index held_by(int device) const { return before(device, cols); }
  /// An upper bound on the number of columns that any device holds.
  [[nodiscard]] constexpr Index most_held() const { return ceil_div(blocks(), devices) * width; }

 private:
  /// Maps a device to its position in the round that contains `col`. The map is its own inverse.
  [[nodiscard]] constexpr int position_in_round(int number, Index col) const {
    return col / (width * devices) % 2 == 0 ? number : devices - 1 - number;
  }
};

}  // namespace lapilli
