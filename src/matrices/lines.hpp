#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "lapilli/view.hpp"

namespace lapilli::matrices {

/// Which entries of a matrix an operation reads.
enum class Part : std::uint8_t { all, lower, upper, strictly_lower, strictly_upper };

constexpr Part part_of(Triangle triangle) {
  return triangle == Triangle::lower ? Part::lower : Part::upper;
}

/// The same entries, as the transpose names them.
constexpr Part transposed(Part part) {
  switch (part) {
    case Part::lower:
      return Part::upper;
    case Part::upper:
      return Part::lower;
    case Part::strictly_lower:
      return Part::strictly_upper;
    case Part::strictly_upper:
      return Part::strictly_lower;
    default:
      return Part::all;
  }
}

/// A part of a matrix as it lies in memory: `count()` contiguous columns or rows.
template <class T>
class Lines {
 public:
  explicit Lines(MatrixView<T> a, Part part = Part::all)
      : stored_(a.layout == Layout::col_major ? a : a.transposed()),
        part_(a.layout == Layout::col_major ? part : transposed(part)) {}

  /// Zero for a matrix with no entries, however many empty lines it has.
  [[nodiscard]] Index count() const { return stored_.rows == 0 ? 0 : stored_.cols; }
  [[nodiscard]] Index length() const { return stored_.rows; }
  /// Whether there is enough work to pay for waking other threads.
  [[nodiscard]] bool large() const { return count() * length() > (1 << 16); }

  /// The start of the whole line. The part holds its entries first(line) to last(line) - 1.
  [[nodiscard]] T* data(Index line) const { return stored_.data + line * stored_.ld; }

  [[nodiscard]] Index first(Index line) const {
    if (part_ == Part::lower) return std::min(line, length());
    if (part_ == Part::strictly_lower) return std::min(line + 1, length());
    return 0;
  }

  [[nodiscard]] Index last(Index line) const {
    if (part_ == Part::upper) return std::min(line + 1, length());
    if (part_ == Part::strictly_upper) return std::min(line, length());
    return length();
  }

  std::span<T> operator[](Index line) const {
    return {data(line) + first(line), data(line) + last(line)};
  }

 private:
  MatrixView<T> stored_;
  Part part_;
};

}  // namespace lapilli::matrices
