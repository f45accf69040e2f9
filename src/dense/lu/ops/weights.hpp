#pragma once

// Row and column scalings of a matrix, for equilibration and for the condition estimate.

#include "dense/blas/ops/reductions.hpp"
#include "dense/lu/ops/unblocked.hpp"
#include "simt/team.hpp"

namespace lapilli::ops {

/// Positive r and c for which Â = diag(r)⁻¹ A diag(c)⁻¹ has rows and columns of about one size, and
/// a norm of about 1. So ‖Â⁻¹‖ is the condition number of the scaled matrix.
template <class R>
struct Weights {
  MatrixBatch<R> rows;
  MatrixBatch<R> cols;

  [[nodiscard]] auto operands() const { return std::tie(rows, cols); }

  [[nodiscard]] Weights repeated(Index times) const {
    return {rows.repeated(times), cols.repeated(times)};
  }
};

/// Column j of the target gets the absolute row sums of the j-th group of `width` columns of `a`.
template <Scalar T>
struct SumRows {
  MatrixBatch<Real<T>> target;
  MatrixBatch<const T> a;
  Index width;

  [[nodiscard]] auto operands() const { return std::tie(target, a); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index part) const {
    constexpr int kAtOnce = 8;
    const StridedVector<const Number<T>> x =
        strided_matrix(a[member]).row(static_cast<int>(row), static_cast<int>(part * width));
    const int count = min(x.size, static_cast<int>(width));
    Real<T> sum = 0;
    for (int j = 0; j < count; j += kAtOnce) {
      LAPILLI_UNROLL_ALL
      for (int k = j; k < j + kAtOnce; ++k) sum += k < count ? pivot_size(x[k]) : 0;
    }
    target(member, row, part) = sum;
  }
};

/// Given the absolute row sums as row weights, finds the column weights for which ‖Â‖₁ = 1.
template <Scalar T>
struct SumColumns {
  using R = Real<T>;

  /// Rows that differ by more than this factor would mislead the choice of pivots.
  static constexpr R kImbalance = 1 << 10;

  MatrixBatch<const T> a;
  Weights<R> weights;
  /// If not null, this flag is set when a row sum and the first differ by more than kImbalance.
  StatusFlag* imbalanced;

  [[nodiscard]] auto operands() const { return std::tie(a, weights); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const { return reduction_needs<R>(a.count * a.cols, a.rows); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = a.count == 1 ? 0 : item / a.cols;
    const int col = static_cast<int>(item - member * a.cols);
    const StridedVector<const Number<T>> x = strided_matrix(a[member]).column(col);
    const R* const sums = &weights.rows(member, 0);
    R sum = 0;
    LAPILLI_UNROLL
    for (int i = team.rank(); i < x.size; i += team.size()) {
      sum += pivot_size(x[i]) / max(sums[i], std::numeric_limits<R>::min());
    }
    sum = team.combine(sum, [](R p, R q) { return p + q; });
    if (team.is_leader()) finish(member, col, sum);
  }

  /// Stores the weight of column `col`, and checks row `col` against row 0 for imbalance.
  LAPILLI_PORTABLE void finish(Index member, int col, R sum) const {
    weights.cols(member, col) = sum;
    const R* const sums = &weights.rows(member, 0);
    const R least = min(sums[0], sums[col]);
    if (imbalanced != nullptr && least > 0 && max(sums[0], sums[col]) > kImbalance * least) {
      report(imbalanced, 0);
    }
  }
};

/// Fuses SumRows and SumColumns, so that each matrix is read only once. It takes small matrices, or
/// on the CPU one row-major matrix of any size.
template <Scalar T>
struct SumRowsAndColumns {
  using R = Real<T>;

  SumColumns<T> columns;

  [[nodiscard]] auto operands() const { return std::tie(columns); }

  static constexpr Spread kSpread = Spread::rows_and_columns;

  [[nodiscard]] TeamNeeds needs() const {
    const Index n = columns.a.rows;
    return {columns.a.count,
            kSpread,
            size_of<T>,
            {{{n, n}}},
            scratch_for(size_of<T>, {n * size_of<R>})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const auto a = team.stage(strided_matrix(columns.a[member]));
    R* const reciprocals = team.template take<R>(a.rows);
    team.sync();
    team.each(0, a.rows, [&](int i) {
      const R sum = one_lane().sum(R{}, a.cols, [&](int j) { return pivot_size(a(i, j)); });
      columns.weights.rows(member, i) = sum;
      reciprocals[i] = 1 / max(sum, std::numeric_limits<R>::min());
    });
    team.sync();
    team.each(0, a.cols, [&](int j) {
      columns.finish(member, j, one_lane().sum(R{}, a.rows, [&](int i) {
        return pivot_size(a(i, j)) * reciprocals[i];
      }));
    });
  }
};

/// Computes the weights of a positive definite matrix from its diagonal and first column alone, so
/// that a streamed matrix need not be read again. Scaled to a unit diagonal, the matrix has a norm
/// of at least that column's squared norm. Twice that value, but at most n, serves as the estimate.
template <Scalar T>
struct WeightsFromDiagonal {
  using R = Real<T>;

