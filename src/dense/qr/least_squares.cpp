// Linear least squares, min ‖A X - B‖, with the minimum-norm X if it is not unique. Householder QR
// solves a problem of full rank (as in LAPACK's gels), and is accurate however the columns are
// scaled. The singular values of R define the rank (as in gelss), but the SVD is needed only if a
// cheap bound on the condition number cannot show that the rank is full.

#include <cmath>

#include "dense/blas/blas.hpp"
#include "dense/blas/panel_factorisation.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/qr/driver.hpp"
#include "dense/qr/least_squares.hpp"
#include "dense/qr/split_k.hpp"
#include "dense/qr/tiled.hpp"
#include "dense/svd/driver.hpp"

namespace lapilli::dense {
namespace {

/// Up to this order, R is inverted to bound its condition number.
constexpr Index kLargestInverted = 64;
constexpr Index kProbes = 16;

/// Whether ‖R‖_F ‖R⁻¹‖_F is below `limit`, for every upper triangular R of a batch.
template <Scalar T>
bool condition_is_below(Worker& w, MatrixBatch<const T> r, double limit) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const auto inverse = w.workspace.take<T>(r.rows, r.cols, r.count);
  B::set_identity(w, inverse);
  B::trsm(w, {r, Triangle::upper}, inverse);
  const MatrixBatch<double> large = B::sum_squares(w, r, Part::upper);
  const MatrixBatch<double> small = B::sum_squares(w, inverse, Part::upper);
  w.run<T>(ops::CheckNorms{large.take_rows(0, 1), large, 0.5, small, 0.5, limit,
                           &w.status().rank_deficient});
  return !w.found(w.status().rank_deficient);
}

/// Like condition_is_below(), but a randomised bound in the 2-norm. R must have entries of at most
/// 1, and zeros below its diagonal.
///
/// For any M and 16 random columns P, ‖M‖ exceeds 4 ‖M P‖_F with a probability below 1e-12. ‖R‖ is
/// bounded with M = (Rᴴ R)², whose fourth root tightens the bound, and ‖R⁻¹‖ with M = R⁻ᴴ or, if
/// that is not enough, (Rᴴ R)⁻¹.
template <Scalar T>
bool condition_is_probably_below(Worker& w, MatrixBatch<const T> r, double limit) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const auto probes = w.workspace.take<T>(r.rows, kProbes, r.count);
  const auto image = w.workspace.take<T>(r.rows, kProbes, r.count);
  const auto power = w.workspace.take<T>(r.rows, kProbes, r.count);
  w.run<T>(ops::FillWithProbes<T>{probes});
  for (const MatrixBatch<T>& start : {probes, power}) {
    B::gemm(w, 1, r, start, 0, image);
    B::gemm(w, 1, adjoint(r), image, 0, power);
  }
  const MatrixBatch<double> large = B::sum_squares(w, power);
  const auto bounded_after = [&](const Triangular<T>& factor, double solves) {
    B::trsm(w, factor, probes);
    w.run<T>(ops::CheckNorms{large.take_rows(0, 1), large, 0.125, B::sum_squares(w, probes),
                             0.5 / solves, limit / std::pow(4, 0.25 + 1 / solves),
                             &w.status().rank_deficient});
    return !w.found(w.status().rank_deficient);
  };
  const Triangular<T> upper{r, Triangle::upper};
  return bounded_after(upper.adjoint(), 1) || bounded_after(upper, 2);
}

/// Like condition_is_probably_below(), but with ‖R‖_F for ‖R‖. That is coarser, but reads R only
/// twice and ignores what is below its diagonal. Its squares must be in range. If the bound holds,
/// this also sets C = R⁻¹ C or, with `by_adjoint`, R⁻ᴴ C.
template <Scalar T>
bool solve_if_well_conditioned(Worker& w, MatrixBatch<const T> r, bool by_adjoint, double limit,
                               MatrixBatch<T> c) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const auto both = w.workspace.take<T>(r.rows, kProbes + c.cols, r.count, r.layout);
  const MatrixBatch<T> probes = both.take_cols(0, kProbes);
  const MatrixBatch<T> own = both.take_cols(kProbes, c.cols);
  w.run<T>(ops::FillWithProbes<T>{probes});
  B::copy(w, own, c);
  const Triangular<T> upper{r, Triangle::upper};
  B::trsm(w, by_adjoint ? upper.adjoint() : upper, both);
  const MatrixBatch<double> large =
      B::sum_squares(w, r.storage(), part_of(stored_triangle(r.layout, Triangle::upper)));
  w.run<T>(ops::CheckNorms{large.take_rows(0, 1), large, 0.5, B::sum_squares(w, probes), 0.5,
                           limit / 4, &w.status().rank_deficient});
  if (w.found(w.status().rank_deficient)) return false;
  B::copy(w, c, own);
  return true;
}

