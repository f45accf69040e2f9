#pragma once

// Entrywise operations that sum, examine and shift the Gram matrix of a tall matrix.

#include "simt/number.hpp"

namespace lapilli::ops {

/// The longest sum that is taken in one run. In a longer one, equal terms would round alike.
inline constexpr int kSummationRun = 16;

/// One level of a summation tree. Member i of the target becomes the sum of the terms whose number
/// is i modulo the target's count. The target may be the first terms.
template <Scalar T>
struct SumTerms {
  MatrixBatch<T> target;
  MatrixBatch<const T> terms;

  [[nodiscard]] auto operands() const { return std::tie(target, terms); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    Number<T> sum{};
    LAPILLI_UNROLL
    for (Index i = member; i < terms.count; i += target.count) sum += at(terms, i, row, col);
    at(target, member, row, col) = sum;
  }
};

/// Row i of the target sums the squares in the rows of `a` whose number is i modulo the target's
/// height. Both should have one layout, so that neighbouring threads read neighbouring entries.
template <Scalar T>
struct SumSquaresOfRows {
  MatrixBatch<double> target;
  MatrixBatch<const T> a;

  [[nodiscard]] auto operands() const { return std::tie(target, a); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    const Index step = target.rows * a[member].row_stride();
    const Number<T>* entry = &at(a, member, row, col);
    double sum = 0;
    for (Index first = row; first < a.rows; first += kSummationRun * target.rows) {
      Real<T> run = 0;
      LAPILLI_UNROLL_ALL
      for (int k = 0; k < kSummationRun; ++k) {
        run += square(first + k * target.rows < a.rows ? entry[k * step] : Number<T>{});
      }
      sum += run;
      entry += kSummationRun * step;
    }
    target(member, row, col) = sum;
  }
};

/// Sets the target to the cosines between the columns of a matrix, with a zero diagonal, from the
/// lower triangle of its Gram matrix. Reports a squared norm that is NaN, near underflow, or above
/// `largest_square`.
template <Scalar T>
struct FindCosines {
  MatrixBatch<T> target;
  MatrixBatch<const T> gram;
  Real<T> largest_square;
  StatusFlag* out_of_range;

  [[nodiscard]] auto operands() const { return std::tie(target, gram); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    const Real<T> own = re(at(gram, member, row, row));
    if (row == col && !(own >= Limits<Real<T>>::kMinSquare && own <= largest_square))
      report(out_of_range, member);
    const Real<T> norms = std::sqrt(own) * std::sqrt(re(at(gram, member, col, col)));
    const Number<T> product = conj_if(row < col, at(gram, member, max(row, col), min(row, col)));
    at(target, member, row, col) = row == col ? Number<T>{} : product / norms;
  }
};

/// Copies the lower triangle of a Gram matrix, with zeros above it, and multiplies the diagonal by
/// 1 + `shift`. If `squares` is not empty, it replaces that diagonal.
template <Scalar T>
struct ShiftGram {
  MatrixBatch<T> target;
  MatrixBatch<const T> gram;
  MatrixBatch<const double> squares;
  Real<T> shift;

  [[nodiscard]] auto operands() const { return std::tie(target, gram, squares); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    Number<T> entry = row < col ? Number<T>{} : at(gram, member, row, col);
    if (row == col) {
      const Real<T> own = squares.empty() ? re(entry) : static_cast<Real<T>>(squares(member, row));
      entry = Number<T>(own + shift * own);
    }
    at(target, member, row, col) = entry;
  }
};

}  // namespace lapilli::ops
