#pragma once

// Entrywise operations that determine the numerical rank of a matrix, and solve with it.

#include "dense/blas/ops/exponents.hpp"

namespace lapilli::ops {

/// A bound on the condition number below this fraction of 1 / rcond proves that the rank is full.
/// The margin allows for rounding errors.
inline constexpr double kFullRankMargin = 0.9;

/// Reports each member for which (Σ first)^`first_power` (Σ second)^`second_power` is not below
/// `limit`. A NaN is reported, but 0 / 0 is not.
struct CheckNorms {
  /// The first row of `first`, so that the operation runs once for each member.
  MatrixBatch<const double> target;
  MatrixBatch<const double> first;
  double first_power;
  MatrixBatch<const double> second;
  double second_power;
  double limit;
  StatusFlag* rank_deficient;

  [[nodiscard]] auto operands() const { return std::tie(target, first, second); }

  LAPILLI_PORTABLE void operator()(Index member, Index /*row*/, Index /*col*/) const {
    const auto power_of_sum = [member](const MatrixBatch<const double>& terms, double power) {
      double sum = 0;
      LAPILLI_UNROLL
      for (Index i = 0; i < terms.rows; ++i) sum += terms(member, i);
      return std::pow(sum, power);
    };
    const double own = power_of_sum(first, first_power);
    if (own == 0 && second_power < 0) return;
    if (!(own * power_of_sum(second, second_power) < limit)) report(rank_deficient, member);
  }
};

/// Counts the singular values above `rcond`, or the member's own `rconds`, times the largest. A
/// zero in R's `diagonal`, which may be empty, rules out full rank.
template <Scalar T>
struct CountRank {
  MatrixBatch<Index> target;
  MatrixBatch<const Real<T>> values;
  double rcond;
  MatrixBatch<const double> rconds;
  MatrixBatch<const T> diagonal;

  [[nodiscard]] auto operands() const { return std::tie(target, values, rconds, diagonal); }

  LAPILLI_PORTABLE void operator()(Index member, Index /*row*/, Index /*col*/) const {
    const double cutoff = rconds.empty() ? rcond : rconds(member, 0);
    Index rank = values.rows;
    for (Index i = 0; i < diagonal.rows; ++i) {
      if (is_zero(at(diagonal, member, i))) rank = values.rows - 1;
    }
    while (rank > 0 && !(values(member, rank - 1) > max(cutoff, 0.0) * values(member, 0))) --rank;
    target(member, 0) = rank;
  }
};

/// Divides the first `rank` rows by their singular values, and zeroes the others.
template <Scalar T>
struct DivideRows {
  MatrixBatch<T> target;
  MatrixBatch<const Real<T>> values;
  MatrixBatch<const Index> ranks;

  [[nodiscard]] auto operands() const { return std::tie(target, values, ranks); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    auto& entry = at(target, member, row, col);
    entry = row < ranks(member, 0) ? entry / values(member, row) : Number<T>{};
  }
};

/// Replaces each member whose rank is less than its number of rows.
template <Scalar T>
struct ReplaceIfDeficient {
  MatrixBatch<T> target;
  MatrixBatch<const T> replacement;
  MatrixBatch<const Index> ranks;

  [[nodiscard]] auto operands() const { return std::tie(target, replacement, ranks); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (ranks(member, 0) == target.rows) return;
    at(target, member, row, col) = at(replacement, member, row, col);
  }
};

/// Sets the target to 2^`scale` (`first` + `second`), for sums of squares. `second` may be empty.
template <Scalar T>
struct AddSquares {
  MatrixBatch<Real<T>> target;
  MatrixBatch<const double> first;
  MatrixBatch<const double> second;
  Exponents scale;

  [[nodiscard]] auto operands() const { return std::tie(target, first, second, scale); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    const double sum = first(member, row) + (second.empty() ? 0 : second(member, row));
    target(member, row) = static_cast<Real<T>>(std::ldexp(sum, scale.at(member, row, 0)));
  }
};

}  // namespace lapilli::ops
