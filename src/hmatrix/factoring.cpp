#include "hmatrix/factoring.hpp"

#include <fmt/core.h>

#include <bit>

#include "dense/blas/arguments.hpp"
#include "hmatrix/asymmetry.hpp"
#include "tensor/collectively.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr double kLeastFactorTolerance = 1e-12;
constexpr double kTightening = 10;

/// With these, a solve takes 10 to 20 iterations. A covariance matrix is the worse conditioned.
double first_tolerance(const Hierarchy& matrix) {
  return matrix.blocks->inverse_norm() ? 3e-3 : 3e-2;
}

/// Whether the next factors of a matrix that has some should be Cholesky's.
bool suits_cholesky(Hierarchy& matrix, Collective& ranks, bool is_needed) {
  // With more, logdet could not reach its accuracy.
  constexpr double kHarmlessAsymmetry = 0.2;
  const bool has_cholesky = matrix.factors->facts().is_cholesky != 0;
  if (matrix.is_hermitian()) return has_cholesky;
  if (is_needed) return has_cholesky || is_nearly_hermitian(matrix, ranks);
  return has_cholesky && asymmetry_beside_factors(matrix, ranks) <= kHarmlessAsymmetry;
}

}  // namespace

std::shared_ptr<Factorization> factor(Hierarchy& matrix, std::optional<double> tolerance) {
  Factorization::Outcome outcome;
  tensor::collectively(matrix.blocks->context(), "factoring an H-matrix", [&](Collective& ranks) {
    require_square(matrix.blocks->outline().rows, matrix.blocks->outline().cols, "the H-matrix");
    if (tolerance && !(*tolerance >= kLeastFactorTolerance && *tolerance < 1)) {
      throw InvalidArgument(fmt::format("tol must be at least {} and under 1, not {}",
                                        kLeastFactorTolerance, *tolerance));
    }
    ranks.agree({{"which matrix to factor", matrix.blocks->serial(), true},
                 {"tol", std::bit_cast<Index>(tolerance.value_or(0)), true}});
    if (tolerance) {
      outcome = Factorization::of(*matrix.blocks, ranks, {*tolerance},
                                  is_nearly_hermitian(matrix, ranks));
    } else {
      outcome = ensure_factors(matrix, ranks);
    }
  });
  return outcome.value();
}

Factorization::Outcome ensure_factors(Hierarchy& matrix, Collective& ranks, Extent extent) {
  if (matrix.factors && (matrix.factors->extent() == Extent::whole || extent != Extent::whole))
    return {matrix.factors, nullptr};
  matrix.keep_factors(nullptr);
  // A coarser factorisation takes less memory, and has other blocks that could be singular.
  std::vector<double> tolerances{first_tolerance(matrix)};
  while (tolerances.back() * kTightening < 1) tolerances.push_back(tolerances.back() * kTightening);
  Factorization::Outcome outcome = Factorization::of(*matrix.blocks, ranks, tolerances,
                                                     is_nearly_hermitian(matrix, ranks), extent);
  matrix.keep_factors(outcome.factors);
  return outcome;
}

void with_factors_for_samples(Hierarchy& matrix, Collective& ranks,
                              const std::function<void()>& work) {
  std::shared_ptr<Factorization> for_solves = matrix.factors;
  if (for_solves && for_solves->extent() != Extent::whole) for_solves = nullptr;
  const bool are_tightened = for_solves && for_solves->facts().tolerance < first_tolerance(matrix);
  if (matrix.factors_for_samples || are_tightened) matrix.keep_factors(matrix.factors_for_samples);
  std::ignore = ensure_factors(matrix, ranks).value();
  work();
  matrix.keep_factors(for_solves ? for_solves : matrix.factors, matrix.factors);
}

Factorization::Outcome tighten_factors(Hierarchy& matrix, Collective& ranks, bool needs_cholesky) {
  const Factorization::Facts old = matrix.factors->facts();
  const bool tries_cholesky = suits_cholesky(matrix, ranks, needs_cholesky);
  if (needs_cholesky && !tries_cholesky) return {};
  const bool is_exact = old.levels == 0 && tries_cholesky == (old.is_cholesky != 0);
  const double tolerance = old.tolerance / kTightening;
  if (is_exact || tolerance < kLeastFactorTolerance) return {};
  Factorization::Outcome outcome =
      Factorization::of(*matrix.blocks, ranks, {tolerance}, tries_cholesky);
  if (outcome.factors && needs_cholesky && outcome.factors->facts().is_cholesky == 0) return {};
  if (outcome.factors) matrix.keep_factors(outcome.factors);
  return outcome;
}

}  // namespace lapilli::hmatrix
