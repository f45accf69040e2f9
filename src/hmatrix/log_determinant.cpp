// log det A = log det M + tr log(M⁻¹ A), where the factors give det M exactly. The trace is small,
// and is estimated as the mean of zᴴ log(M⁻¹ A) z over fixed random probes z (Hutchinson, 1989).

#include "hmatrix/log_determinant.hpp"

#include <numeric>

#include "dense/blas/arguments.hpp"
#include "hmatrix/factoring.hpp"
#include "hmatrix/preconditioned.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/collectively.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr Index kTraceProbes = 16;

struct Trace {
  Complex128 value;
  double error;
};

template <Scalar T>
class TraceEstimator {
 public:
  TraceEstimator(Hierarchy& matrix, Collective& ranks)
      : matrix_(matrix), ops_(matrix, ranks, kTraceProbes) {}

  /// For Cholesky, the diagonal blocks of Ã are identities at every level, so tr Ã = n. Then
  /// log Ã − Ã + I has the same trace as log Ã, and is only of second order in Ã − I.
  std::optional<Trace> by_quadrature() {
    const auto rules = ops_.lanczos(1e-5);
    if (!rules) return {};
    double sum = 0;
    double squares = 0;
    for (const auto& [nodes, weights] : *rules) {
      for (std::size_t j = 0; j < nodes.size(); ++j) {
        if (nodes[j] <= 0) return {};
        const double f = std::log(nodes[j]) - (nodes[j] - 1);
        sum += weights[j] * f;
        squares += weights[j] * f * f;
      }
    }
    return Trace{sum * kPerProbe, sampling_error(squares)};
  }

  /// Sums the series of log(I + E) z, with E = M⁻¹ A − I. Returns nothing if it does not converge.
  /// With Cholesky's factors E is Ã − I, so that a Hermitian A puts no noise in the phase.
  std::optional<Trace> by_series() {
    constexpr int kMostTerms = 40;
    constexpr double kNegligible = 1e-3;
    enum : std::uint8_t { kProbe, kPower, kSum, kProduct, kNext };
    krylov::Space& space = ops_.space;
    space.run(krylov::Randomize{kProbe});
    space.copy(kPower, kProbe);
    space.run(krylov::Combine{kSum, krylov::kZero});
    // tr E^j ≤ ‖E^(j − 1)‖ ‖E‖ in the Frobenius norm, so the powers' norms bound the later terms.
    double first = 0;
    double last = std::numeric_limits<double>::infinity();
    for (int j = 1; j <= kMostTerms; ++j) {
      if (matrix_.factors->facts().is_cholesky != 0) {
        ops_.multiply_by_split(kPower, kNext);
      } else {
        ops_.multiply(kPower, kProduct);
        ops_.solve(Inverse::whole, kProduct, kNext);
      }
      space.add(kNext, kPower, krylov::kOne, -1);
      space.copy(kPower, kNext);
      space.add(kSum, kPower, krylov::kOne, (j % 2 == 1 ? 1.0 : -1.0) / j);
      const double size = frobenius_norm(kPower);
      if (j == 1) first = size;
      if (j > 2 && size > 0.9 * last) return {};
      last = size;
      if (size * std::max(first, 1.0) > kNegligible) continue;
      const std::vector<Complex128> dots = ops_.dots(kProbe, kSum);
      return Trace{
          std::reduce(dots.begin(), dots.end()) * kPerProbe,
          sampling_error(ops::square(frobenius_norm(kSum)) / kPerProbe) + 2 * size * first};
    }
    return {};
  }

  /// An error Δ in the matrix changes log det by about tr(A⁻¹ Δ), which is at most ‖A⁻¹‖ ‖Δ‖ in the
  /// Frobenius norm. The diagonal is only rounded, and Σ aᵢᵢ (A⁻¹)ᵢᵢ is n less the same sum over
  /// the other entries. So if the bound exceeds `negligible`, both norms are taken off the
  /// diagonal.
  double compression_error(double negligible) {
    enum : std::uint8_t { kProbe, kImage, kSolved };
    constexpr double kRounding = 4 * ops::Limits<Real<T>>::kRoundoff;
    ops_.space.run(krylov::Randomize{kProbe});
    ops_.multiply(kProbe, kImage);
    ops_.solve(Inverse::whole, kProbe, kSolved);
    // The factor 2 covers the error of the norms' estimates.
    const auto bound = [&](double norm, double inverse_norm) {
      return 2 * (matrix_.tolerance + kRounding) * (norm * inverse_norm) +
             kRounding * static_cast<double>(matrix_.blocks->outline().rows);
    };
    if (!matrix_.blocks->orders()->cols.empty())
      return bound(frobenius_norm(kImage), frobenius_norm(kSolved));

    // Taking off the mean diagonal needs no copy to the host, and suffices for most matrices.
    const std::vector<Complex128> dots = ops_.dots(kProbe, kSolved);
    const double mean = std::reduce(dots.begin(), dots.end()).real() * kPerProbe /
                        ops::square(frobenius_norm(kProbe));
    ops_.space.add(kSolved, kProbe, krylov::kOne, -mean);
    const double first = bound(frobenius_norm(kImage), frobenius_norm(kSolved));
    if (first <= negligible) return first;
    const std::vector<T> probes = ops_.download(kProbe);
    return std::min(first, bound(norm_off_diagonal(probes, ops_.download(kImage)),
                                 norm_off_diagonal(probes, ops_.download(kSolved))));
  }