/// The problem once A is factored: R Y = C, or for a wide A, Rᴴ Y = C.
template <Scalar T>
struct Reduced {
  using B = Blas<T>;
  using S = Scaling<T>;

  Worker& w;
  const LeastSquares<T>& problem;
  /// R as the factorisation left it, with its columns divided by 2^`column_scale`.
  MatrixBatch<T> r;
  Exponents column_scale;
  MatrixBatch<T> c;
  Exponents rhs_scale;

  /// R with its column scaling undone and zeros below the diagonal, all divided by 2^`scale`.
  struct Uniform {
    MatrixBatch<T> r;
    Exponents scale;
  };

  /// The result is allocated in the workspace.
  [[nodiscard]] Uniform uniform() const {
    const auto copy = w.workspace.take<T>(r.rows, r.cols, r.count);
    const Exponents scale =
        S::choose(w, r, Part::upper, S::Each::member, S::Rule::always_to_one, column_scale);
    B::copy(w, copy, r, {.part = Part::upper, .zero_rest = true});
    S::apply(w, copy, Part::upper, column_scale, -scale);
    return {copy, scale};
  }

  [[nodiscard]] bool has_zero_on_diagonal() const {
    w.run<T>(ops::CheckDiagonal<T>{r.diagonal(), &w.status().rank_deficient, nullptr});
    return w.found(w.status().rank_deficient);
  }

  [[nodiscard]] bool surely_has_full_rank() const {
    if (r.empty()) return true;
    if (problem.rcond == 0) return !has_zero_on_diagonal();
    const Workspace::Frame frame(w.workspace);
    const double limit = ops::kFullRankMargin / problem.rcond;
    if (w.group != nullptr) {
      bool is_below = false;
      w.with_lazy_workspace(
          [&] { is_below = condition_is_probably_below<T>(w, uniform().r, limit); });
      return is_below;
    }
    if (r.rows > kLargestInverted) return condition_is_probably_below<T>(w, uniform().r, limit);
    return condition_is_below<T>(w, problem.needs_scaling ? uniform().r : r, limit);
  }

  void substitute() const {
    const Triangular<T> upper{r, Triangle::upper};
    if (!problem.wide) B::trsm(w, upper, c);
    S::apply(w, c, Part::all, -column_scale.transposed(), rhs_scale);
    if (problem.wide) B::trsm(w, upper.adjoint(), c);
  }

  void store_residuals(MatrixBatch<const double> outside_range,
                       MatrixBatch<const double> truncated) const {
    w.run<T>(ops::AddSquares<T>{problem.residuals, outside_range, truncated,
                                rhs_scale.transposed().times(2)});
  }

  /// Does what surely_has_full_rank() and substitute() do, for an R that is too large to copy.
  [[nodiscard]] bool try_substitute_in_group() const {
    if (w.group == nullptr || problem.rcond == 0 ||
        !(w.is_query() || column_scale.data == nullptr) ||
        !solve_if_well_conditioned<T>(w, r, problem.wide, ops::kFullRankMargin / problem.rcond, c))
      return false;
    S::apply(w, c, Part::all, rhs_scale);
    return true;
  }

  /// Stores all but the solution.
  void report_full_rank(MatrixBatch<const double> outside_range) const {
    const MatrixBatch<Index> ranks = problem.ranks;
    w.run<T>(ops::Fill<Index>{ranks, Part::all, static_cast<int>(r.rows)});
    store_residuals(outside_range, {});
    if (problem.singular_values.empty()) return;
    const Workspace::Frame frame(w.workspace);
    const auto [uniform_r, scale] = uniform();
    const MatrixBatch<T> none = r.take_cols(0, 0);
    Svd<T>::solve(w, uniform_r, problem.singular_values, none, none);
    Scaling<Real<T>>::apply(w, problem.singular_values, Part::all, scale);
  }

  void solve_with_any_rank(MatrixBatch<const double> outside_range) const {
    const Index k = r.rows;
    const auto [uniform_r, scale] = uniform();
    const auto values = problem.singular_values.empty() ? w.workspace.take<Real<T>>(k, 1, r.count)
                                                        : problem.singular_values;
    const auto u = w.workspace.take<T>(k, k, r.count);
    const auto v = w.workspace.take<T>(k, k, r.count);
    Svd<T>::solve(w, uniform_r, values, u, v);
    w.run<T>(ops::CountRank<T>{problem.ranks, values, problem.rcond, {}, r.diagonal()});

    const auto components = w.workspace.take<T>(k, c.cols, r.count);
    const auto shortest = w.workspace.take<T>(k, c.cols, r.count);
    B::gemm(w, 1, adjoint(problem.wide ? v : u), c, 0, components);
    store_residuals(outside_range, B::sum_squares(w, components, Part::all, problem.ranks));
    w.run<T>(ops::DivideRows<T>{components, values, problem.ranks});
    B::gemm(w, 1, problem.wide ? u : v, components, 0, shortest);
    S::apply(w, shortest, Part::all, -scale, rhs_scale);
    Scaling<Real<T>>::apply(w, problem.singular_values, Part::all, scale);
    substitute();
    w.run<T>(ops::ReplaceIfDeficient<T>{c, shortest, problem.ranks});
  }

