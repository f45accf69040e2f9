#pragma once

// Estimates ‖Â⁻¹‖ by solving for a few fixed random columns, the probes. With the weights of
// weights.hpp, Â⁻¹ = diag(c) A⁻¹ diag(r).

#include "core/random.hpp"
#include "dense/lu/ops/lane_substitution.hpp"
#include "dense/lu/ops/row_swaps.hpp"
#include "dense/lu/ops/weights.hpp"

namespace lapilli::ops {

template <class R>
struct Probes {
  static constexpr int kCount = 4;
  /// From this condition number on, a matrix is singular to working precision.
  static constexpr R kSingular = 1 / std::numeric_limits<R>::epsilon();
  /// The solved probes have a norm of about ‖Â⁻¹‖_F. Below this norm the matrix is taken to be
  /// nonsingular. A matrix at kSingular passes with a probability of 5e-4, and one that is ten
  /// times worse with 5e-8.
  static constexpr R kRecheckThreshold = kSingular / 8;

  /// Returns an entry of the probes, scaled so that each row has an expected squared norm of 1.
  LAPILLI_PORTABLE static R entry(Index row, Index col) {
    constexpr RandomTable kTable(0, 0);
    return static_cast<R>(std::sqrt(3.0 / kCount) * kTable(row * kCount + col));
  }
};

/// Fills the target with the probes, each row multiplied by its weight.
template <Scalar T>
struct FillWeightedProbes {
  MatrixBatch<T> target;
  MatrixBatch<const Real<T>> weights;

  [[nodiscard]] auto operands() const { return std::tie(target, weights); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) = weights(member, row) * Probes<Real<T>>::entry(row, col);
  }
};

/// A member and an estimate of its condition number, in one index for a StatusFlag.
struct ConditionReport {
  /// The estimate is stored as its log₂ in units of 1 / kSteps, up to 2¹⁰²⁴, which means infinity.
  static constexpr int kSteps = 64;
  static constexpr Index kCodes = 1024 * kSteps + 1;

  Index member;
  double estimate;

  [[nodiscard]] LAPILLI_PORTABLE Index encoded() const {
    const double steps = kSteps * std::log2(max(estimate, 1.0));
    return member * kCodes + (estimate < 0x1p1023 ? static_cast<Index>(steps) : kCodes - 1);
  }
  static ConditionReport decoded(Index index) {
    return {index / kCodes, std::exp2(static_cast<double>(index % kCodes) / kSteps)};
  }
};

/// Returns ‖diag(w) Y‖_F for solved probes Y, where `weight(i)` is wᵢ. Unless that is below
/// `enough`, it leaves diag(w)² Y over that norm, the right-hand side for a step of inverse
/// iteration. A norm that overflows leaves NaN, so that the next one is not finite either.
template <class Lanes, class N, class Weight>
LAPILLI_PORTABLE double normalize_probes(const Lanes& lanes, StridedMatrix<N> y, Weight weight,
                                         double enough) {
  using R = RealPart<N>;
  const double norm = std::sqrt(lanes.sum(0.0, y.rows, [&](int i) {
    double sum = 0;
    for (int j = 0; j < Probes<R>::kCount; ++j) {
      const N x = weight(i) * y(i, j);
      sum += square(double{re(x)}) + square(double{im(x)});
    }
    return sum;
  }));
  if (norm < enough) return norm;
  const R inverse = isfinite(norm) ? static_cast<R>(1 / norm) : std::numeric_limits<R>::quiet_NaN();
  for (int j = 0; j < Probes<R>::kCount; ++j) {
    lanes.assign(y.column(j), [&](int i) { return weight(i) * y(i, j) * inverse * weight(i); });
  }
  return norm;
}

/// Normalizes the solved probes of all members, and reports each whose norm is at least `limit`.
template <Scalar T>
struct MeasureProbes {
  MatrixBatch<T> probes;
  MatrixBatch<const Real<T>> weights;
  double limit;
  /// This flag gets an encoded ConditionReport.
  StatusFlag* exceeded;

  [[nodiscard]] auto operands() const { return std::tie(probes, weights); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return {probes.count,
            kSpread,
            16,
            {{{probes.rows * probes.cols, 1}}},
            kLargestTeam * size_of<double>};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const double norm = normalize_probes(
        team.template all_lanes<double>(), strided_matrix(probes[member]),
        [&](int i) { return weights(member, i); }, 0);
    if (team.is_leader() && !(norm < limit))
      report(exceeded, ConditionReport{member, norm}.encoded());
  }
};