 private:
  /// Turns a sum over the probes of zᴴ B z into an estimate of tr B.
  static constexpr double kPerProbe = 1 / (kTraceProbes * Preconditioned<T>::kProbeVariance);

  /// Five standard deviations, given Σ ‖B z‖². One probe has a variance of at most 2 ‖B‖².
  static double sampling_error(double squares) {
    return 5 * std::sqrt(2 * squares * kPerProbe / kTraceProbes);
  }

  /// Estimates ‖B‖ from a slot that holds B z.
  double frobenius_norm(Index slot) {
    double norm = 0;
    for (const double own : ops_.norms(slot)) norm = ops::length(norm, own);
    return norm * std::sqrt(kPerProbe);
  }

  /// Estimates the norm of B without its diagonal, from Z and B Z. The diagonal adds a multiple of
  /// Z's row to each row of B Z, so this is the norm of the rest.
  static double norm_off_diagonal(std::span<const T> probes, std::span<const T> images) {
    const std::size_t n = probes.size() / kTraceProbes;
    double norm = 0;
    for (std::size_t row = 0; row < n; ++row) {
      Complex128 dot = 0;
      double squares = 0;
      for (std::size_t i = row; i < probes.size(); i += n) {
        dot += std::conj(Complex128(probes[i])) * Complex128(images[i]);
        squares += std::norm(Complex128(probes[i]));
      }
      for (std::size_t i = row; i < probes.size(); i += n) {
        const double rest = std::abs(Complex128(images[i]) - dot / squares * Complex128(probes[i]));
        // What is left of a far larger diagonal entry is its rounding error.
        if (rest > 64 * ops::Limits<Real<T>>::kRoundoff * std::abs(dot) / squares)
          norm = ops::length(norm, rest);
      }
    }
    return norm * std::sqrt(kPerProbe * kTraceProbes / (kTraceProbes - 1));
  }

  Hierarchy& matrix_;
  Preconditioned<T> ops_;
};

template <Scalar T>
LogDeterminant<Complex128> estimate(Hierarchy& matrix, Collective& ranks) {
  const Index n = matrix.blocks->outline().rows;
  if (n == 0) return {0, 0, 1};
  std::ignore = ensure_factors(matrix, ranks).value();
  const ProgressPart rest(ContextAccess::state(matrix.blocks->context()), 1, 1);
  const double goal = 0.5 + 5e-6 * static_cast<double>(n);
  std::optional<LogDeterminant<Complex128>> best;
  Factorization::Outcome tighter{matrix.factors, nullptr};
  for (; tighter.factors; tighter = tighten_factors(matrix, ranks, false)) {
    TraceEstimator<T> estimator(matrix, ranks);
    const Factorization::Facts& facts = matrix.factors->facts();
    std::optional<Trace> trace = facts.is_cholesky != 0 && matrix.is_hermitian()
                                     ? estimator.by_quadrature()
                                     : estimator.by_series();
    // The quadrature's host arithmetic may round differently on each rank.
    if (ranks.total(trace ? 0 : 1) > 0 || !trace) continue;
    const auto [value, error] = ranks.of_first_rank(*trace);
    const Complex128 turn = is_complex<T> ? std::polar(1.0, value.imag()) : 1.0;
    best = {facts.determinant.log_abs + value.real(), error + estimator.compression_error(goal),
            facts.determinant.phase * turn};
    if (error <= goal) break;
  }
  if (best) return *best;
  if (tighter.shortage()) std::rethrow_exception(tighter.failure);
  throw Singular("the H-matrix is singular to within its tol");
}

}  // namespace

template <Scalar T>
LogDeterminant<Complex128> log_determinant(Hierarchy& matrix) {
  LogDeterminant<Complex128> result{};
  tensor::collectively(
      matrix.blocks->context(), "finding an H-matrix's determinant", [&](Collective& ranks) {
        require_square(matrix.blocks->outline().rows, matrix.blocks->outline().cols,
                       "the H-matrix");
        ranks.agree({{"which matrix's determinant to find", matrix.blocks->serial(), true}});
        result = matrix.log_determinant ? *matrix.log_determinant
                                        : ranks.of_first_rank(estimate<T>(matrix, ranks));
        matrix.log_determinant = result;
      });
  return result;
}

template LogDeterminant<Complex128> log_determinant<float>(Hierarchy&);
template LogDeterminant<Complex128> log_determinant<double>(Hierarchy&);
template LogDeterminant<Complex128> log_determinant<Complex64>(Hierarchy&);
template LogDeterminant<Complex128> log_determinant<Complex128>(Hierarchy&);

}  // namespace lapilli::hmatrix
