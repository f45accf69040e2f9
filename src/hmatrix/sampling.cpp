// Normal vectors with covariance A. With factors M = C Cᴴ and Ã = C⁻¹ A C⁻ᴴ, the vector
// A C⁻ᴴ Ã^(−½) z has that covariance for a standard normal z, however coarse the factors are. Ã is
// well conditioned, so a short Chebyshev series gives its inverse square root.

#include "hmatrix/sampling.hpp"

#include <fmt/core.h>

#include <numbers>
#include <random>

#include "core/thread_pool.hpp"
#include "dense/blas/arguments.hpp"
#include "hmatrix/factoring.hpp"
#include "hmatrix/preconditioned.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/collectively.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::hmatrix {
namespace {

struct Spectrum {
  double centre;
  double radius;
};

/// Returns an interval that holds the eigenvalues of Ã, after tightening the factors if need be.
template <Scalar T>
Spectrum spectrum_of(Hierarchy& matrix, Collective& ranks, double accuracy) {
  constexpr Index kProbes = 4;
  Factorization::Outcome tighter{matrix.factors, nullptr};
  for (; tighter.factors; tighter = tighten_factors(matrix, ranks, true)) {
    if (matrix.factors->facts().is_cholesky == 0) continue;
    const auto rules = Preconditioned<T>(matrix, ranks, kProbes).lanczos(accuracy);
    if (!rules) continue;
    double low = 1;
    double high = 1;
    for (const GaussRule& rule : *rules) {
      low = std::min(low, rule.nodes.front());
      high = std::max(high, rule.nodes.back());
    }
    // The extreme nodes lie a little inside the extreme eigenvalues.
    const double margin = std::min(0.1 * (high - low), 0.2) + 1e-3;
    low *= 1 - margin;
    high *= 1 + margin;
    return ranks.of_first_rank(Spectrum{(high + low) / 2, (high - low) / 2});
  }
  if (tighter.shortage()) std::rethrow_exception(tighter.failure);
  throw NotPositiveDefinite(
      "the H-matrix is no covariance, as it is not Hermitian positive definite. If it is "
      "compressed from one, build it with a smaller tol or add a diagonal");
}

/// The Chebyshev coefficients of x^(−½), by interpolation. They fall geometrically, at a rate that
/// the distance to the pole at 0 sets.
std::vector<double> inverse_root_series(Spectrum spectrum, double accuracy) {
  const double rate = std::acosh(spectrum.centre / spectrum.radius);
  std::vector<double> coefficients(2 + static_cast<std::size_t>(-std::log(accuracy) / rate));
  const auto count = static_cast<double>(coefficients.size());
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    const double angle = std::numbers::pi * (static_cast<double>(i) + 0.5) / count;
    const double value = 1 / std::sqrt(spectrum.centre + spectrum.radius * std::cos(angle));
    for (std::size_t j = 0; j < coefficients.size(); ++j)
      coefficients[j] +=
          (j == 0 ? 1 : 2) * value * std::cos(static_cast<double>(j) * angle) / count;
  }
  return coefficients;
}

/// Standard normal columns by Box and Muller's method. Each depends only on the seed and its
/// number.
template <Scalar T>
void fill_with_normals(MatrixView<T> z, std::uint64_t seed, Index first_col) {
  constexpr Index kPiece = 1 << 14;
  const Index pieces = ceil_div(z.rows, kPiece);
  run_on_thread_pool(pieces * z.cols, [&](Index number) {
    const Index col = number / pieces;
    const RandomTable table(seed, first_col + col);
    const Index first = number % pieces * kPiece;
    for (Index i = first; i < std::min(z.rows, first + kPiece); ++i) {
      const double square = -std::log((1 - table(2 * i)) / 2) * (is_complex<T> ? 1 : 2);
      const Complex128 value = std::polar(std::sqrt(square), std::numbers::pi * table(2 * i + 1));
      z(i, col) = ops::from_parts<T>(static_cast<Real<T>>(value.real()),
                                     static_cast<Real<T>>(value.imag()));
    }
  });
}