/// LAPACK's getrs, or with no pivots its potrs on a lower factor, for matrices that fit in fast
/// memory. The probes are solved as extra leading columns, and get a step of inverse iteration in
/// the members that need it. Each team takes some columns of one member.
template <Scalar T>
struct SolveWithProbes {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kProbes = Probes<R>::kCount;

  MatrixBatch<const T> factors;
  MatrixBatch<const Index> pivots;
  MatrixBatch<T> b;
  Weights<R> weights;
  /// This flag gets an encoded ConditionReport.
  StatusFlag* singular;

  [[nodiscard]] auto operands() const { return std::tie(factors, pivots, b, weights); }

  [[nodiscard]] constexpr Index columns_per_team() const {
    const Index most = b.rows <= 4 ? 0 : b.rows <= 32 ? 32 : 64;
    return kProbes + (b.cols < most ? b.cols : most);
  }
  [[nodiscard]] constexpr Index teams_per_member() const {
    return ceil_div(kProbes + b.cols, columns_per_team());
  }

  static constexpr Spread kSpread = Spread::rows_and_columns;
  static constexpr bool kAlwaysStaged = true;

  [[nodiscard]] TeamNeeds needs() const {
    const Index n = b.rows;
    return {b.count * teams_per_member(),
            kSpread,
            size_of<T>,
            {{{n, columns_per_team()}, {n, n}}},
            scratch_for(size_of<T>, {n * size_of<T>, n * size_of<int>, size_of<double>})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    // The teams of a warp all have the probes, or none has, so that they do not diverge.
    const Index turn = item < b.count ? 0 : item / b.count;
    const Index member = item - turn * b.count;
    const int n = static_cast<int>(b.rows);
    const int probes = turn == 0 ? kProbes : 0;
    const Index first = turn * columns_per_team() + probes - kProbes;
    const StridedMatrix<N> home = strided_matrix(
        b[member].block(0, first, n, min(columns_per_team() - probes, b.cols - first)));
    const auto x = team.template take_matrix<N>(n, probes + home.cols);
    const StridedMatrix<N> own = x.block(0, probes, n, home.cols);
    N* const reciprocals = team.template take<N>(n);
    int* const sources = team.template take<int>(n);
    double* const norm = team.template take<double>(1);
    const bool cholesky = pivots.empty();

    int* const swaps = reinterpret_cast<int*>(reciprocals);
    team.each(0, n, [&](int k) { swaps[k] = cholesky ? k : static_cast<int>(pivots(member, k)); });
    const auto m = team.stage(strided_matrix(factors[member]));
    team.sync();
    team.each(0, n, [&](int i) {
      sources[i] = row_before_swaps(swaps, n, i);
      const R weight = weights.rows(member, sources[i]);
      for (int j = 0; j < probes; ++j) x(i, j) = weight * Probes<R>::entry(i, j);
    });
    team.sync();
    team.fetch_rows(own, home, sources);

    // Aᴴ = Uᴴ Lᴴ P, so the second pass leaves row `sources[i]` of its result in row i.
    for (int pass = 0; pass < 2; ++pass) {
      const bool again = pass == 1;
      const bool adjoint = again && !cholesky;
      const StridedMatrix<N> y = again ? x.first_cols(kProbes) : x;
      LaneSubstitution<N>{{!cholesky && !again, adjoint}}(team, adjoint ? m.transposed() : m, y,
                                                          reciprocals);
      const bool turned = adjoint || cholesky;
      LaneSubstitution<N>{{adjoint, turned}}(team, (turned ? m.transposed() : m).reversed(),
                                             y.rows_reversed(), reciprocals);
      if (!again) team.unstage(home, own);
      if (probes == 0) return;
      const double limit = again ? Probes<R>::kSingular : Probes<R>::kRecheckThreshold;
      const auto weight = [&](int i) {
        return again ? weights.rows(member, sources[i]) : weights.cols(member, i);
      };
      team.sync();
      team.first_lanes([&](const auto& lanes) {
        const double found = normalize_probes(lanes, y, weight, limit);
        if (lanes.rank() == 0) *norm = found;
      });
      team.sync();
      if (*norm < limit) return;
    }
    if (team.is_leader()) report(singular, ConditionReport{member, *norm}.encoded());
  }
};

}  // namespace lapilli::ops
