#pragma once

// The entrywise operations of dense/svd/qdwh.cpp.

#include "simt/number.hpp"

namespace lapilli::ops {

template <Scalar T>
struct MultiplyBy {
  MatrixBatch<T> target;
  Real<T> factor;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) *= factor;
  }
};

/// The exponent of each member's Frobenius norm, from the sums of squares of its columns.
struct ExponentOfNorm {
  MatrixBatch<int> target;
  MatrixBatch<const double> squares;

  [[nodiscard]] auto operands() const { return std::tie(target, squares); }

  LAPILLI_PORTABLE void operator()(Index member, Index /*row*/, Index /*col*/) const {
    double sum = 0;
    for (Index i = 0; i < squares.rows; ++i) sum += squares(member, i);
    target(member, 0) = exponent_of(std::sqrt(sum));
  }
};

/// Gives each column the sign of its entry in `signs`, and turns its eigenvalue of -H into a
/// singular value.
template <Scalar T>
struct FinishQdwh {
  MatrixBatch<T> target;
  MatrixBatch<const T> signs;
  MatrixBatch<Real<T>> values;

  [[nodiscard]] auto operands() const { return std::tie(target, signs, values); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    auto& entry = at(target, member, row, col);
    if (re(at(signs, member, col)) < 0) entry = -entry;
    if (row == 0) values(member, col) = max(-values(member, col), Real<T>{0});
  }
};

}  // namespace lapilli::ops