  /// `outside_range` has the squared norms of B's columns outside the range of Q.
  [[nodiscard]] LeastSquaresOutcome solve(MatrixBatch<const double> outside_range) const {
    using enum LeastSquaresOutcome;
    const bool is_solved = try_substitute_in_group();
    const bool full_rank = is_solved || surely_has_full_rank();
    if (full_rank || w.is_query()) {
      if (!is_solved) substitute();
      report_full_rank(outside_range);
    }
    if (full_rank) return solved;
    if (problem.may_use_svd) {
      w.with_lazy_workspace([&] { solve_with_any_rank(outside_range); });
      return solved;
    }
    if (w.is_query()) return solved;
    return has_zero_on_diagonal() ? rank_deficient : rank_unknown;
  }
};

}  // namespace

template <Scalar T>
LeastSquaresOutcome LeastSquares<T>::solve(Worker& w) const {
  using S = Scaling<T>;
  const Workspace::Frame frame(w.workspace);
  const Index k = tall.cols;
  const MatrixBatch<T> beyond = b.take_rows(k, b.rows - k);
  if (wide) Blas<T>::set_identity(w, beyond, 0);
  const Exponents column_scale =
      S::remove(w, needs_scaling, tall, Part::all, S::Each::column, S::Rule::to_one);
  const Exponents rhs_scale =
      S::remove(w, needs_scaling, b, Part::all, S::Each::column, S::Rule::to_one);
  // If B is joined to A as further columns, the factorisation multiplies it by Qᴴ. B's own
  // reflectors then leave a triangle below row k, which has the same column norms as the residual.
  const MatrixBatch<T> factored = tall.take_cols(0, joined ? k + b.cols : k);
  const auto taus = w.workspace.take<T>(std::min(factored.rows, factored.cols), 1, tall.count);
  if (w.group != nullptr && !wide && b.cols <= kMostCarriedColumns) {
    TiledQr<T>::factor(w, tall, taus, b);
  } else {
    Qr<T>::factor(w, factored, taus);
    if (!wide && !joined) Qr<T>::apply(w, tall, taus, true, b);
  }
  const MatrixBatch<double> outside_range =
      Blas<T>::sum_squares(w, beyond, joined ? Part::upper : Part::all);

  const LeastSquaresOutcome outcome =
      Reduced<T>{w, *this, tall.take_rows(0, k), column_scale, b.take_rows(0, k), rhs_scale}.solve(
          outside_range);
  if (wide) Qr<T>::apply(w, tall, taus, false, b);
  return outcome;
}

template <Scalar T>
LeastSquaresOutcome LeastSquares<T>::solve(Worker& w, const CholeskyQr<T>& qr) const {
  using S = Scaling<T>;
  const Workspace::Frame frame(w.workspace);
  const Exponents rhs_scale =
      S::remove(w, needs_scaling, b, Part::all, S::Each::column, S::Rule::to_one);
  const auto c = w.workspace.take<T>(qr.r().rows, b.cols, 1);
  qr.project(b, c);
  const LeastSquaresOutcome outcome =
      Reduced<T>{w, *this, qr.r(), {}, c, rhs_scale}.solve(SplitK<T>::sum_squares(w, b));
  Blas<T>::copy(w, b.take_rows(0, c.rows), c);
  return outcome;
}

template <Scalar T>
void LeastSquares<T>::pseudo_invert(Worker& w, MatrixBatch<T> a, double rcond,
                                    MatrixBatch<const double> rconds, MatrixBatch<T> result) {
  const Workspace::Frame frame(w.workspace);
  const Index k = a.cols;
  const auto values = w.workspace.take<Real<T>>(k, 1, a.count);
  const auto ranks = w.workspace.take<Index>(1, 1, a.count);
  const auto u = w.workspace.take<T>(a.rows, k, a.count);
  const auto v = w.workspace.take<T>(k, k, a.count);
  Svd<T>::solve(w, a, values, u, v);
  w.run<T>(ops::CountRank<T>{ranks, values, rcond, rconds, {}});
  w.run<T>(ops::DivideRows<T>{v.transposed(), values, ranks});
  if (is_complex<T>) Blas<T>::copy(w, v, v, {.conjugate = true});
  Blas<T>::gemm(w, 1, u, v.transposed(), 0, result);
}

template struct LeastSquares<float>;
template struct LeastSquares<double>;
template struct LeastSquares<Complex64>;
template struct LeastSquares<Complex128>;

}  // namespace lapilli::dense
