#include "hmatrix/factoring.hpp"

#include <fmt/core.h>

#include <bit>

#include "dense/blas/arguments.hpp"
#include "tensor/collectively.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr double kLeastFactorTolerance = 1e-12;
constexpr double kTightening = 10;

/// With these, a solve takes 10 to 20 iterations. A covariance matrix is the worse conditioned.
double first_tolerance(const Hierarchy& matrix) {
  return matrix.blocks->inverse_norm() ? 3e-3 : 3e-2;
}

/// Compares A z with Aᴴ z for a random z.
bool is_nearly_hermitian(Hierarchy& matrix, Collective& ranks) {
  if (matrix.is_hermitian()) return true;
  blocks::BlockOperator& a = *matrix.blocks;
  if (!a.orders()->cols.empty()) return false;
  const Call call(a.context(), a.devices(), {});
  const Index n = a.outline().rows;
  return with_scalar(a.outline().dtype, [&]<Scalar T>(T) {
    std::vector<T> all(3 * n);
    const auto column = [&](Index number) {
      return tensor::strided(col_major(all.data() + number * n, n, 1), {});
    };
    for (Index i = 0; i < n; ++i) all[i] = static_cast<Real<T>>(RandomTable(0, 0)(i));
    for (const bool adjoint : {false, true})
      a.multiply(
          call, ranks,
          {.x = column(0), .y = column(adjoint ? 2 : 1), .adjoint = adjoint, .reports = false});
    double norm = 0;
    double difference = 0;
    for (Index i = n; i < 2 * n; ++i) {
      norm = ops::length<double>(norm, std::abs(all[i]));
      difference = ops::length<double>(difference, std::abs(all[i] - all[n + i]));
    }
    return ranks.total(difference > 4 * matrix.tolerance * norm ? 1 : 0) == 0;
  });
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
      outcome =
          Factorization::of(*matrix.blocks, ranks, *tolerance, is_nearly_hermitian(matrix, ranks));
    } else {
      outcome.failure = ensure_factors(matrix, ranks);
      outcome.factors = matrix.factors;
    }
  });
  return outcome.value();
}

std::exception_ptr ensure_factors(Hierarchy& matrix, Collective& ranks) {
  if (matrix.factors) return nullptr;
  const bool tries_cholesky = is_nearly_hermitian(matrix, ranks);
  const double tolerance = first_tolerance(matrix);
  Factorization::Outcome outcome =
      Factorization::of(*matrix.blocks, ranks, tolerance, tries_cholesky);
  // A coarser factorisation takes less memory, and has other blocks that could be singular.
  if (outcome.failure)
    outcome = Factorization::of(*matrix.blocks, ranks, kTightening * tolerance, tries_cholesky);
  matrix.keep_factors(outcome.factors);
  return outcome.failure;
}

bool tighten_factors(Hierarchy& matrix, Collective& ranks, bool needs_cholesky) {
  const Factorization::Facts old = matrix.factors->facts();
  const bool tries_cholesky = matrix.is_hermitian()
                                  ? old.is_cholesky != 0
                                  : needs_cholesky && is_nearly_hermitian(matrix, ranks);
  if (needs_cholesky && !tries_cholesky) return false;
  const bool is_exact = old.levels == 0 && tries_cholesky == (old.is_cholesky != 0);
  const double tolerance = old.tolerance / kTightening;
  if (is_exact || tolerance < kLeastFactorTolerance) return false;
  const Factorization::Outcome outcome =
      Factorization::of(*matrix.blocks, ranks, tolerance, tries_cholesky);
  if (!outcome.factors || (needs_cholesky && outcome.factors->facts().is_cholesky == 0))
    return false;
  matrix.keep_factors(outcome.factors);
  return true;
}

}  // namespace lapilli::hmatrix
