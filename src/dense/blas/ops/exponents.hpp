#pragma once

// Scaling by powers of two, which is exact.

#include <algorithm>

#include "core/part.hpp"
#include "simt/number.hpp"

namespace lapilli::ops {

/// The binary exponents that some entries span. It starts empty, and zeros do not extend it.
struct ExponentRange {
  int highest = -(1 << 20);
  int lowest = 1 << 20;

  [[nodiscard]] constexpr bool empty() const { return highest < lowest; }
  [[nodiscard]] constexpr ExponentRange joined(ExponentRange other) const {
    return {std::max(highest, other.highest), std::min(lowest, other.lowest)};
  }
};

/// An exponent for each member, or for each of its rows or columns. All zero by default.
struct Exponents {
  const int* data = nullptr;
  Index per_member = 0;
  Index per_row = 0;
  Index per_col = 0;
  int multiple = 1;

  [[nodiscard]] constexpr int at(Index member, Index row, Index col) const {
    return data == nullptr ? 0
                           : multiple * data[member * per_member + row * per_row + col * per_col];
  }
  [[nodiscard]] constexpr Exponents times(int factor) const {
    return {data, per_member, per_row, per_col, multiple * factor};
  }
  [[nodiscard]] constexpr Exponents operator-() const { return times(-1); }
  [[nodiscard]] constexpr Exponents transposed() const {
    return {data, per_member, per_col, per_row, multiple};
  }
};

struct ScalingRule {
  /// Entries are not scaled if the exponent of the largest is in [`least`, `most`]. Otherwise that
  /// exponent is brought to the nearer limit or, with `to_one`, to zero.
  int least = 0;
  int most = 0;
  bool to_one = false;
  /// Scaling down stops before it takes the smallest entry's exponent below this.
  int lowest = -(1 << 20);

  [[nodiscard]] constexpr int exponent_to_remove(ExponentRange range) const {
    if (range.empty() || (range.highest >= least && range.highest <= most)) return 0;
    if (to_one) return range.highest;
    if (range.highest < least) return range.highest - least;
    return std::max(0, std::min(range.highest - most, range.lowest - lowest));
  }
};

/// Multiplies `part` of the target by 2^(`first` + `second`).
template <Scalar T>
struct Rescale {
  MatrixBatch<T> target;
  Part part;
  Exponents first;
  Exponents second;

  [[nodiscard]] auto operands() const { return std::tie(target, first, second); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    const int exponent = first.at(member, row, col) + second.at(member, row, col);
    if (exponent == 0 || !contains(part, row, col)) return;
    auto& entry = at(target, member, row, col);
    entry = ldexp(entry, exponent);
  }
};

}  // namespace lapilli::ops
