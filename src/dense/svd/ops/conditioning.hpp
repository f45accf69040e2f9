#pragma once

// Entrywise operations that turn norms and singular values into condition numbers and ranks.

#include <cstdint>
#include <limits>

#include "dense/blas/ops/exponents.hpp"

namespace lapilli::ops {

/// Sets the target to the sums of the moduli in each row of `a`.
template <Scalar T>
struct SumModuli {
  MatrixBatch<double> target;
  MatrixBatch<const T> a;

  [[nodiscard]] auto operands() const { return std::tie(target, a); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    double sum = 0;
    for (Index col = 0; col < a.cols; ++col) {
      const Number<T> x = at(a, member, row, col);
      if constexpr (is_complex<T>) {
        sum += length(re(x), im(x));
      } else {
        sum += std::abs(x);
      }
    }
    target(member, row) = sum;
  }
};

/// How a list of terms makes a norm.
enum class Combination : std::uint8_t { largest, smallest, sum, root_of_sum };

/// Sets the target to ‖A‖ ‖A⁻¹‖, or to infinity if that is NaN or one of LU's `pivots` is zero. The
/// terms of the norms are A's singular `values` and their reciprocals or, if there are no values,
/// `of_matrix` and `of_inverse`. `pivots` may be empty.
template <Scalar T>
struct MultiplyNorms {
  MatrixBatch<Real<T>> target;
  Combination combination;
  MatrixBatch<const Real<T>> values{};
  MatrixBatch<const double> of_matrix{};
  MatrixBatch<const double> of_inverse{};
  MatrixBatch<const T> pivots{};

  [[nodiscard]] auto operands() const {
    return std::tie(target, values, of_matrix, of_inverse, pivots);
  }

  LAPILLI_PORTABLE void operator()(Index member, Index /*row*/, Index /*col*/) const {
    double product = 0;
    if (values.empty()) {
      product = norm(of_matrix.rows, [&](Index i) { return of_matrix(member, i); }) *
                norm(of_inverse.rows, [&](Index i) { return of_inverse(member, i); });
    } else {
      // Relative to the largest value, a reciprocal overflows only if the condition number does.
      const double largest = values(member, 0);
      const double least = values(member, values.rows - 1);
      product = combination == Combination::smallest
                    ? least / largest
                    : norm(values.rows, [&](Index i) { return values(member, i) / largest; }) *
                          norm(values.rows, [&](Index i) { return largest / values(member, i); });
    }
    bool infinite = std::isnan(product);
    for (Index i = 0; i < pivots.rows; ++i) infinite = infinite || is_zero(at(pivots, member, i));
    target(member, 0) =
        infinite ? std::numeric_limits<Real<T>>::infinity() : static_cast<Real<T>>(product);
  }

 private:
  /// It is NaN if any term is.
  template <class Term>
  [[nodiscard]] LAPILLI_PORTABLE double norm(Index count, const Term& term) const {
    double sum = 0;
    double extreme = term(0);
    for (Index i = 0; i < count; ++i) {
      const double x = term(i);
      sum += x;
      extreme = combination == Combination::largest ? max(extreme, x) : min(extreme, x);
    }
    if (combination == Combination::sum || std::isnan(sum)) return sum;
    return combination == Combination::root_of_sum ? std::sqrt(sum) : extreme;
  }
};

/// Counts the singular values, which have been divided by 2^`scale`, above `tolerance` or the
/// member's own `tolerances`. A `relative` tolerance is multiplied by the largest value.
template <class R>
struct CountAboveTolerance {
  MatrixBatch<Index> target;
  MatrixBatch<const R> values;
  Exponents scale;
  double tolerance;
  MatrixBatch<const double> tolerances;
  bool relative;

  [[nodiscard]] auto operands() const { return std::tie(target, values, scale, tolerances); }

  LAPILLI_PORTABLE void operator()(Index member, Index /*row*/, Index /*col*/) const {
    const double given = tolerances.empty() ? tolerance : tolerances(member, 0);
    const double cutoff =
        relative ? given * values(member, 0) : std::ldexp(given, -scale.at(member, 0, 0));
    Index rank = values.rows;
    while (rank > 0 && !(values(member, rank - 1) > cutoff)) --rank;
    target(member, 0) = rank;
  }
};

}  // namespace lapilli::ops
