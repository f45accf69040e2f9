// Equilibration (compare LAPACK's geequ), and a randomised condition estimate from solves with a
// few fixed vectors. ops/weights.hpp defines the scaled matrix Â, and ops/probes.hpp the estimate.

#include "dense/lu/condition.hpp"

#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/panel_factorisation.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/cholesky/driver.hpp"
#include "dense/lu/driver.hpp"
#include "dense/qr/driver.hpp"

namespace lapilli::dense {
namespace {

/// Waits for the device, and decodes and clears DeviceStatus::ill_conditioned.
std::optional<ops::ConditionReport> take_condition_report(Worker& w) {
  const std::optional<Index> found = w.take_flag(w.status().ill_conditioned);
  if (!found) return {};
  return ops::ConditionReport::decoded(*found);
}

/// The first solve bounds ‖Â⁻¹‖₂ from above, with high probability. If that bound is too large, a
/// step of inverse iteration gives a lower bound, which decides.
template <Scalar T>
typename Condition<T>::Verdict estimate_with(Worker& w, const ops::Weights<Real<T>>& weights,
                                             MatrixBatch<T> probes,
                                             const typename Condition<T>::Solver& solve) {
  using Probes = ops::Probes<Real<T>>;
  if (probes.empty()) return {};
  StatusFlag& ill_conditioned = w.status().ill_conditioned;
  w.run<T>(ops::FillWeightedProbes<T>{probes, weights.rows});
  solve(Op::none, probes);
  w.run<T>(
      ops::MeasureProbes<T>{probes, weights.cols, Probes::kRecheckThreshold, &ill_conditioned});
  if (!w.found(ill_conditioned)) return {};
  solve(Op::adjoint, probes);
  w.run<T>(ops::MeasureProbes<T>{probes, weights.rows, Probes::kSingular, &ill_conditioned});
  return take_condition_report(w);
}

template <Scalar T>
bool solves_in_one_kernel(const Worker& w, const Factors<T>& factors, MatrixBatch<T> b) {
  // On the plain CPU, a tiny system takes less time than BLAS takes to start.
  if (factors.method == Factors<T>::Method::qr || b.rows > kLargestUnblocked ||
      !(w.has_teams() || (b.rows <= 16 && b.cols <= 16) ||
        uses_teams(w, &Tuning::team_substitution, b.rows, b.count))) {
    return false;
  }
  // A single team is slow once the matrix has more rows than a warp has lanes.
  if (b.count == 1 && b.rows > ops::kWarpSize && b.cols <= ops::Probes<Real<T>>::kCount) {
    return false;
  }
  const ops::SolveWithProbes<T> op{factors.a, factors.pivots, b, {}, nullptr};
  return ops::plan_team(op.needs(), w.kernels<T>().fast_memory()).staged;
}

}  // namespace

template <Scalar T>
void Factors<T>::solve(Worker& w, Op op, MatrixBatch<T> b) const {
  if (method == Method::lu) return Lu<T>::solve(w, a, pivots, op, b);
  if (method == Method::cholesky) return Cholesky<T>::solve(w, a, Triangle::lower, b);
  const MatrixBatch<const T> factors = a.repeated(b.count);
  const Triangular<T> r{factors, Triangle::upper};
  if (op != Op::none) Blas<T>::trsm(w, r.adjoint(), b);
  Qr<T>::apply(w, factors, taus.repeated(b.count), op == Op::none, b);
  if (op == Op::none) Blas<T>::trsm(w, r, b);
}

template <Scalar T>
auto Condition<T>::weigh(Worker& w, MatrixBatch<const T> a, StatusFlag* imbalanced) -> Weights {
  using R = Real<T>;
  const auto take = [&](Index cols) { return w.workspace.take<R>(a.rows, cols, a.count); };
  const Weights weights{take(1), take(1)};
  if (a.empty()) return weights;
  const ops::SumColumns<T> columns{a, weights, imbalanced};
  const bool streams_by_row = w.streams() && a.layout == Layout::row_major;
  if (streams_by_row || (w.has_teams() && a.rows <= kLargestUnblocked)) {
    w.run<T>(ops::SumRowsAndColumns<T>{columns});
    return weights;
  }
  const Workspace::Frame frame(w.workspace);
  // Rows are summed in parts, as a thread for each row of one matrix leaves a GPU mostly idle.
  constexpr Index kWidth = 32;
  if (a.cols <= 4 * kWidth) {
    w.run<T>(ops::SumRows<T>{weights.rows, a, a.cols});
  } else {
    const Index width = std::max(kWidth, ceil_div(a.cols, 2 * kWidth));
    const MatrixBatch<R> parts = take(ceil_div(a.cols, width));
    w.run<T>(ops::SumRows<T>{parts, a, width});
    w.run<R>(ops::SumRows<R>{weights.rows, parts, parts.cols});
  }
  w.run<T>(columns);
  return weights;
}

template <Scalar T>
bool Condition<T>::are_ordinary(const Weights& weights) {
  constexpr Real<T> kMost = ops::Limits<Real<T>>::kOrdinary;
  for (Index i = 0; i < weights.rows.rows; ++i) {
    for (const Real<T> size : {weights.rows(0, i), weights.rows(0, 0) * weights.cols(0, i)}) {
      if (!(size >= 1 / kMost && size <= kMost)) return false;
    }
  }
  return true;
}

template <Scalar T>
auto Condition<T>::weights_from_diagonal(Worker& w, MatrixBatch<const T> diagonal,
                                         MatrixBatch<const T> first_column) -> Weights {
  const auto weights = w.workspace.take<Real<T>>(diagonal.rows, 1, diagonal.count);
  if (!weights.empty()) w.run<T>(ops::WeightsFromDiagonal<T>{diagonal, first_column, weights});
  return {weights, weights};
}

/// LAPACK's geequ scales the rows and then the columns. On a sparse matrix with graded columns,
/// that makes the rows which meet a large column nearly parallel. So it is also started from other
/// column scales: the largest entries, the square roots of the diagonal, and those of Curtis and
/// Reid (1972).
template <Scalar T>
Equilibration Condition<T>::equilibrate(Worker& w, MatrixBatch<T> a, bool thorough) {
  const Index n = a.rows;
  const auto all = w.workspace.take<int>(2 * n, thorough ? 4 : 3, a.count);
  const auto rows_of = [&](Index start) { return all.block(0, start, n, 1); };
  const auto cols_of = [&](Index start) { return all.block(n, start, n, 1); };
  const auto by_row = [](MatrixBatch<int> list) {
    return Exponents{list.data, list.count == 1 ? 0 : list.stride, 1, 0};
  };
  // Sets `to` to the exponents of the columns of `lines`, as if its rows were divided by 2^`given`.
  const auto scale = [&](MatrixBatch<int> to, MatrixBatch<T> lines, Exponents given) {
    Scaling<T>::choose_into(w, to, lines, Part::all, Scaling<T>::Rule::always_to_one, -given);
  };
  scale(cols_of(1), a, {});
  w.run<T>(ops::HalveExponents<T>{cols_of(2), a.diagonal()});
  if (thorough) {
    constexpr int kSweeps = 16;
    const auto means = w.workspace.take<float>(n, 2, a.count);
    const MatrixBatch<float> of_rows = means.take_cols(0, 1);
    const MatrixBatch<float> of_cols = means.take_cols(1, 1);
    Blas<float>::set_identity(w, of_cols, 0);
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      w.run<T>(ops::AverageExponents<T>{a.transposed(), of_cols, of_rows, rows_of(3)});
      w.run<T>(ops::AverageExponents<T>{a, of_rows, of_cols, cols_of(3)});
    }
  }
  for (Index start = 0; start < all.cols; ++start) {
    scale(rows_of(start), a.transposed(), start == 0 ? Exponents{} : by_row(cols_of(start)));
    if (start != 1) scale(cols_of(start), a, by_row(rows_of(start)));
  }
  w.run<T>(ops::ChooseScaling{all});
  const Equilibration chosen{by_row(rows_of(0)), by_row(cols_of(0)).transposed()};
  Scaling<T>::apply(w, a, Part::all, -chosen.rows, -chosen.cols);
  return chosen;
}

