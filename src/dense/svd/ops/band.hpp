#pragma once

// The band form B between the two stages of the reduction to bidiagonal form. B is upper triangular
// with kBand superdiagonals, and the bulges of stage 2 arise on both sides of those.

#include "dense/eigh/ops/band.hpp"

namespace lapilli::ops {

/// Band storage has entry (i, j) of Bᴴ in row kDiagonalRow + i - j of column j, and kBandPadding
/// columns of zeros at its end.
inline constexpr int kDiagonalRow = kBand - 1;
inline constexpr int kTriangularBandRows = 3 * kBand;

/// The reflectors of stage 2. Sweep r clears row r - 1 of B. For each kBand indices from r on it
/// has a reflector from the right and then one from the left.
template <class T>
struct SweepPair {
  Index order;
  Range cols;
  /// Each is a Sweeps::stored.
  MatrixBatch<T> left;
  MatrixBatch<T> right;

  [[nodiscard]] auto operands() const { return std::tie(left, right); }

  [[nodiscard]] constexpr Sweeps<T> side(bool is_left) const {
    return {order, cols, is_left ? left : right};
  }
  [[nodiscard]] constexpr Range numbers() const { return side(true).numbers(); }
  [[nodiscard]] constexpr SweepPair part(Range some) const {
    return {order, some, side(true).part(some).stored, side(false).part(some).stored};
  }
};

/// Copies B into band storage, from the columns where stage 1 left it. Their first entries are on
/// the diagonal, at a multiple of kBand.
template <Scalar T>
struct ExtractTriangularBand {
  MatrixBatch<T> target;
  /// The diagonal blocks are the triangles R of the column panels.
  MatrixBatch<const T> left;
  /// The blocks beside those are the adjoints of the row panels' R.
  MatrixBatch<const T> right;

  [[nodiscard]] auto operands() const { return std::tie(target, left, right); }

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index col) const {
    const Index i = col + row - kDiagonalRow;
    Number<T> entry{};
    if (i >= col && i <= col + kBand && i < right.rows)
      entry = i / kBand == col / kBand ? conj(at(left, 0, col, i)) : at(right, 0, i, col);
    at(target, 0, row, col) = entry;
  }
};

}  // namespace lapilli::ops