template <Scalar T>
void draw(Hierarchy& matrix, Collective& ranks, std::uint64_t seed, const Strided& result) {
  constexpr double kAccuracy = sizeof(Real<T>) == sizeof(float) ? 1e-6 : 1e-9;
  constexpr Index kMostEntries = Index{1} << 24;
  const ProgressPart rest(ContextAccess::state(matrix.blocks->context()), 1, 1);
  const Spectrum spectrum = spectrum_of<T>(matrix, ranks, kAccuracy);
  std::vector<double> series = inverse_root_series(spectrum, kAccuracy);
  series.resize(ranks.of_first_rank(series.size()));
  for (double& coefficient : series) coefficient = ranks.of_first_rank(coefficient);

  const Index affordable = matrix.blocks->devices().front()->available() / (32 * size_of<T>);
  const Index most =
      ranks.of_first_rank(std::max<Index>(std::min(kMostEntries, affordable) / result.rows, 1));
  const Index width = ceil_div(result.cols, ceil_div(result.cols, most));
  Preconditioned<T> ops(matrix, ranks, width);
  krylov::Space& space = ops.space;
  std::vector<T> normals(result.rows * width);
  const MatrixView<T> z = col_major(normals.data(), result.rows, width);
  for (Index first = 0; first < result.cols; first += width) {
    constexpr Index kSum = 0;
    Index previous = 1;
    Index current = 2;
    Index next = 3;
    fill_with_normals(z, seed, first);
    space.wait();
    tensor::copy_vectors<T>(ops.call.state(), ops.vectors(current), tensor::strided(z, {}));
    space.run(krylov::Combine{kSum, krylov::kZero, current, 1, krylov::kOne, series[0]});
    for (std::size_t j = 1; j < series.size(); ++j) {
      // Tⱼ = 2 X Tⱼ₋₁ − Tⱼ₋₂ and T₁ = X, where X = (Ã − centre) / radius.
      const double scale = (j == 1 ? 1 : 2) / spectrum.radius;
      ops.multiply_by_split(current, next);
      space.add(next, current, krylov::kOne, -spectrum.centre);
      if (j > 1) space.add(next, previous, krylov::kOne, -1 / scale);
      space.run(krylov::Combine{previous, krylov::kZero, next, 1, krylov::kOne, scale});
      std::swap(previous, current);
      space.add(kSum, current, krylov::kOne, series[j]);
    }
    ops.solve(Inverse::of_adjoint_factor, kSum, next);
    ops.multiply(next, kSum);
    const Index count = std::min(width, result.cols - first);
    const Range rows{0, result.rows};
    tensor::copy_vectors<T>(ops.call.state(),
                            result.block(rows, {first, first + count}, size_of<T>),
                            ops.vectors(kSum).block(rows, {0, count}, size_of<T>));
  }
}

}  // namespace

template <Scalar T>
Tensor<T> sample(Hierarchy& matrix, std::optional<Index> count, std::optional<std::uint64_t> seed,
                 std::optional<int> gpu) {
  Tensor<T> result;
  blocks::BlockOperator& a = *matrix.blocks;
  tensor::collectively(a.context(), "sampling from an H-matrix", [&](Collective& ranks) {
    require_square(a.outline().rows, a.outline().cols, "the H-matrix");
    if (count.value_or(0) < 0)
      throw InvalidArgument(fmt::format("the number of samples must not be negative, but it is {}",
                                        count.value_or(0)));
    ranks.agree({{"which matrix to sample from", a.serial(), true},
                 {"the number of samples", count.value_or(1)},
                 {"the seed", static_cast<Index>(seed.value_or(0)), true}});
    tensor::Argument like = tensor::vectors_of(
        tensor_view<T>(nullptr, count ? Shape{0, *count} : Shape{0}), "the samples");
    if (gpu) like.place = {Place::Kind::gpu, *gpu};
    Strided samples;
    std::tie(result, samples) = tensor::result_like<T>(a.context(), like, a.outline().rows);
    Call::wait_for_stream(ContextAccess::state(a.context()), std::array{samples.place});
    std::random_device entropy;
    const std::uint64_t chosen = seed ? *seed : std::uint64_t{entropy()} << 32 | entropy();
    if (samples.entries() == 0) return;
    with_factors_for_samples(matrix, ranks,
                             [&] { draw<T>(matrix, ranks, ranks.of_first_rank(chosen), samples); });
  });
  return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_SAMPLE(T)                                                                   \
  template Tensor<T> sample(Hierarchy&, std::optional<Index>, std::optional<std::uint64_t>, \
                            std::optional<int>);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_SAMPLE)

}  // namespace lapilli::hmatrix