template <Scalar T>
auto Condition<T>::estimate(Worker& w, const Weights& weights, const Solver& solve) -> Verdict {
  const Workspace::Frame frame(w.workspace);
  const MatrixBatch<Real<T>> rows = weights.rows;
  return estimate_with<T>(
      w, weights, w.workspace.take<T>(rows.rows, ops::Probes<Real<T>>::kCount, rows.count), solve);
}

template <Scalar T>
auto Condition<T>::estimate(Worker& w, const Weights& weights, const Factors<T>& factors)
    -> Verdict {
  return estimate(w, weights, [&](Op op, MatrixBatch<T> b) { factors.solve(w, op, b); });
}

template <Scalar T>
auto Condition<T>::solve(Worker& w, const Weights& weights, const Factors<T>& factors,
                         MatrixBatch<T> b) -> Verdict {
  if (factors.a.empty()) return {};
  if (solves_in_one_kernel(w, factors, b)) {
    w.run<T>(ops::SolveWithProbes<T>{factors.a.repeated(b.count), factors.pivots.repeated(b.count),
                                     b, weights.repeated(b.count), &w.status().ill_conditioned});
    return take_condition_report(w);
  }
  return solve(w, weights, [&](Op op, MatrixBatch<T> sides) { factors.solve(w, op, sides); }, b);
}

template <Scalar T>
auto Condition<T>::solve(Worker& w, const Weights& weights, const Solver& solve, MatrixBatch<T> b)
    -> Verdict {
  // A few columns of B are appended to the probes, since that makes the solve no slower.
  constexpr Index kProbes = ops::Probes<Real<T>>::kCount;
  const Index count = weights.rows.count;
  const Index most = w.group != nullptr ? kMostCarriedColumns - kProbes : kProbes;
  const bool appends_b_to_probes = b.count == count && b.cols <= most;
  const Workspace::Frame frame(w.workspace);
  const auto both =
      w.workspace.take<T>(b.rows, kProbes + (appends_b_to_probes ? b.cols : 0), count);
  const MatrixBatch<T> own = both.take_cols(kProbes, both.cols - kProbes);
  if (appends_b_to_probes) Blas<T>::copy(w, own, b);
  const Verdict singular = estimate_with<T>(
      w, weights, both.take_cols(0, kProbes),
      [&](Op op, MatrixBatch<T> probes) { solve(op, op == Op::none ? both : probes); });
  if (singular) return singular;
  if (appends_b_to_probes) {
    Blas<T>::copy(w, b, own);
  } else {
    solve(Op::none, b);
  }
  return {};
}

template struct Factors<float>;
template struct Factors<double>;
template struct Factors<Complex64>;
template struct Factors<Complex128>;
template struct Condition<float>;
template struct Condition<double>;
template struct Condition<Complex64>;
template struct Condition<Complex128>;

}  // namespace lapilli::dense
