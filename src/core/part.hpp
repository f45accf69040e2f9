#pragma once

#include <algorithm>
#include <cstdint>

#include "lapilli/view.hpp"

namespace lapilli {

/// BLAS's options.
enum class Op : std::uint8_t { none, transpose, adjoint };
enum class Side : std::uint8_t { left, right };

/// The entries of a block that an operation touches.
enum class Part : std::uint8_t { all, lower, upper, strictly_lower, strictly_upper };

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

constexpr Part part_of(Triangle triangle) {
  return triangle == Triangle::lower ? Part::lower : Part::upper;
}

constexpr Triangle transposed(Triangle triangle) {
  return triangle == Triangle::lower ? Triangle::upper : Triangle::lower;
}

constexpr bool contains(Part part, Index row, Index col) {
  switch (part) {
    case Part::lower:
      return row >= col;
    case Part::upper:
      return row <= col;
    case Part::strictly_lower:
      return row > col;
    case Part::strictly_upper:
      return row < col;
    default:
      return true;
  }
}

/// The half-open range [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
};

/// The common part of two ranges, whose size is zero if they have none.
constexpr Range intersection(Range a, Range b) {
  const Index begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

/// The rows of column `col` that lie in `part`.
constexpr Range rows_in(Part part, Index rows, Index col) {
  switch (part) {
    case Part::lower:
      return {std::min(col, rows), rows};
    case Part::strictly_lower:
      return {std::min(col + 1, rows), rows};
    case Part::upper:
      return {0, std::min(col + 1, rows)};
    case Part::strictly_upper:
      return {0, std::min(col, rows)};
    default:
      return {0, rows};
  }
}

/// The memory under `a` as BLAS sees it: a row-major matrix is its column-major transpose.
template <class T>
constexpr MatrixView<T> storage_of(MatrixView<T> a) {
  return a.layout == Layout::col_major ? a : a.transposed();
}

}  // namespace lapilli
