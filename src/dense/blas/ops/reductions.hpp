#pragma once

// Reductions, in each of which a team passes over one vector.

#include "core/part.hpp"
#include "dense/blas/ops/exponents.hpp"
#include "simt/team.hpp"

namespace lapilli::ops {

/// The needs of teams that each reduce a vector of `rows` entries to a value of type X.
template <class X>
TeamNeeds reduction_needs(Index items, Index rows) {
  return {items, Spread::vector, 16, {{{rows, 1}}}, scratch_for(16, {kMaxWarps * size_of<X>})};
}

/// Finds the exponents of the largest and the smallest nonzero entry in `part` of each column, as
/// if the entries were multiplied by 2^`offsets`.
template <Scalar T>
struct MeasureColumns {
  MatrixBatch<const T> a;
  Part part;
  MatrixBatch<ExponentRange> ranges;
  Exponents offsets{};

  [[nodiscard]] auto operands() const { return std::tie(a, ranges, offsets); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return reduction_needs<ExponentRange>(a.count * a.cols, a.rows);
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / a.cols;
    const Index col = item % a.cols;
    const Range rows = rows_in(part, a.rows, col);
    ExponentRange range;
    team.each(static_cast<int>(rows.begin), static_cast<int>(rows.end), [&](int i) {
      const Real<T> size = magnitude(at(a, member, i, col));
      const int exponent = exponent_of(size) + offsets.at(member, i, col);
      if (size > 0) range = range.joined({exponent, exponent});
    });
    range = team.combine(range, [](ExponentRange p, ExponentRange q) { return p.joined(q); });
    if (team.is_leader()) ranges(member, col) = range;
  }
};

/// Applies `rule` to the exponent ranges of a member's columns. It chooses an exponent for each
/// column or, if `chosen` has one row, one for the whole member.
struct ChooseExponents {
  MatrixBatch<int> chosen;
  MatrixBatch<const ExponentRange> ranges;
  ScalingRule rule;

  [[nodiscard]] auto operands() const { return std::tie(chosen, ranges); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] constexpr Index columns_each() const { return chosen.rows == 1 ? ranges.rows : 1; }
  [[nodiscard]] TeamNeeds needs() const {
    return reduction_needs<ExponentRange>(chosen.entries(), columns_each());
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / chosen.rows;
    const Index first = item % chosen.rows;
    ExponentRange range;
    team.each(0, static_cast<int>(columns_each()),
              [&](int i) { range = range.joined(ranges(member, first + i)); });
    range = team.combine(range, [](ExponentRange p, ExponentRange q) { return p.joined(q); });
    if (team.is_leader()) chosen(member, first) = rule.exponent_to_remove(range);
  }
};

/// Sums the squares in `part` of each column. If `skipped` is not empty, the first
/// `skipped[member]` rows are left out.
template <Scalar T>
struct SumSquares {
  MatrixBatch<const T> a;
  MatrixBatch<double> sums;
  Part part = Part::all;
  MatrixBatch<const Index> skipped{};

  [[nodiscard]] auto operands() const { return std::tie(a, sums, skipped); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return reduction_needs<double>(a.count * a.cols, a.rows);
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / a.cols;
    const Index col = item % a.cols;
    const Range rows = rows_in(part, a.rows, col);
    const Index first = max(rows.begin, skipped.empty() ? 0 : skipped(member, 0));
    double sum = 0;
    team.each(static_cast<int>(first), static_cast<int>(rows.end), [&](int i) {
      const Number<T> x = at(a, member, i, col);
      sum += square(double{re(x)}) + square(double{im(x)});
    });
    sum = team.combine(sum, [](double p, double q) { return p + q; });
    if (team.is_leader()) sums(member, col) = sum;
  }
};

}  // namespace lapilli::ops