  MatrixBatch<const T> diagonal;
  MatrixBatch<const T> first_column;
  /// The same weights serve for both the rows and the columns.
  MatrixBatch<R> weights;

  [[nodiscard]] auto operands() const { return std::tie(diagonal, first_column, weights); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return {weights.count, kSpread, 16, {{{weights.rows, 1}}}, kLargestTeam * size_of<R>};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const auto lanes = team.template all_lanes<R>();
    const auto root = [&](int i) { return std::sqrt(re(at(diagonal, member, i))); };
    const StridedVector<R> found = strided_matrix(weights[member]).column(0);
    const R first = root(0);
    const R length = lanes.sum(R{}, found.size, [&](int i) {
      return i == 0 ? 1 : square(at(first_column, member, i) / root(i) / first);
    });
    const R factor = std::sqrt(min(2 * length, static_cast<R>(found.size)));
    lanes.assign(found, [&](int i) { return factor * root(i); });
  }
};

/// Stores half the exponent of each diagonal entry, which is about that of its square root.
template <Scalar T>
struct HalveExponents {
  MatrixBatch<int> target;
  MatrixBatch<const T> diagonal;

  [[nodiscard]] auto operands() const { return std::tie(target, diagonal); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    target(member, row) = exponent_of(magnitude(at(diagonal, member, row))) / 2;
  }
};

/// Half a sweep of the least-squares scaling of Curtis and Reid (1972), which brings the nonzero
/// entries close to 1. It averages, over each column's nonzeros, their exponents minus their rows'.
template <Scalar T>
struct AverageExponents {
  MatrixBatch<const T> a;
  MatrixBatch<const float> of_rows;
  MatrixBatch<float> of_cols;
  /// This gets `of_cols` rounded to integers.
  MatrixBatch<int> rounded;

  [[nodiscard]] auto operands() const { return std::tie(a, of_rows, of_cols, rounded); }

  static constexpr Spread kSpread = Spread::vector;

  struct Mean {
    float sum = 0;
    float count = 0;
  };

  [[nodiscard]] TeamNeeds needs() const { return reduction_needs<Mean>(a.count * a.cols, a.rows); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / a.cols;
    const Index col = item % a.cols;
    const auto join = [](Mean p, Mean q) { return Mean{p.sum + q.sum, p.count + q.count}; };
    Mean mean;
    team.each(0, static_cast<int>(a.rows), [&](int i) {
      const Real<T> size = magnitude(at(a, member, i, col));
      if (size > 0)
        mean = join(mean, {static_cast<float>(exponent_of(size)) - of_rows(member, i), 1});
    });
    mean = team.combine(mean, join);
    if (!team.is_leader()) return;
    of_cols(member, col) = mean.sum / max(mean.count, 1.0F);
    rounded(member, col) = static_cast<int>(std::rint(of_cols(member, col)));
  }
};

/// Picks the best of several scalings, and copies it to the first column. Each column of
/// `exponents` is one scaling: the row exponents and then the column exponents. All leave the
/// entries below 1, so the best is the one with the least sum, which leaves the largest
/// determinant.
struct ChooseScaling {
  MatrixBatch<int> exponents;

  [[nodiscard]] auto operands() const { return std::tie(exponents); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return {exponents.count, kSpread, 16, {{{exponents.rows, 1}}}, kLargestTeam * size_of<Index>};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const auto lanes = team.template all_lanes<Index>();
    const StridedMatrix<int> all = strided_matrix(exponents[member]);
    int best = 0;
    Index least = 0;
    for (int j = 0; j < all.cols; ++j) {
      const Index sum = lanes.sum(Index{}, all.rows, [&](int i) { return all(i, j); });
      if (j > 0 && sum >= least) continue;
      best = j;
      least = sum;
    }
    lanes.assign(all.column(0), [&](int i) { return all(i, best); });
  }
};

/// Reports each member with a pivot of LU that has overflowed or, if there are weights, that is
/// over `limit` times the absolute sum of its column in the matrix.
template <Scalar T>
struct CheckGrowth {
  /// The diagonal of U.
  MatrixBatch<const T> target;
  Weights<Real<T>> weights;
  double limit;
  StatusFlag* grown;
  /// If not null, this flag gets a zero pivot, as member × rows + its row.
  StatusFlag* zero;

  [[nodiscard]] auto operands() const { return std::tie(target, weights); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    const Number<T> pivot = at(target, member, row);
    if (zero != nullptr && is_zero(pivot)) report(zero, member * target.rows + row);
    if (!isfinite(pivot)) return report(grown, member);
    const double size = magnitude(pivot);
    if (weights.rows.empty() || !(size > bound(member, row, row))) return;
    // The pivot may have come from any row, so try each row's bound. This is seldom reached.
    for (Index i = 0; i < target.rows; ++i) {
      if (!(size > bound(member, i, row))) return;
    }
    report(grown, member);
  }

 private:
  [[nodiscard]] LAPILLI_PORTABLE double bound(Index member, Index row, Index col) const {
    return limit * weights.rows(member, row) * weights.cols(member, col);
  }
};

}  // namespace lapilli::ops
